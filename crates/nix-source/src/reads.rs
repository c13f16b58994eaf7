//! Finds the options whose values depend on `config.systemd.services`.

use crate::expr::Id;
use crate::files::{Files, Span};
use crate::flow::{Flow, reader};

pub struct UnitRead {
    /// The last name of the option.
    pub name: String,
    /// Where that name stands.
    pub key: Span,
    /// The expression that reads the units.
    pub read: Span,
}

/// Searches the options directly below `group` that are `wanted`, in the files with these roots.
pub fn unit_reads(
    files: &Files,
    roots: &[Id],
    group: &[&str],
    wanted: impl Fn(&str) -> bool,
) -> Vec<UnitRead> {
    let mut flow = Flow::default();
    let mut values = Vec::new();
    for &root in roots {
        values.extend(flow.configurations(files, root, group[0]));
    }
    for name in group {
        let attribute = flow.attributes(files, &values).remove(*name);
        values = attribute.map(|(_, values)| values).unwrap_or_default();
    }
    let options = flow.attributes(files, &values).into_iter();
    options
        .filter(|(name, _)| wanted(name))
        .filter_map(|(name, (key, values))| {
            let read = files.span(reader(&flow.deep(files, &values))?);
            let key = files.span(key);
            Some(UnitRead { name, key, read })
        })
        .collect()
}
