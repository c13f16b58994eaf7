//! The options whose whole values must be known. A computed value may be any.

use super::{SERVICES, undecided};
use crate::finding::{Code, Finding};
use crate::node::{List, MAIN, Method, k8s, pod_roles};
use crate::read::source::TextNode;

/// The path of an option that is written with dots.
fn path(option: &str) -> Vec<&str> {
    option.split('.').collect()
}

pub fn by_rules(TextNode { node, gaps, .. }: &TextNode) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut require = |code, subject: Option<&str>, option: &[&str]| {
        let name = option.join(".");
        let gap = gaps.touching(option);
        findings.extend(gap.map(|gap| undecided(code, subject.unwrap_or(&name), option, gap)));
    };
    for list in List::OPTIONS
        .into_iter()
        .chain(["readinessExempt", "facts"])
    {
        require(Code::UnknownUnit, None, &pod_roles(&[list]));
    }
    if node.method == Method::Machine {
        return findings;
    }
    for role in node.roles.keys() {
        for (code, name) in [
            (Code::UnknownService, "service"),
            (Code::InvalidCompanion, "companion"),
            (Code::InvalidSecret, "secrets"),
            (Code::ClosedPort, "ports"),
            (Code::ClosedPort, "metrics"),
            (Code::ClosedPort, "peers"),
        ] {
            require(code, Some(role), &pod_roles(&["roles", role, name]));
        }
    }
    require(Code::ClosedPort, Some(MAIN), &k8s(&["served", "ports"]));
    require(Code::InvalidName, None, &["networking", "hostName"]);
    for name in ["namespace", "served.sources.namespaces", "registry"] {
        require(Code::InvalidName, None, &k8s(&path(name)));
    }
    for name in [
        "clusterDomain",
        "imagePullSecrets",
        "storage",
        "resources",
        "served.sources.cidrs",
        "openbao.address",
        "openbao.authPath",
        "openbao.nodePolicy",
    ] {
        require(Code::InvalidValue, None, &k8s(&path(name)));
    }
    // Any module of NixOS may add a host, so this would leave every check with `--units` undecided.
    if node.built_units.is_none() {
        require(Code::InvalidValue, None, &["networking", "hosts"]);
    }

    // Of these, the rules need only all names.
    let mut sets = vec![
        (Code::RoleWithoutUnits, pod_roles(&["roles"])),
        (Code::UnknownService, pod_roles(&["services"])),
    ];
    sets.extend(
        node.is_split()
            .then(|| (Code::UnclassifiedUnit, SERVICES.to_vec())),
    );
    for (code, option) in sets {
        let gap = gaps.covering(&option);
        findings.extend(gap.map(|gap| undecided(code, &option.join("."), &option, gap)));
    }
    findings
}

pub fn by_plan(TextNode { node, gaps, .. }: &TextNode) -> Vec<Finding> {
    let settings = [
        "clusterDomain",
        "imagePullSecrets",
        "storage",
        "resources",
        "served",
        "openbao.address",
        "openbao.caCertificate",
        "openbao.authPath",
        "openbao.audience",
        "openbao.nodePolicy",
    ];
    let others = [
        "fediversity.podRoles.roles",
        "networking.hosts",
        "systemd.tmpfiles",
    ];
    let options = settings
        .into_iter()
        .map(|name| k8s(&path(name)))
        .chain(others.map(path));
    let unknown =
        |option: &[&str], gap| undecided(Code::NixosAssertion, &option.join("."), option, gap);
    let mut findings: Vec<_> = options
        .filter_map(|it| Some(unknown(&it, gaps.touching(&it)?)))
        .collect();

    let native = nix_source::Gap {
        reason: "the containers of its role follow from the units that NixOS makes of it".into(),
        at: None,
    };
    let services = node
        .roles
        .values()
        .filter_map(|role| role.service.as_deref());
    findings.extend(services.map(|service| unknown(&["system", "services", service], &native)));
    findings
}
