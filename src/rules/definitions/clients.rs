//! `loopback-across-pods` for a fact that names a server of which no socket or port is known.

use super::paste;
use crate::analysis::{Member, Split};
use crate::finding::{Code, Finding};
use crate::node::pod_roles;

pub fn check(split: &Split) -> Vec<Finding> {
    let mut findings = Vec::new();
    for client in split.placed().filter(|it| !it.facts.uses.is_empty()) {
        let is_out_of_reach = |server: &&Member| {
            client.facts.uses.iter().any(|it| it == server.name)
                && !client.pods.is_subset(&server.pods)
                && server.endpoints().is_empty()
                && split.bridge_between(client, server, |_| true).is_none()
        };
        for server in split.placed().filter(is_out_of_reach) {
            let message = format!(
                "`{}` {} is a client of `{}` {}, and nothing tells where that unit listens",
                client.name,
                client.in_pods(),
                server.name,
                server.in_pods()
            );
            let ports = paste::definition(&pod_roles(&["facts", server.name, "ports"]), "[ … ]");
            let help =
                format!("set `{ports}`, add a bridge to its socket, or put both in one list");
            let finding = Finding::error(Code::LoopbackAcrossPods, client.name, message);
            let finding = finding.about(server.name).help(help);
            findings.push(client.label(finding, format!("uses `{}`", server.name)));
        }
    }
    findings
}
