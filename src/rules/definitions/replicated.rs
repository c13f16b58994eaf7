//! `replicated-timer`: work that must happen once would happen in several pods.

use crate::analysis::{Chore, Member, Split, once_only};
use crate::finding::{Code, Finding};

pub fn check(split: &Split) -> Vec<Finding> {
    let report = |member: &Member| {
        let role = member
            .placement
            .pod()
            .and_then(|pod| split.node.roles.get(pod));
        let pods = match role {
            Some(role) if role.replicas > 1 => format!(
                "each of the {} pods {}",
                role.replicas,
                member.in_pods().replacen("in", "of", 1)
            ),
            Some(_) if member.pods.iter().any(|pod| split.node.scales(pod)) => {
                format!("each pod {}", member.in_pods().replacen("in", "of", 1))
            }
            None if member.pods.len() > 1 => "every pod of the node's image".into(),
            _ => return None,
        };
        let chore = once_only(split.units, member)?;
        let name = member.name;
        let help = match chore {
            Chore::Migration if !member.unit.is_oneshot() => "move the migration to a unit of its own in `mainUnits`, unless the program takes a lock for it".into(),
            _ => format!("move `{name}` to `mainUnits`, or to a role with one replica"),
        };
        let message = format!("`{name}` runs in {pods}, and {chore}");
        let finding = Finding::error(Code::ReplicatedTimer, name, message).help(help);
        Some(member.label(finding, chore.to_string()))
    };
    split.placed().filter_map(report).collect()
}
