//! `external-server`: what a server outside the node must have, and who cannot log in there.

use std::collections::BTreeSet;

use super::paste;
use crate::analysis::{Link, Member, Split, Via, user_of};
use crate::finding::{Code, Finding, Severity, Site};
use crate::node::{Replacement, k8s};

pub fn check(split: &Split, links: &[Link]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (name, replacement) in &split.node.replacements {
        let to_it = links
            .iter()
            .filter(|it| it.to.is_some_and(|to| to.name == name));
        let mut seen = BTreeSet::new();
        for link in to_it.filter(|it| seen.insert(it.from.name)) {
            findings.extend(client(split, name, replacement, link));
        }
        findings.extend(to_create(split, name, replacement));
    }
    findings
}

fn client(split: &Split, name: &str, replacement: &Replacement, link: &Link) -> Option<Finding> {
    let (client, server) = (link.from, link.to?);
    let user = account_of(client);
    let report = |severity, trouble: &str| {
        let message = format!(
            "`{}` is a client of `{name}`, which is outside the node, and {trouble}",
            client.name
        );
        let finding = Finding::new(severity, Code::ExternalServer, client.name, message);
        client.label(finding.about(name), format!("runs as `{user}`"))
    };
    if !matches!(link.via, Via::Bridge(_)) {
        return None;
    }
    if replacement.peer_users.contains(&user) {
        let finding = report(
            Severity::Warning,
            "that server cannot tell by a socket who it is",
        );
        return Some(finding.help("give the application a password for that server"));
    }
    if !replacement.takes_logins || split.node.k8s.external[name].logins.contains_key(&user) {
        return None;
    }
    // A unit may be ordered after a server that it never calls.
    let is_sure =
        client.names(server) || server.facts.clients.contains(&user) || user == account_of(server);
    let severity = if is_sure {
        Severity::Error
    } else {
        Severity::Warning
    };
    let line = paste::definition(&k8s(&["external", name, "logins", &user]), "\"SECRET\"");
    let help = paste::help("name a Secret with its `username` and `password`", &[line]);
    Some(report(severity, &format!("its user `{user}` has no login there")).help(help))
}

fn account_of(member: &Member) -> String {
    let dynamic = || {
        member
            .unit
            .is_on("DynamicUser")
            .then(|| member.name.to_owned())
    };
    user_of(member).or_else(dynamic).unwrap_or("root".into())
}

fn to_create(split: &Split, name: &str, replacement: &Replacement) -> Option<Finding> {
    let own = split.members.iter().find(|it| it.name == name)?;
    if split.node.k8s.external[name]
        .logins
        .contains_key(&account_of(own))
    {
        return None;
    }
    let mut needs = replacement.needs.clone();
    let is_skipped = |it: &&Member| replacement.steps.iter().any(|step| step == it.name);
    for step in split.members.iter().filter(is_skipped) {
        let extensions = extensions_of(step).into_iter();
        needs.extend(
            extensions
                .map(|it| format!("the extension `{it}`, which `{}` would create", step.name)),
        );
    }
    let skipped = replacement.steps.iter().map(|it| format!(" or `{it}`"));
    let message = format!(
        "no pod runs `{name}`{}, so the server outside the node must be set up already",
        String::from_iter(skipped)
    );
    let finding = Finding::new(Severity::Note, Code::ExternalServer, name, message);
    let finding = finding.label(Site::option(&k8s(&["external", name])), "takes its place");
    (!needs.is_empty() || !replacement.steps.is_empty()).then(|| match needs.is_empty() {
        true => finding.help("do there what those units would do"),
        false => finding.help(paste::help("create these there", &needs)),
    })
}

/// The names after `CREATE EXTENSION` in the unit's commands.
fn extensions_of(step: &Member) -> BTreeSet<String> {
    let text = step.footprint.commands.concat().join(" ").to_lowercase();
    let name = |rest: &str| {
        let words = rest.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c));
        let mut words = words.filter(|it| !["", "if", "not", "exists"].contains(it));
        words.next().map(String::from)
    };
    text.split("create extension")
        .skip(1)
        .filter_map(name)
        .collect()
}
