//! Requests, lists and modular services agree.

use super::{Check, suggest};
use crate::finding::{Code, Finding, Site};
use crate::node::{List, RoleRequest, pod_roles};

pub(super) fn check(check: &mut Check) {
    let node = check.node;
    for (name, units) in &node.units {
        if !units.is_empty() && !node.roles.contains_key(name) {
            let message = format!("the role `{name}` has units, and no request");
            let finding = Finding::error(Code::RoleWithoutRequest, name, message)
                .label(
                    Site::option(&List::Role(name).option()),
                    "no pod would run these",
                )
                .help(format!(
                    "set `roles.{name}`, or move the units to another list"
                ));
            check.report_given(&[&pod_roles(&["roles", name])], finding);
        }
    }
    for (name, role) in &node.roles {
        match &role.service {
            None => has_units(check, name),
            Some(service) => runs_only_service(check, name, service),
        }
        if role.companion {
            companion(check, name, role);
        }
    }
    for name in node.services.keys() {
        if !node.modular_services.contains_key(name) {
            let message = format!("`services.{name}` extends no modular service of the node");
            unknown_service(
                check,
                name,
                name,
                message,
                Site::option(&pod_roles(&["services", name])),
            );
        }
    }
}

fn has_units(check: &mut Check, name: &str) {
    let node = check.node;
    let list = List::Role(name);
    let service = pod_roles(&["roles", name, "service"]);
    let units = node.units.get(name).map_or(&[][..], Vec::as_slice);
    let is_disabled = |unit: &String| node.systemd_services.get(unit).is_some_and(|it| !it.enable);
    if units.is_empty() {
        let message = format!("the role `{name}` has no units and no service");
        let finding = Finding::error(Code::RoleWithoutUnits, name, message)
            .label(
                Site::option(&pod_roles(&["roles", name])),
                "its pods would do nothing",
            )
            .help(format!("set `units.{name}` or `roles.{name}.service`"));
        check.report_given(&[&list.option(), &service], finding);
    } else if units.iter().all(is_disabled) {
        let message = format!("every unit of the role `{name}` is disabled");
        let finding = Finding::error(Code::RoleWithoutUnits, name, message)
            .label(
                list.site(&units[0]),
                "the pods of the role would do nothing",
            )
            .label(Site::Unit(units[0].clone()), "this unit is disabled")
            .help("enable one of its units, or remove the role");
        let switches = units.iter();
        let switches = switches.map(|unit| vec!["systemd", "services", unit, "enable"]);
        let options: Vec<_> = switches.chain([list.option(), service]).collect();
        let options: Vec<_> = options.iter().map(Vec::as_slice).collect();
        check.report_given(&options, finding);
    }
}

fn runs_only_service(check: &mut Check, name: &str, service: &str) {
    let site = Site::item(&pod_roles(&["roles", name, "service"]), service);
    let Some(own) = check.node.modular_services.get(service) else {
        let message = format!("the role `{name}` runs `{service}`, which is no modular service");
        return unknown_service(check, name, service, message, site);
    };
    let units = check.node.units.get(name).into_iter().flatten();
    let others: Vec<_> = units.filter(|unit| !own.contains(unit)).collect();
    if !others.is_empty() {
        let message = format!("the role `{name}` runs a service, and has other units");
        let finding = others
            .iter()
            .fold(
                Finding::error(Code::ServiceRoleWithUnits, name, message),
                |finding, unit| {
                    finding.label(List::Role(name).site(unit), "not a unit of the service")
                },
            )
            .label(site, "its pods run only this service")
            .help("move those units to another list");
        check.report_given(&[&["system", "services", service]], finding);
    }
}

fn unknown_service(check: &mut Check, subject: &str, service: &str, message: String, site: Site) {
    let node = check.node;
    let otherwise = "define it in `system.services`";
    let finding = Finding::error(Code::UnknownService, subject, message)
        .label(site, "not a name of `system.services`")
        .help(suggest(service, node.modular_services.keys(), otherwise));
    check.report_given(&[&["system", "services", service]], finding);
}

fn companion(check: &mut Check, name: &str, role: &RoleRequest) {
    let node = check.node;
    let mut needs = |what: &str, option: &[&str]| {
        let message = format!("the companion of the role `{name}` has no {what}");
        let finding = Finding::error(Code::InvalidCompanion, name, message)
            .label(
                Site::option(&pod_roles(&["roles", name, "companion"])),
                "requested here",
            )
            .help(format!(
                "set `{}`, or turn `companion` off",
                option.join(".")
            ));
        check.report_given(&[&pod_roles(option)], finding);
    };
    let Some(service) = &role.service else {
        return needs("service", &["roles", name, "service"]);
    };
    if role.secrets.is_empty() {
        needs("secrets", &["roles", name, "secrets"]);
    }
    if node
        .services
        .get(service)
        .is_none_or(|image| image.companion.is_none())
    {
        needs("program", &["services", service, "companion"]);
    }
}
