//! The entries of `external`.

use super::formats::{ADDRESS, Format, HOST_NAME, OBJECT_NAME};
use super::{Values, k8s};
use crate::node::{Placement, Runtime};

const HOST: Format = Format {
    name: "the name or address of a host",
    help: "leave out the scheme and the port, as in `pg-rw.databases.svc`",
    accepts: |text| (HOST_NAME.accepts)(text) || (ADDRESS.accepts)(text),
};

pub(super) fn check(values: &mut Values) {
    let node = values.node();
    for (unit, server) in &node.k8s.external {
        let at = |field| k8s(&["external", unit, field]);
        values.text(&at("host"), &server.host, &HOST);
        values.texts(&at("caSecret"), &server.ca_secret, &OBJECT_NAME);
        values.texts(&at("logins"), server.logins.values(), &OBJECT_NAME);
        let mut refuse = |field, fault: String, help: &str| {
            let message = format!("no server outside the node can replace `{unit}`: {fault}");
            values.refuse(&at(field), unit, message, help);
        };
        let has_service = |pod: &str| node.roles.get(pod).is_some_and(|it| it.service.is_some());
        let boots =
            |pod: &&String| node.k8s.runtime_of(pod) == Runtime::Systemd && !has_service(pod);
        if let Some(pod) = node.pods.keys().find(boots) {
            let help = "set `fediversity.k8s.runtime = \"native\";`, as `split` does";
            refuse("host", format!("the pod `{pod}` boots systemd"), help);
        }
        let Some(replacement) = node.replacements.get(unit) else {
            continue;
        };
        if !replacement.has_endpoint {
            let help = format!("set `fediversity.podRoles.facts.{unit}.ports`");
            refuse(
                "host",
                "nothing tells where that unit listens".into(),
                &help,
            );
        }
        if replacement.takes_logins == server.logins.is_empty() {
            let (fault, help) = match replacement.takes_logins {
                true => (
                    "no user has a login",
                    "name a Secret for each of its clients in `logins`",
                ),
                false => (
                    "it takes no `logins`",
                    "remove them, and give each client its password",
                ),
            };
            refuse("logins", fault.into(), help);
        }
        if server.ca_secret.is_some() && !replacement.starts_with_tls {
            let help = "remove `caSecret`, and turn TLS on in the clients";
            refuse(
                "caSecret",
                "only its clients can ask it for TLS".into(),
                help,
            );
        }
    }
    for (role, units) in node.units.iter().filter(|(_, it)| !it.is_empty()) {
        if units
            .iter()
            .all(|it| values.check.placements.of(it) == Placement::External)
        {
            let message = format!(
                "the role `{role}` has no unit left, since `{}` is external",
                units[0]
            );
            let help = "run `pod-roles split` again, or remove the role and its volume";
            values.refuse(&k8s(&["external"]), role, message, help);
        }
    }
}
