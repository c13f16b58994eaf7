//! `redirect-loop`: an Ingress brings plain HTTP to a site that only speaks HTTPS.

use super::paste;
use crate::analysis::{Member, Split};
use crate::finding::{Code, Finding, Site};
use crate::node::{Ingress, Port, k8s};

pub fn check(split: &Split, server: &Member) -> Vec<Finding> {
    let node = split.node;
    let report = |(name, ingress): (&String, &Ingress)| {
        let sites = server.facts.sites.iter();
        let mut sites = sites.filter(|it| it.names.iter().any(|it| ingress.covers(it)));
        let site = sites.clone().find(|it| it.needs_https)?;
        // A name may have a second site, at another port.
        if sites.any(|it| it.is_handed_over)
            || ingress.port_in(node) != Some(Port::tcp(80))
            || !server.pods.contains(ingress.answering_pod(&node.k8s))
        {
            return None;
        }
        let message = format!(
            "the route `{name}` brings the requests for {} to port 80, where `{}` does not answer them but insists on HTTPS",
            ingress.host, server.name
        );
        let help = match site.is_routable {
            true => paste::help(
                "let the Ingress end TLS, with a `tlsSecret` or an issuer of cert-manager. The site then stops redirecting",
                &[paste::definition(&k8s(&["ingress", name, "issuer"]), "\"letsencrypt\"")],
            ),
            false => "the site has addresses of its own or checks its clients' certificates, so remove the route and serve its port".into(),
        };
        let finding = Finding::warning(Code::RedirectLoop, server.name, message);
        let option = Site::option(&k8s(&["ingress", name]));
        Some(
            finding
                .about(&ingress.host)
                .help(help)
                .label(option, "leads to port 80"),
        )
    };
    node.k8s.ingress.iter().filter_map(report).collect()
}
