//! `invalid-value`: what only the API server, a registry or OpenBao would refuse, after the check.

mod bridges;
mod external;
pub(super) mod formats;
mod network;
mod pods;
mod resources;
mod storage;

use self::formats::*;
use super::{Check, k8s, suggest};
use crate::analysis::pods::Pod;
use crate::finding::{Code, Finding, Site};
use crate::node::{MAIN, Node, pod_roles};

/// The longest name of an image, without its tag, that container runtimes accept.
const MAX_REPOSITORY: usize = 255;

struct Values<'a, 'c> {
    check: &'c mut Check<'a>,
}

pub(super) fn check(check: &mut Check) {
    let values = &mut Values { check };
    let node = values.node();
    let settings = &node.k8s;
    values.text(&k8s(&["clusterDomain"]), &settings.cluster_domain, &DOMAIN);
    let api_servers = &settings.egress.api_servers;
    values.texts(&k8s(&["egress", "apiServers"]), api_servers, &ENDPOINT);
    images(values);
    storage::check(values);
    for (pod, resources) in &settings.resources {
        resources::check(values, &k8s(&["resources", pod]), &resources.of_pod());
        for (name, amounts) in &resources.containers {
            resources::check(
                values,
                &k8s(&["resources", pod, "containers", name]),
                amounts,
            );
        }
    }
    pods::check(values);
    network::check(values);
    bridges::check(values);
    external::check(values);
    hosts(values);
    openbao(values);
    for (service, image) in &node.services {
        for name in image.environment.keys() {
            let option = pod_roles(&["services", service, "environment", name]);
            values.key(&option, &VARIABLE);
        }
    }
}

fn images(values: &mut Values) {
    let node = values.node();
    let secrets = &node.k8s.image_pull_secrets;
    values.texts(&k8s(&["imagePullSecrets"]), secrets, &OBJECT_NAME);

    let (option, registry) = (k8s(&["registry"]), &node.k8s.registry);
    // `invalid-name` has reported a registry with a wrong character.
    if !super::names::is_registry(registry) || !values.text(&option, registry, &REGISTRY) {
        return;
    }
    let is_too_long = |pod: &Pod| pod.image().len() - ":".len() - pod.tag.len() > MAX_REPOSITORY;
    if Pod::all(node).iter().any(is_too_long) {
        let message =
            format!("an image below `{registry}` has a name of over {MAX_REPOSITORY} characters");
        values.refuse(&option, registry, message, "shorten the registry's path");
    }
}

/// `networking.hosts` becomes the host aliases of each pod.
fn hosts(values: &mut Values) {
    let node = values.node();
    for (address, names) in node.hosts.iter().filter(|(_, names)| !names.is_empty()) {
        let option = ["networking", "hosts", address];
        values.key(&option, &ADDRESS);
        for name in names {
            match name
                .strip_prefix(&node.name)
                .and_then(|it| it.strip_prefix('.'))
            {
                // NixOS makes this name from the host name and the domain.
                Some(domain) if address == "127.0.0.2" => {
                    values.text(&["networking", "domain"], domain, &HOST_NAME)
                }
                _ => values.text(&option, name, &HOST_NAME),
            };
        }
    }
}

fn openbao(values: &mut Values) {
    let openbao = &values.node().k8s.openbao;
    values.texts(&k8s(&["openbao", "address"]), &openbao.address, &SERVER_URL);
    values.text(&k8s(&["openbao", "authPath"]), &openbao.auth_path, &MOUNT);
    for (path, capabilities) in &openbao.node_policy {
        let option = k8s(&["openbao", "nodePolicy", path]);
        values.key(&option, &POLICY_PATH);
        values.texts(&option, capabilities, &CAPABILITY);
    }
}

impl<'a> Values<'a, '_> {
    fn node(&self) -> &'a Node {
        self.check.node
    }

    /// Reports `value`, which stands in `option`.
    fn refuse(&mut self, option: &[&str], value: &str, message: String, help: &str) {
        self.check.report(finding(option, value, message, help));
    }

    /// The same, for a fault that rests on all of `group`.
    fn refuse_given(
        &mut self,
        group: &[&str],
        option: &[&str],
        value: &str,
        message: String,
        help: &str,
    ) {
        let finding = finding(option, value, message, help);
        self.check.report_given(&[group], finding);
    }

    /// Whether the value of `option`, or an element of it, has the format. If not, this is reported.
    fn text(&mut self, option: &[&str], value: &str, format: &Format) -> bool {
        let is_valid = (format.accepts)(value);
        if !is_valid {
            let message = format!("`{}` is not {}", value.escape_debug(), format.name);
            self.refuse(option, value, message, format.help);
        }
        is_valid
    }

    fn texts<'v>(
        &mut self,
        option: &[&str],
        values: impl IntoIterator<Item = &'v String>,
        format: &Format,
    ) {
        for value in values {
            self.text(option, value, format);
        }
    }

    /// The same as [`Self::text`], for the last name of `option`.
    fn key(&mut self, option: &[&str], format: &Format) -> bool {
        self.text(option, option[option.len() - 1], format)
    }

    /// Reports each name that is neither `main` nor a role.
    fn pods<'v>(&mut self, option: &[&str], names: impl IntoIterator<Item = &'v String>) {
        let roles = &self.node().roles;
        for name in names {
            if name != MAIN && !roles.contains_key(name) {
                let help = suggest(name, roles.keys().chain([&MAIN.to_owned()]), "");
                let message = format!("the node has no pod `{name}`");
                self.refuse(option, name, message, &help);
            }
        }
    }
}

fn finding(option: &[&str], value: &str, message: String, help: &str) -> Finding {
    let place = format!("in `{}`", option.join("."));
    Finding::error(Code::InvalidValue, value, message)
        .label(Site::item(option, value), place)
        .help(help)
}
