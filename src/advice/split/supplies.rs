//! What a split still needs, and only a person can give it.

use std::collections::{BTreeMap, BTreeSet};

use super::Draft;
use crate::analysis::{Server, Split, has_server, is_below};
use crate::node::{Node, Protocol, Runtime, ServedPort, ServiceType, Settings, Sources, k8s};
use crate::rules::definitions::{is_host_key, paste};

/// One sentence for each thing. `node` has the draft added.
pub fn supplies(node: &Node, draft: &Draft) -> Vec<String> {
    let (k8s, mut supplies) = (&node.k8s, Vec::new());
    if k8s.registry == Settings::default().registry {
        supplies.push(
            "A registry that the cluster can read, unless the cluster is on this machine: set `fediversity.k8s.registry`.".to_owned(),
        );
    }
    for (name, volume) in &k8s.volumes {
        if node.shares_between_hosts(volume)
            && volume.class_name.is_none()
            && volume.existing_claim.is_none()
        {
            supplies.push(format!(
                "A storage class with ReadWriteMany for {}: set `fediversity.k8s.volumes.{name}.className`, or add `--one-host`.",
                volume.path
            ));
        }
    }
    let mounts = node.system().into_iter().flat_map(|it| &it.mounts);
    for mount in mounts.filter(|it| it.is_remote) {
        let mut volumes = k8s
            .volumes
            .iter()
            .filter(|it| it.1.existing_claim.is_none());
        if let Some((name, _)) = volumes.find(|it| is_below(&it.1.path, &mount.path)) {
            supplies.push(format!(
                "The files of the share {}, since the volume in its place starts empty: set `fediversity.k8s.volumes.{name}.existingClaim`.",
                mount.path
            ));
        }
    }
    supplies.extend(secrets(node));
    supplies.extend(ways_in(node));
    let mut containers = node.facts.values().filter_map(|it| it.container.as_ref());
    if k8s.image_pull_secrets.is_empty()
        && let Some(it) = containers.find(|it| it.needs_login)
    {
        supplies.push(format!(
            "The login for the registry of {}: set `fediversity.k8s.imagePullSecrets`.",
            it.image
        ));
    }
    if node
        .pods
        .keys()
        .any(|pod| k8s.runtime_of(pod) == Runtime::Systemd)
    {
        supplies.push(
            "A namespace at the Pod Security level \"privileged\", for the pods that boot systemd."
                .into(),
        );
    }
    let units = node.unit_files().unwrap_or_default();
    let (split, moved) = (Split::new(node, &units), draft.moved());
    for member in split.placed().filter(|it| moved.contains(it.name)) {
        let is_scaled = member.pods.iter().any(|pod| node.scales(pod));
        let has_files = k8s
            .volumes
            .values()
            .any(|it| member.pods.iter().any(|pod| it.is_in(pod)));
        if is_scaled
            && has_files
            && !member.facts.serves_web
            && !has_server(&split, member, Server::is_database)
        {
            supplies.push(format!(
                "A database server for `{}`, if it keeps its records in SQLite: the node has none, and SQLite is not safe on a shared volume.",
                member.name
            ));
        }
    }
    supplies
}

/// A key that opens more than the pods need stays on the machine, and the pods get a new one.
fn secrets(node: &Node) -> Vec<String> {
    let mut decryptions = node.system().into_iter().flat_map(|it| &it.decryptions);
    let new_identity = decryptions.next().map(|it| &it.new_identity);
    let mut secrets = BTreeMap::<_, (String, BTreeSet<_>)>::new();
    for (path, file) in &node.k8s.secret_files {
        let (steps, files) = secrets.entry(&file.secret).or_default();
        let (key, word) = (&file.key, quoted(&file.key));
        let source = if Some(path) == new_identity {
            *steps += &format!(
                "Make a key with `age-keygen -o {word}`, add it to the recipients of your secrets, and encrypt them again. "
            );
            key
        } else if is_host_key(path) {
            *steps += &format!(
                "Make a key with `ssh-keygen -N '' -f {word}`, and have its peers accept it. "
            );
            key
        } else {
            path
        };
        files.insert(format!(
            " --from-file={}",
            quoted(&format!("{key}={source}"))
        ));
    }
    let supply = |(secret, (steps, files)): (_, (String, BTreeSet<_>))| {
        let place = if steps.is_empty() {
            "On the machine"
        } else {
            "Then"
        };
        let (namespace, files) = (&node.k8s.namespace, String::from_iter(files));
        format!(
            "The values of the Secret `{secret}`. {steps}{place}: kubectl --namespace {namespace} create secret generic {secret}{files}"
        )
    };
    secrets.into_iter().map(supply).collect()
}

fn ways_in(node: &Node) -> Vec<String> {
    let (k8s, mut supplies) = (&node.k8s, Vec::new());
    let is_routed = |pod: &str, port: &String| {
        k8s.ingress
            .values()
            .any(|it| it.answering_pod(k8s) == pod && it.port == *port)
    };
    let inner = k8s
        .served
        .ports
        .iter()
        .filter(|(name, it)| it.kind == ServiceType::ClusterIP && !is_routed(&it.pod, name));
    let (closed, usual): (Vec<_>, Vec<_>) = inner.partition(|(_, it)| it.sources.is_some());
    let mut of_roles = node
        .roles
        .iter()
        .flat_map(|(pod, role)| role.ports.keys().map(move |it| (pod, it)));
    let has_port = !usual.is_empty() || of_roles.any(|(pod, port)| !is_routed(pod, port));
    if has_port && k8s.served.sources == Sources::default() {
        let to_world = usual.first().map_or(String::new(), |(name, it)| {
            format!(
                ", or open a port to the world as in `{}`",
                port_line(name, it, "type = \"LoadBalancer\";")
            )
        });
        supplies.push(format!("Who may connect from outside the node: set `fediversity.k8s.served.sources`{to_world}. For web sites, `--ingress CLASS` is the other way."));
    }
    for (name, port) in closed
        .iter()
        .filter(|it| it.1.sources == Some(Sources::default()))
    {
        let line = port_line(name, port, "sources.namespaces = [ \"vpn\" ];");
        supplies.push(format!(
            "Who may connect to the private port {}, as in `{line}`.",
            port.port
        ));
    }
    let sites = node.facts.values().flat_map(|it| &it.sites);
    let names = sites
        .filter(|it| !it.is_routable && it.has_tls)
        .filter_map(|it| it.names.first());
    let unrouted: BTreeSet<_> = names.map(String::as_str).collect();
    if !k8s.ingress.is_empty() && !unrouted.is_empty() {
        supplies.push(format!(
            "A way to these sites, which have an address, a port or a check of clients that no Ingress can keep: {}.",
            Vec::from_iter(unrouted).join(", ")
        ));
    }
    for ingress in k8s.ingress.values().filter(|it| it.issuer.is_none()) {
        let secrets = ingress.tls_secret.iter();
        supplies.extend(
            secrets.map(|it| format!("The certificate of {} in the Secret `{it}`.", ingress.host)),
        );
    }
    supplies
}

/// It repeats the number, so that it is whole when a later split leaves its own module out.
fn port_line(name: &str, port: &ServedPort, setting: &str) -> String {
    let protocol = match port.protocol {
        Protocol::Tcp => "",
        Protocol::Udp => " protocol = \"UDP\";",
    };
    let value = format!("{{ port = {};{protocol} {setting} }}", port.port);
    paste::definition(&k8s(&["served", "ports", name]), &value)
}

/// One word of a shell command.
fn quoted(word: &str) -> String {
    match word
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "=/._-".contains(c))
    {
        true => word.into(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}
