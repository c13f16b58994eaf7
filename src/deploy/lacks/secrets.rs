//! The Secrets, and their keys, without which a pod would not start.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::Value;

use crate::deploy::Deployment;
use crate::json::{entries, name, text};

type Keys<'a> = BTreeMap<&'a str, BTreeSet<&'a str>>;

pub fn find(deployment: &Deployment) -> Result<Vec<String>> {
    let mut wanted = Keys::new();
    for object in deployment.of_kind("Deployment") {
        collect(&object["spec"]["template"]["spec"], "", &mut wanted);
    }
    let routes = deployment.plan.node.k8s.ingress.values();
    for route in routes.filter(|it| it.issuer.is_none() && it.gateway.is_none()) {
        wanted.extend(
            route
                .tls_secret
                .iter()
                .map(|it| (&**it, ["tls.crt", "tls.key"].into())),
        );
    }
    wanted.retain(|secret, _| !deployment.objects.iter().any(|it| provides(it, secret)));
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    let (cluster, names) = (deployment.cluster, wanted.keys().copied());
    let Some(found) = cluster.look(&Vec::from_iter(["secrets"].into_iter().chain(names)))? else {
        return Ok(Vec::new());
    };
    let namespace = &cluster.namespace;
    let first = match deployment.has_namespace {
        true => String::new(),
        false => format!("kubectl create namespace {namespace}; "),
    };
    let lack = |(secret, mut keys): (&str, BTreeSet<&str>)| {
        let existing = found.iter().find(|it| name(it) == secret);
        keys.retain(|key| existing.is_none_or(|it| it["data"][key].is_null()));
        let files: String = keys
            .iter()
            .map(|it| format!(" --from-file={it}=FILE"))
            .collect();
        match existing {
            None if keys.is_empty() => Some(format!("The Secret `{secret}`.")),
            None => Some(format!(
                "The Secret `{secret}`: {first}kubectl --namespace {namespace} create secret generic {secret}{files}"
            )),
            Some(_) if keys.is_empty() => None,
            Some(_) => Some(format!(
                "The key `{}` of the Secret `{secret}`.",
                Vec::from_iter(keys).join("` and `")
            )),
        }
    };
    Ok(wanted.into_iter().filter_map(lack).collect())
}

/// Finds the references in any part of a pod, so also those of a patch. `field` is the part's name.
fn collect<'a>(value: &'a Value, field: &str, wanted: &mut Keys<'a>) {
    match value {
        Value::Array(items) => items.iter().for_each(|it| collect(it, field, wanted)),
        _ if ["secret", "secretRef", "secretKeyRef", "imagePullSecrets"].contains(&field) => {
            let secret = value["name"].as_str().or(value["secretName"].as_str());
            if let Some(secret) = secret.filter(|_| value["optional"] != true) {
                let keys = entries(&value["items"])
                    .chain([value])
                    .filter_map(|it| it["key"].as_str());
                wanted.entry(secret).or_default().extend(keys);
            }
        }
        Value::Object(fields) => fields.iter().for_each(|(key, it)| collect(it, key, wanted)),
        _ => {}
    }
}

/// An operator's object, such as an ExternalSecret, names the Secret that it makes, or that Secret
/// is named after it.
fn provides(object: &Value, secret: &str) -> bool {
    let group = text(&object["apiVersion"])
        .split('/')
        .next()
        .unwrap_or_default();
    let is_of_operator =
        group.contains('.') && !group.ends_with("k8s.io") && object["kind"] != "PodMonitor";
    match is_of_operator {
        true => {
            secret.starts_with(name(object))
                || object["spec"]
                    .to_string()
                    .contains(&format!("\"{secret}\""))
        }
        false => object["kind"] == "Secret" && name(object) == secret,
    }
}
