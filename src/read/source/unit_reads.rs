//! Finds the lists that read `config.systemd.services`.

use std::collections::BTreeMap;

use super::expr::Id;
use super::files::Files;
use super::flow::{Attribute, Flow, reader};
use crate::finding::{Code, Finding, Site};

pub fn findings(files: &Files, roots: &[Id]) -> Vec<Finding> {
    let mut flow = Flow::default();
    let mut values = Vec::new();
    for &root in roots {
        values.extend(flow.configurations(files, root));
    }
    let mut options = flow.attributes(files, &values);
    for name in ["fediversity", "podRoles"] {
        let values = options.remove(name).map(|(_, values)| values);
        options = flow.attributes(files, &values.unwrap_or_default());
    }
    let roles = options.get("units");
    let roles = roles.map_or_else(BTreeMap::new, |(_, values)| flow.attributes(files, values));

    let mut check = |list: &str, (key, values): &Attribute| {
        let read = reader(&flow.deep(files, values))?;
        Some(finding(files, list, *key, read))
    };
    let mut findings: Vec<_> = (roles.iter())
        .filter_map(|(role, list)| check(&format!("units.{role}"), list))
        .collect();
    // What is left to find in `units` has no role with a literal name.
    let lists = &["units", "mainUnits", "sharedUnits"][usize::from(!findings.is_empty())..];
    findings.extend(
        lists
            .iter()
            .filter_map(|&list| check(list, options.get(list)?)),
    );
    findings
}

fn finding(files: &Files, list: &str, key: Id, read: Id) -> Finding {
    let option = format!("fediversity.podRoles.{list}");
    let message = format!("`{option}` reads `config.systemd.services`");
    Finding::error(Code::ListReadsUnits, option, message)
        .help("write the names out, or compute them from the options of the application: the units depend on the lists, and a list that follows the units hides a new or renamed one")
        .label(Site::Span(files.span(read)), "this reads the units")
        .label(Site::Span(files.span(key)), "for this list")
}
