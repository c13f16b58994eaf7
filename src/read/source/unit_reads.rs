//! Finds the lists that read `config.systemd.services`.

use nix_source::{Files, Id, UnitRead, unit_reads};

use crate::finding::{Code, Finding, Site};
use crate::node::pod_roles;

pub fn findings(files: &Files, roots: &[Id]) -> Vec<Finding> {
    let of_roles = unit_reads(files, roots, &pod_roles(&["units"]), |_| true);
    // `units` as a whole is named only when no role with a literal name is.
    let is_list = |name: &str| name.ends_with("Units") || name == "units" && of_roles.is_empty();
    let others = unit_reads(files, roots, &pod_roles(&[]), is_list);
    let of_roles = of_roles.into_iter().map(|read| finding("units.", read));
    let others = others.into_iter().map(|read| finding("", read));
    of_roles.chain(others).collect()
}

fn finding(group: &str, UnitRead { name, key, read }: UnitRead) -> Finding {
    let option = format!("fediversity.podRoles.{group}{name}");
    let message = format!("`{option}` reads `config.systemd.services`");
    Finding::error(Code::ListReadsUnits, option, message)
        .help("write the names out, or compute them from the options of the application: the units depend on the lists, and a list that follows the units hides a new or renamed one")
        .label(Site::Span(read), "this reads the units")
        .label(Site::Span(key), "for this list")
}
