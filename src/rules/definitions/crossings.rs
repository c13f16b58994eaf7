//! `hard-dependency-across-pods`, `shared-local-path` and `loopback-across-pods`.

use super::paste;
use crate::analysis::{
    Endpoint, Link, Member, Resource, Server, Split, TMP, Use, Via, ancestors, in_pod, is_below,
    once_only,
};
use crate::finding::{Code, Finding, Remedy};
use crate::node::units::Relation;

/// The finding for a link that cannot work.
pub fn crossing(split: &Split, link: &Link) -> Option<Finding> {
    let crossing = Crossing::new(split, link);
    let other = &crossing.other;
    let (finding, needs) = match &link.via {
        Via::Binding(Relation::JoinsNamespaceOf) => {
            (crossing.joined(link.to?), format!("joins {other}"))
        }
        Via::Binding(key) => (
            crossing.bound(*key, link.to?),
            format!("is bound to {other}"),
        ),
        // `dead_ends` reports a port whose server stays on the machine.
        Via::Local {
            provided: Resource::Port(_),
            ..
        } if link.to.is_some_and(|it| it.pods.is_empty()) => return None,
        Via::Local { used, provided } => (
            crossing.local(used, provided),
            format!("uses {}", used.resource),
        ),
        Via::Unseen(server) => (
            crossing.unseen(server, link.to?),
            format!("depends on {other}"),
        ),
        Via::Network { .. } | Via::Bridge(_) | Via::Requirement => return None,
    };
    let finding = link.from.label(finding, needs);
    Some(match link.to {
        Some(to) => to.label(finding, format!("runs {}", to.in_pods())),
        None => finding,
    })
}

/// A link, and the phrases that its findings share.
struct Crossing<'a> {
    split: &'a Split<'a>,
    from: &'a Member<'a>,
    to: Option<&'a Member<'a>>,
    /// "`worker` in the role `jobs`".
    user: String,
    /// "`redis`".
    other: String,
    /// "`redis` in the main pod".
    provider: String,
    /// The advice that mends every crossing.
    together: String,
}

impl<'a> Crossing<'a> {
    fn new(split: &'a Split, link: &Link<'a>) -> Self {
        let (from, to) = (link.from, link.to);
        let (other, provider) = match to {
            Some(to) => (
                format!("`{}`", to.name),
                format!("`{}` {}", to.name, to.in_pods()),
            ),
            None => ("its server".into(), format!("a unit {}", in_pod(link.pod))),
        };
        Self {
            split,
            from,
            to,
            user: format!("`{}` {}", from.name, from.in_pods()),
            together: format!("put `{}` and {other} in one list", from.name),
            other,
            provider,
        }
    }

