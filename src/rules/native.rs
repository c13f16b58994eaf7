//! The units of a native pod keep their meaning without systemd, at the pod's level of security.
//!
//! What the node asks of the machine besides its units is refused in `nix/model/native`.

use pod_spec::NativePod;
use pod_spec::native::{Container, Layout, Level, PathRules, Problem};
use systemd_unit::Name;

use super::definitions::paste;
use crate::finding::{Code, Finding, Site};
use crate::node::{Node, pod_roles};

pub fn check(node: &Node) -> Vec<Finding> {
    let pods = node.pods.iter();
    let native = pods.filter_map(|(name, pod)| Some((name, pod.native.as_ref()?)));
    native
        .flat_map(|(name, pod)| {
            let role = node.roles.get(name);
            check_pod(name, role.is_some_and(|it| it.service.is_some()), pod)
        })
        .collect()
}

/// The builder of the pod's image calls this too, once it has read the units that packages ship.
pub fn check_pod(name: &str, runs_service: bool, pod: &NativePod) -> Vec<Finding> {
    let or_boot = match runs_service {
        true => String::new(),
        false => format!(", or boot systemd with `{}`", runtime_line(name, "systemd")),
    };
    let mut allow_root = "`fediversity.k8s.podSecurity = \"baseline\";`".to_owned();
    if runs_service {
        allow_root += &format!(" and `{}`", runtime_line(name, "native"));
    }
    let layout = Layout::of(pod);
    let path_rules = PathRules::of(pod, &layout);
    let problems = layout.problems.iter().chain(&path_rules.problems);
    let mut findings: Vec<_> = problems
        .map(|it| {
            let finding = unsupported(name, &layout, it);
            let unit = paste::strings([finding.subject.as_str()]);
            let line = paste::definition(&pod_roles(&["machineUnits"]), &unit);
            let or_leave = match pod.units.contains_key(&it.unit) && !runs_service {
                true => format!(", or run the unit in no pod with `{line}`"),
                false => String::new(),
            };
            finding.help(format!("change the setting{or_leave}{or_boot}"))
        })
        .collect();
    if pod.level == Level::Restricted {
        let containers = layout.containers.iter();
        let help = format!(
            "give the unit a user that can do its work, or allow root with {allow_root}{or_boot}"
        );
        findings.extend(containers.filter_map(|it| Some(needs_root(pod, it)?.help(&help))));
    }
    // A main pod with no unit still hands the directories of its claim to the roles.
    // `unknown-service` reports the role of a service that has no units.
    let is_excused = pod.files.state || runs_service && pod.units.is_empty();
    if layout.containers.is_empty() && findings.is_empty() && !is_excused {
        findings.push(nothing_to_run(name).help(format!("enable a service{or_boot}")));
    }
    findings
}

fn unsupported(pod: &str, layout: &Layout, problem: &Problem) -> Finding {
    let Problem {
        unit,
        setting,
        reason,
    } = problem;
    // A timer, a socket or a path is listed, and found in the source, by its service.
    let service = layout.container(unit).map_or(unit, |it| &it.unit);
    let service = Name::new(service).stem;
    let message = format!("the native pod `{pod}` cannot keep `{setting}=` of `{unit}`: {reason}");
    Finding::error(Code::UnsupportedSetting, service, message)
        .about(setting)
        .label(Site::Setting(service.into(), setting.clone()), "set here")
        .label(Site::Unit(service.into()), "the unit")
}

fn needs_root(pod: &NativePod, container: &Container) -> Option<Finding> {
    let reason = container.needs_root.as_ref()?;
    let service = Name::new(&container.unit).stem;
    let mut message = format!("`{service}` needs root, which \"restricted\" forbids: {reason}");
    if pod.shipped.contains_key(&container.unit) {
        message += " (the part of the unit that a package ships is not read before the build)";
    }
    let finding = Finding::error(Code::NeedsRoot, service, message)
        .label(Site::Unit(service.into()), "defined here")
        .label(
            Site::option(&["fediversity", "k8s", "podSecurity"]),
            "the level is set here",
        );
    Some(finding)
}

fn nothing_to_run(pod: &str) -> Finding {
    let message = format!("the native pod `{pod}` has no unit with a command, so no container");
    Finding::error(Code::UnsupportedSetting, pod, message)
        .label(Site::option(&["fediversity", "k8s", "runtime"]), "")
}

fn runtime_line(pod: &str, runtime: &str) -> String {
    // Nix takes a name that starts with a digit only in quotes.
    let is_plain = pod.starts_with(|first: char| first.is_ascii_alphabetic());
    let quote = if is_plain { "" } else { "\"" };
    format!("fediversity.k8s.pods.{quote}{pod}{quote}.runtime = \"{runtime}\";")
}
