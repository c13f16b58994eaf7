//! What a split still needs, and only a person can give it.

use std::collections::{BTreeMap, BTreeSet};

use super::Draft;
use crate::analysis::{Server, Split, has_server};
use crate::node::{Node, Runtime, Settings, Sources};

/// One sentence for each thing. `node` has the draft added.
pub fn supplies(node: &Node, draft: &Draft) -> Vec<String> {
    let (k8s, mut supplies) = (&node.k8s, Vec::new());
    if k8s.registry == Settings::default().registry {
        supplies.push(
            "A registry that the cluster can read: set `fediversity.k8s.registry`.".to_owned(),
        );
    }
    for (name, volume) in &k8s.volumes {
        if node.shares(volume) && volume.class_name.is_none() && volume.existing_claim.is_none() {
            supplies.push(format!(
                "A storage class with ReadWriteMany for {}: set `fediversity.k8s.volumes.{name}.className`.",
                volume.path
            ));
        }
    }
    let mut secrets = BTreeMap::<_, BTreeSet<_>>::new();
    for (path, file) in &k8s.secret_files {
        secrets.entry(&file.secret).or_default().insert(format!(
            " --from-file={}",
            quoted(&format!("{}={path}", file.key))
        ));
    }
    for (secret, files) in secrets {
        let files: String = files.into_iter().collect();
        supplies.push(format!(
            "The values of the Secret `{secret}`. On the machine: kubectl --namespace {} create secret generic {secret}{files}",
            k8s.namespace
        ));
    }
    let serves = !k8s.served.ports.is_empty() || node.roles.values().any(|it| !it.ports.is_empty());
    if serves && k8s.served.sources == Sources::default() && k8s.ingress.is_empty() {
        supplies.push("Who may connect from outside the node: set `fediversity.k8s.served.sources`, or add an entry to `fediversity.k8s.ingress`.".into());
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
        if is_scaled && has_files && !has_server(&split, member, Server::is_database) {
            supplies.push(format!(
                "A database server for `{}`, if it keeps its records in SQLite: the node has none, and SQLite is not safe on a shared volume.",
                member.name
            ));
        }
    }
    supplies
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