    fn pods(&self) -> impl Iterator<Item = &'a str> {
        let providing = self.to.into_iter().flat_map(|to| to.pods.iter());
        self.from.pods.iter().chain(providing).copied()
    }

    fn joined(&self, to: &Member) -> Finding {
        let Self {
            user,
            provider,
            together,
            ..
        } = self;
        let message = format!(
            "{user} has `JoinsNamespaceOf=` on {provider}, but two pods share no /tmp and no loopback address"
        );
        let mut remedies = vec![Remedy::volume(TMP, self.pods())];
        for member in [self.from, to]
            .into_iter()
            .filter(|it| self.split.hides_tmp(it))
        {
            let option = [
                "systemd",
                "services",
                member.name,
                "serviceConfig",
                "PrivateTmp",
            ];
            remedies.push(Remedy::Line(paste::forced(&option, "false")));
        }
        let advice = format!(
            "{together}; or remove `JoinsNamespaceOf=` if they need to share nothing; or give them one /tmp"
        );
        Finding::error(Code::HardDependencyAcrossPods, self.from.name, message)
            .mended_by(self.split, &advice, remedies)
    }

    fn bound(&self, key: Relation, to: &Member) -> Finding {
        let Self {
            user,
            provider,
            together,
            from,
            split,
            ..
        } = self;
        let message =
            format!("{user} has `{key:?}=` on {provider}, so systemd will not keep it running");
        // One definition replaces all bonds of this kind, so each finding gives the same lines.
        let is_near = |name: &String| {
            let member = split.units.get(name).and_then(|unit| split.member(unit));
            name != &to.unit.name && member.is_none_or(|it| from.pods.is_subset(&it.pods))
        };
        let (near, far): (Vec<_>, Vec<_>) = from
            .unit
            .related(&[key])
            .map(String::from)
            .partition(is_near);
        let option = |below: &[&'static str]| [&["systemd", "services", from.name], below].concat();
        let name = if key == Relation::BindsTo {
            "BindsTo"
        } else {
            "Requisite"
        };
        let lines = vec![
            paste::forced(
                &option(&["unitConfig", name]),
                &paste::string(&near.join(" ")),
            ),
            paste::definition(
                &option(&["requires"]),
                &paste::strings(far.iter().map(String::as_str)),
            ),
        ];
        let advice = format!(
            "{together}, or change `{key:?}=` to `Requires=`, which waits for a unit of another pod"
        );
        Finding::error(Code::HardDependencyAcrossPods, from.name, message)
            .mended_by_lines(&advice, lines)
    }

    fn local(&self, used: &Use, provided: &Resource) -> Finding {
        let Self { user, provider, .. } = self;
        let (name, resource, source) = (self.from.name, &used.resource, &used.source);
        let endpoints = self.to.map_or(Vec::new(), |to| to.endpoints_for(resource));
        let (path, directory) = match (resource, provided) {
            (Resource::Path(path), Resource::Path(directory)) => (path, directory),
            (Resource::Port(port), _) | (_, Resource::Port(port)) => {
                let message = format!(
                    "{user} connects to {resource} (from {source}), which {provider} serves"
                );
                let finding =
                    Finding::error(Code::LoopbackAcrossPods, name, message).about(port.to_string());
                return self.bridged(finding, "each pod has its own loopback address", endpoints);
            }
        };
        let message =
            format!("{user} uses {resource} (from {source}), which only {provider} provides");
        let finding = Finding::error(Code::SharedLocalPath, name, message).about(path);
        let is_passing = is_below(path, "/run") || is_below(path, "/etc");
        let Self {
            other, together, ..
        } = self;
        match self.to {
            Some(to) if is_passing && to.unit.is_oneshot() => {
                let may_repeat = once_only(self.split.units, to).is_none();
                Finding {
                    remedies: may_repeat.then(|| Remedy::Share(to.name.into())).into_iter().collect(),
                    ..finding.help(format!(
                        "pods share no files: move {other} to `sharedUnits` if it writes the same in every pod; or {together}"
                    ))
                }
            }
            _ if is_passing || !endpoints.is_empty() => {
                self.bridged(finding, "pods share no files", endpoints)
            }
            _ => {
                let advice = format!(
                    "pods share no files: keep these in a database or in object storage; or {together}; or share a volume"
                );
                let volume = Remedy::volume(application_directory(directory), self.pods());
                finding.mended_by(self.split, &advice, vec![volume])
            }
        }
    }

    fn unseen(&self, server: &Server, to: &Member) -> Finding {
        let mut paths = to.footprint.provides.iter().filter_map(Resource::path);
        let (code, local, about) = match paths.find(|path| is_below(path, "/run")) {
            Some(path) => (
                Code::SharedLocalPath,
                format!("a socket in {path} or to localhost"),
                path.to_owned(),
            ),
            None => (
                Code::LoopbackAcrossPods,
                "localhost".into(),
                server.port.to_string(),
            ),
        };
        let Self { user, provider, .. } = self;
        let message = format!(
            "{user} depends on {provider} and names no other host for it, so it probably connects to {local}"
        );
        let finding = Finding::error(code, self.from.name, message).about(about);
        self.bridged(
            finding,
            "the address may stand in a file that cannot be read",
            to.endpoints(),
        )
    }

    /// The help for a client of another pod's server. `fact` says why it fails.
    fn bridged(&self, finding: Finding, fact: &str, endpoints: Vec<Endpoint>) -> Finding {
        let Self {
            other,
            together,
            from,
            ..
        } = self;
        let advice = format!(
            "{fact}: let {other} listen on the network behind a password, open its port, and point `{}` at the Service of that pod; or {together}",
            from.name
        );
        // A bridge ends in one pod.
        match self.to.filter(|to| to.pods.len() == 1) {
            Some(to) if !endpoints.is_empty() => {
                let bridge = |endpoint| Remedy::bridge(to, endpoint, from.pods.iter().copied());
                let bridges = endpoints.into_iter().map(bridge).collect();
                finding.mended_by(
                    self.split,
                    &format!("{fact}: {together}, or add a bridge"),
                    bridges,
                )
            }
            _ => finding.help(advice),
        }
    }
}

/// `/var/lib/app` for what lies in it. A volume holds a directory, and `path` may be a file.
fn application_directory(path: &str) -> &str {
    let is_top = |above: &&str| is_below(above, "/var") && above.matches('/').count() == 3;
    ancestors(path).find(is_top).unwrap_or(path)
}
