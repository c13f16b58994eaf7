//! `runs-everywhere`: work that no list gates, on a node that boots NixOS in several pods.

use std::collections::BTreeMap;

use pod_spec::names::POD_VARIABLE;

use super::paste;
use crate::analysis::shell;
use crate::finding::{Code, Finding, Site};
use crate::node::{MAIN, Node, Runtime, System, Ungated, UngatedKind, pod_roles};

pub fn check(node: &Node, system: &System) -> Vec<Finding> {
    let roles = node.roles.iter().filter(|(_, role)| role.service.is_none());
    let replicas = roles
        .map(|(name, role)| (name.as_str(), role.replicas))
        .chain([(MAIN, 1)]);
    let booting = replicas.filter(|(pod, _)| node.k8s.runtime_of(pod) == Runtime::Systemd);
    // A role without replicas today may have some tomorrow.
    if booting
        .map(|(_, replicas)| u64::from(replicas.max(1)))
        .sum::<u64>()
        < 2
    {
        return Vec::new();
    }
    let mut works: Vec<_> = system.ungated.iter().filter(|work| is_open(work)).collect();
    works.dedup_by_key(|work| &work.option);
    works.into_iter().map(|work| report(node, work)).collect()
}

fn is_open(work: &Ungated) -> bool {
    let asks_for_pod = work.text.contains(POD_VARIABLE);
    match work.kind {
        UngatedKind::UserService | UngatedKind::HomeService => {
            !asks_for_pod && !work.text.contains("ConditionHost=")
        }
        UngatedKind::Script | UngatedKind::Commands => {
            let commands = shell::commands(&work.text, &BTreeMap::new());
            let mut programs = commands
                .iter()
                .filter_map(|command| shell::program(command));
            // A module of NixOS that only prepares files must do so in each pod.
            !asks_for_pod
                && programs.any(|(name, _)| work.is_operators || !PREPARING.contains(&name))
        }
    }
}

const PREPARING: [&str; 20] = [
    ">", "<", "[", "test", "for", "true", "echo", "printf", "cat", "dirname", "umask", "mkdir",
    "install", "touch", "cp", "ln", "mv", "rm", "chmod", "chown",
];

fn report(node: &Node, work: &Ungated) -> Finding {
    let option: Vec<_> = work.option.iter().map(String::as_str).collect();
    let (name, path) = (*option.last().unwrap_or(&""), option.join("."));
    let on_host = |section: &str| {
        let condition = [&option[..], &[section, "ConditionHost"]].concat();
        let line = paste::definition(&condition, &paste::string(&node.name));
        paste::help(
            "confine it to the main pod, which has the node's host name",
            &[line],
        )
    };
    let (what, help) = match work.kind {
        UngatedKind::UserService => ("starts for a lingering user", on_host("unitConfig")),
        UngatedKind::HomeService => ("starts for a lingering user", on_host("Unit")),
        UngatedKind::Script => {
            let lines = [
                vec![paste::forced(&option, "\"\"")],
                as_unit(node, name, work),
            ]
            .concat();
            (
                "runs at each start",
                paste::help("make it a unit of the main pod", &lines),
            )
        }
        UngatedKind::Commands => {
            let advice =
                format!("remove the commands from `{path}`, and make them a unit of the main pod");
            (
                "runs at each start",
                paste::help(&advice, &as_unit(node, name, work)),
            )
        }
    };
    let message =
        format!("`{path}` {what} in every pod of the node's image, and no list can confine it");
    Finding::warning(Code::RunsEverywhere, name, message)
        .help(help)
        .label(Site::option(&option), "runs in every pod")
        .about(path)
}

fn as_unit(node: &Node, name: &str, work: &Ungated) -> Vec<String> {
    let mut unit = paste::object_name(name);
    if node.systemd_services.contains_key(&unit) {
        unit += "-at-start";
    }
    // A path of the store that is pasted as text would not bring its package into the image.
    let is_portable = !work.text.contains("/nix/store/");
    let script = if is_portable {
        work.text.trim()
    } else {
        "false # Move the commands here."
    };
    let service = |key: &[&str], value: &str| {
        paste::definition(&[&["systemd", "services", &unit], key].concat(), value)
    };
    vec![
        service(&["wantedBy"], &paste::strings(["multi-user.target"])),
        service(
            &["serviceConfig"],
            "{ Type = \"oneshot\"; RemainAfterExit = true; }",
        ),
        service(&["script"], &paste::string(script)),
        paste::definition(&pod_roles(&["mainUnits"]), &paste::strings([unit.as_str()])),
    ]
}
