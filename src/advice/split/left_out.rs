//! What a split leaves on the machine, for the operator to read before anything else.

use std::collections::BTreeMap;

use super::Draft;
use crate::analysis::{Split, is_backup};
use crate::node::Node;

impl Draft {
    /// The backups come first. `node` has the draft added.
    pub fn left_out(&self, node: &Node) -> String {
        let units = node.unit_files().unwrap_or_default();
        let split = Split::new(node, &units);
        let mut text = String::new();
        let mut by_reason = BTreeMap::<_, Vec<_>>::new();
        for member in &split.members {
            let (unit, Some(reason)) = (member.name, self.machine_units.get(member.name)) else {
                continue;
            };
            match is_backup(member) {
                true => {
                    text += &format!(
                        "WARNING: THE BACKUP `{unit}` STOPS. It runs in no pod, because {reason}.\nIt will not save the pods' data. Set up another backup before you move that data.\n\n"
                    )
                }
                false => by_reason
                    .entry(reason)
                    .or_default()
                    .push(format!("`{unit}`")),
            }
        }
        if !by_reason.is_empty() {
            text += "These units stay on the machine, and run in no pod:\n";
            for (reason, units) in by_reason {
                text += &format!("- {}: {reason}.\n", units.join(", "));
            }
            text += "\n";
        }
        text
    }
}
