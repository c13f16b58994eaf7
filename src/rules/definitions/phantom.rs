//! `phantom-unit`: a listed name that exists only because an option was set on a misspelt unit.

use std::collections::BTreeSet;

use crate::finding::{Code, Finding, Severity, Site};
use crate::node::units::{Evaluated, Name, NodeUnit, UnitOrigin, Units};
use crate::node::{List, Node, is_platform_unit, template_of};

/// How the services begin that systemd, util-linux and LVM ship or generate for every node.
const UPSTREAM: [&str; 9] = [
    "systemd-",
    "dbus-org.",
    "debug-shell",
    "capsule@",
    "uuidd",
    "rc-local",
    "lvm2-",
    "dm-event",
    "blk-availability",
];

/// For a node of which only the text is known. That gives `commandless` nothing to run.
pub fn among(node: &Node, commandless: &BTreeSet<&str>) -> Vec<Finding> {
    let names = node.systemd_services.keys().map(String::as_str);
    let real: Vec<_> = names.filter(|name| !commandless.contains(name)).collect();
    let is_phantom = |name: &str| {
        commandless.contains(name)
            && !is_upstream(name)
            && template_of(name).is_none_or(|template| {
                !is_upstream(template) && !node.systemd_services.contains_key(template)
            })
    };
    listed(node)
        .filter(|(_, name)| is_phantom(name))
        .map(|(list, name)| finding(list, name, &real, &[]))
        .collect()
}

pub fn check(node: &Node, units: &Units, are_built: bool) -> Vec<Finding> {
    let unevaluated = Evaluated::default();
    let Evaluated {
        packages, upstream, ..
    } = node.definitions().unwrap_or(&unevaluated);
    let real = units.iter().filter(|unit| unit.has_command());
    let real: Vec<_> = real.filter_map(NodeUnit::service_name).collect();
    let packages: BTreeSet<_> = packages
        .iter()
        .map(String::as_str)
        .filter(|_| !are_built)
        .collect();
    let packages = packages.into_iter().collect::<Vec<_>>();
    let is_expected = |unit: &NodeUnit| {
        upstream.contains(&unit.name)
            || Name::new(&unit.name)
                .template()
                .is_some_and(|name| upstream.contains(&name))
    };
    let report = |(list, name): (List, &str)| {
        let unit = units
            .service(name)
            .filter(|_| node.systemd_services.contains_key(name))?;
        let is_whole = are_built && unit.origin != UnitOrigin::Missing;
        let may_be_upstream = !is_whole && (is_upstream(name) || is_expected(unit));
        if unit.masked || unit.has_command() || may_be_upstream {
            return None;
        }
        // A package may ship the unit. Only a name close to a real one is worth a warning then.
        let is_named_alike = |package: &&str| {
            name.starts_with(package) || package.starts_with(name.trim_end_matches('@'))
        };
        let is_doubtful = !packages.iter().any(is_named_alike) && nearest(name, &real).is_some();
        (packages.is_empty() || is_doubtful).then(|| finding(list, name, &real, &packages))
    };
    listed(node).filter_map(report).collect()
}

fn listed(node: &Node) -> impl Iterator<Item = (List<'_>, &str)> {
    let mut seen = BTreeSet::new();
    node.lists()
        .flat_map(|(list, names)| names.iter().map(move |name| (list, name.as_str())))
        .filter(move |(_, name)| seen.insert(*name))
}

fn is_upstream(name: &str) -> bool {
    is_platform_unit(name) || UPSTREAM.iter().any(|prefix| name.starts_with(prefix))
}

fn nearest<'a>(name: &str, real: &[&'a str]) -> Option<&'a str> {
    let distances = real
        .iter()
        .map(|real| (strsim::osa_distance(name, real), *real));
    let (distance, nearest) = distances.min()?;
    (distance <= (name.len() / 3).clamp(1, 3)).then_some(nearest)
}

/// It is a warning while one of `packages` may still ship the unit.
fn finding(list: List, name: &str, real: &[&str], packages: &[&str]) -> Finding {
    let mut message = format!(
        "`{list}` names `{name}`, which has nothing to run: it exists only because options are set on `systemd.services.{name}`"
    );
    let mut help = match nearest(name, real) {
        Some(nearest) => format!("did you mean `{nearest}`? Correct the name in the list and in the definition"),
        None => "correct the name in the list and in the definition, or enable the service that should define it".into(),
    };
    let mut severity = Severity::Error;
    if !packages.is_empty() {
        severity = Severity::Warning;
        message += &format!(", unless a package ships it ({})", packages.join(", "));
        help += ". The check with `--units` tells for certain";
    }
    Finding::new(severity, Code::PhantomUnit, name, message)
        .help(help)
        .label(list.site(name), "listed here")
        .label(Site::Unit(name.to_owned()), "this gives it no command")
}
