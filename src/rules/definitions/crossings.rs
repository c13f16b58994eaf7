//! `hard-dependency-across-pods`, `shared-local-path` and `loopback-across-pods`.

use super::paste;
use crate::analysis::{Link, Resource, Server, Split, Via, in_pod};
use crate::finding::{Code, Finding};

/// The finding for a link that cannot work.
pub fn crossing(split: &Split, link: &Link) -> Option<Finding> {
    let Link { from, to, pod, via } = link;
    let name = from.name;
    let user = format!("`{name}` {}", from.place());
    let (other, provider) = match to {
        Some(to) => (
            format!("`{}`", to.name),
            format!("`{}` {}", to.name, to.place()),
        ),
        None => ("its server".into(), format!("a unit {}", in_pod(pod))),
    };
    let together = format!("put `{name}` and {other} in one list");
    let over_network = format!(
        "let {other} listen on the network, open its port, and point `{name}` at the Service of that pod; or {together}"
    );
    let (finding, about, needs) = match via {
        Via::Binding("JoinsNamespaceOf") => {
            let message = format!(
                "{user} has `JoinsNamespaceOf=` on {provider}, but two pods share no /tmp and no loopback address"
            );
            let help =
                format!("{together}, or remove `JoinsNamespaceOf=` if they need to share nothing");
            let finding = Finding::error(Code::HardDependencyAcrossPods, name, message);
            (finding.help(help), None, format!("joins {other}"))
        }
        Via::Binding(key) => {
            let message =
                format!("{user} has `{key}=` on {provider}, so systemd will not keep it running");
            let help = format!(
                "{together}, or change `{key}=` to `Requires=`, which a unit of another pod does not fail"
            );
            let finding = Finding::error(Code::HardDependencyAcrossPods, name, message);
            (finding.help(help), None, format!("is bound to {other}"))
        }
        Via::Local { used, provided } => {
            let (resource, source) = (&used.resource, &used.source);
            let finding = match provided {
                Resource::Port(_) => {
                    let message = format!(
                        "{user} connects to {resource} (from {source}), which {provider} serves"
                    );
                    Finding::warning(Code::LoopbackAcrossPods, name, message).help(format!(
                        "each pod has its own loopback address: {over_network}"
                    ))
                }
                Resource::Path(path) => {
                    let message = format!(
                        "{user} uses {resource} (from {source}), which only {provider} provides"
                    );
                    let is_socket = to.is_some_and(|to| {
                        path.starts_with("/run/") && !to.unit.is_oneshot()
                            || Server::of(to.unit).is_some()
                    });
                    let remedy = match to {
                        _ if is_socket => over_network,
                        Some(to) if to.unit.is_oneshot() => format!(
                            "move {other} to `sharedUnits` if it writes the same in every pod; or {together}"
                        ),
                        _ => {
                            let providing = to.iter().flat_map(|to| to.pods.iter());
                            let pods = from.pods.iter().chain(providing).copied();
                            let advice = format!(
                                "keep these files in a database or in object storage; or {together}; or share a volume"
                            );
                            paste::help(&advice, &[paste::volume(split, path, pods)])
                        }
                    };
                    Finding::warning(Code::SharedLocalPath, name, message)
                        .help(format!("pods share no files: {remedy}"))
                }
            };
            let about = match resource {
                Resource::Path(path) => path.clone(),
                Resource::Port(port) => port.to_string(),
            };
            (finding, Some(about), format!("uses {resource}"))
        }
        Via::Unseen(server) => {
            let provides = to.iter().flat_map(|to| &to.footprint.provides);
            let mut paths = provides.map(Resource::to_string);
            let socket = paths.find(|path| path.starts_with("/run/"));
            let (code, local, about) = match socket {
                Some(path) => (
                    Code::SharedLocalPath,
                    format!("a socket in {path} or to localhost"),
                    path,
                ),
                None => (
                    Code::LoopbackAcrossPods,
                    "localhost".into(),
                    server.port.to_string(),
                ),
            };
            let message = format!(
                "{user} depends on {provider} and names no other host for it, so it probably connects to {local}"
            );
            let finding = Finding::warning(code, name, message).help(over_network);
            (finding, Some(about), format!("depends on {other}"))
        }
        Via::Network { .. } | Via::Requirement => return None,
    };
    let mut finding = from.label(finding, needs);
    if let Some(to) = to {
        finding = to.label(finding, format!("runs {}", to.place()));
    }
    Some(Finding { about, ..finding })
}
