//! `--ingress`: an Ingress for each virtual host. The family of the web server does the rest.

use std::collections::BTreeSet;

use super::{Draft, FIRST_TRIAL, Wishes};
use crate::analysis::Split;
use crate::node::{MAIN, Node, Port, k8s};
use crate::rules::definitions::paste;
use crate::rules::is_route_host;

impl Draft {
    /// `node` has the lists of this draft.
    pub(super) fn add_routes(
        &mut self,
        node: &Node,
        class: &str,
        issuer: Option<&str>,
    ) -> Result<(), Vec<String>> {
        let units = node.unit_files().unwrap_or_default();
        let split = Split::new(node, &units);
        let mut names: BTreeSet<_> = node.k8s.ingress.keys().cloned().collect();
        let mut hosts: BTreeSet<_> = node
            .k8s
            .ingress
            .values()
            .map(|it| it.host.clone())
            .collect();
        for server in split.placed() {
            let pod = server.placement.pod().unwrap_or(MAIN);
            let mut sites: Vec<_> = server
                .facts
                .sites
                .iter()
                .filter(|it| it.is_routable)
                .collect();
            sites.sort_by_key(|it| !it.has_tls);
            for site in sites {
                let is_public = |it: &String| {
                    is_route_host(it) && it.contains('.') && !it.ends_with(".localhost")
                };
                for host in site
                    .names
                    .iter()
                    .map(|it| it.to_lowercase())
                    .filter(is_public)
                {
                    if !hosts.insert(host.clone()) {
                        continue;
                    }
                    let name =
                        paste::free_name(&paste::object_name(&host), |it| names.contains(it));
                    let port = self.http_port(node, pod);
                    let secret = format!("{}-{name}-tls", node.name);
                    let fields = [
                        ("host", Some(host.as_str())),
                        (
                            "pod",
                            node.roles
                                .get(pod)
                                .filter(|it| it.ports.contains_key(&port))
                                .map(|_| pod),
                        ),
                        ("port", Some(&port)),
                        ("className", Some(class)),
                        match issuer {
                            Some(issuer) => ("issuer", site.has_tls.then_some(issuer)),
                            None => ("tlsSecret", site.has_tls.then_some(&secret)),
                        },
                    ];
                    let fields = fields.into_iter().filter_map(|(key, value)| {
                        Some(paste::definition(&[key], &paste::string(value?)))
                    });
                    let value = format!("{{ {} }}", fields.collect::<Vec<_>>().join(" "));
                    let reason = format!(
                        "As `--ingress` asked. Where one has TLS, `{}` leaves that to it",
                        server.name
                    );
                    self.add_line(
                        &paste::definition(&k8s(&["ingress", &name]), &value),
                        &reason,
                    );
                    names.insert(name);
                }
            }
        }
        match names.is_empty() {
            true => Err(vec!["`--ingress` finds no virtual host with a public name at port 80 or 443; add an entry to `fediversity.k8s.ingress` instead".into()]),
            false => Ok(()),
        }
    }

    /// The name of the pod's port 80, which this adds if it is missing.
    fn http_port(&mut self, node: &Node, pod: &str) -> String {
        let ports = node.ports_of(pod);
        let mut served = node.k8s.served.ports.iter();
        let served = served.find(|(_, it)| it.plain() == Port::tcp(80));
        let own = ports.iter().find(|(_, it)| **it == Port::tcp(80));
        if let Some(name) = own.map(|it| it.0).or(served.map(|it| it.0)) {
            return name.clone();
        }
        let is_taken = |it: &str| ports.contains_key(it) || node.k8s.served.ports.contains_key(it);
        let name = paste::free_name("http", is_taken);
        let value = match pod {
            MAIN => "{ port = 80; }".into(),
            role => format!("{{ port = 80; pod = {}; }}", paste::string(role)),
        };
        let line = paste::definition(&k8s(&["served", "ports", &name]), &value);
        self.add_line(&line, "Each Ingress leads here");
        name
    }

    /// What the evaluation adds from which `--apart` starts, since an Ingress may free a web server of its
    /// certificates.
    pub fn trial_of_routes(node: &Node, wishes: &Wishes) -> Option<String> {
        let (mut draft, class) = (
            Self::default(),
            wishes.ingress.as_ref().filter(|_| wishes.apart)?,
        );
        draft
            .add_routes(node, class, wishes.issuer.as_deref())
            .ok()?;
        draft
            .lines
            .retain(|option, _| option.starts_with("fediversity.k8s.ingress."));
        Some(format!(
            "{{ imports = [ ({FIRST_TRIAL}) ({}) ]; }}",
            draft.trial()
        ))
    }
}
