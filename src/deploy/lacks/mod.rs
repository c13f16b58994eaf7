//! All that a cluster lacks for a node, found before anything is applied.
//!
//! What this account may not look at counts as being there. The wait for the pods then tells.

mod secrets;
mod storage;

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::{Value, json};

use super::{Deployment, ENFORCE};
use crate::json::{name, text};
use crate::manifests::pod_of;

/// The levels of Pod Security, from the strictest.
pub const LEVELS: [&str; 3] = ["restricted", "baseline", "privileged"];
/// The first Kubernetes in which sidecars are stable.
const LEAST_MINOR: u32 = 33;

/// A sentence for each thing, with its way out.
pub fn find(deployment: &Deployment) -> Result<Vec<String>> {
    let checks = [
        version,
        pod_security,
        secrets::find,
        storage::find,
        routes,
        admission,
    ];
    let found: Result<Vec<_>> = checks.iter().map(|check| check(deployment)).collect();
    let mut lacks = found?.concat();
    let refusals = deployment.refusal.iter();
    lacks.extend(refusals.map(|it| format!("The API server refuses the manifests: {it}")));
    Ok(lacks)
}

fn version(deployment: &Deployment) -> Result<Vec<String>> {
    let answer = deployment
        .cluster
        .objects(&["version"])?
        .pop()
        .unwrap_or_default();
    let version = text(&answer["serverVersion"]["gitVersion"]);
    let minor = version
        .strip_prefix("v1.")
        .and_then(|it| it.split('.').next()?.parse::<u32>().ok());
    let old = minor.filter(|&it| it < LEAST_MINOR);
    Ok(Vec::from_iter(old.map(|_| {
        format!("Kubernetes 1.{LEAST_MINOR} or later. This is {version}.")
    })))
}

/// The namespace's level, if it has a label that is too strict.
fn strict_level(Deployment { cluster, .. }: &Deployment, needed: &str) -> Result<Option<String>> {
    let found = cluster
        .look(&["namespace", &cluster.namespace])?
        .unwrap_or_default();
    let level = found
        .first()
        .map(|it| text(&it["metadata"]["labels"][ENFORCE]));
    let mut stricter = LEVELS.into_iter().take_while(|it| *it != needed);
    Ok(stricter.find(|it| Some(*it) == level).map(String::from))
}

fn pod_security(deployment: &Deployment) -> Result<Vec<String>> {
    let (needed, namespace) = (deployment.level(), &deployment.cluster.namespace);
    Ok(Vec::from_iter(strict_level(deployment, needed)?.map(|level| format!(
        "The level \"{needed}\" of Pod Security, where the namespace enforces \"{level}\". If that is right: kubectl label namespace {namespace} --overwrite {ENFORCE}={needed}"
    ))))
}

fn routes(deployment: &Deployment) -> Result<Vec<String>> {
    let (cluster, mut lacks) = (deployment.cluster, BTreeSet::new());
    let routes = &deployment.plan.node.k8s.ingress;
    let is_missing =
        |arguments: &[&str]| anyhow::Ok(cluster.look(arguments)?.is_some_and(|it| it.is_empty()));
    let wanted: BTreeSet<_> = routes
        .values()
        .map(|it| (it.gateway(), &it.class_name, &it.issuer))
        .collect();
    for (gateway, class, issuer) in wanted {
        if let Some((namespace, name)) = gateway {
            let namespace = namespace.unwrap_or(&cluster.namespace);
            if is_missing(&[
                "gateways.gateway.networking.k8s.io",
                name,
                "--namespace",
                namespace,
            ])? {
                lacks.insert(format!("The Gateway `{namespace}/{name}`."));
            }
            continue;
        }
        let classes = cluster.look(&["ingressclasses"])?;
        let fits = |it: &Value| class.as_ref().is_none_or(|class| class == name(it));
        if let Some(classes) = classes.filter(|it| !it.iter().any(fits)) {
            let wanted = class.as_ref().map_or("An Ingress class".into(), |it| {
                format!("The Ingress class `{it}`")
            });
            lacks.insert(format!("{wanted}. The cluster has {}.", listed(&classes)));
        }
        if let Some(issuer) = issuer
            && is_missing(&["clusterissuers.cert-manager.io", issuer])?
        {
            lacks.insert(format!("The ClusterIssuer `{issuer}` of cert-manager."));
        }
    }
    Ok(lacks.into_iter().collect())
}

fn listed(objects: &[Value]) -> String {
    let names: Vec<_> = objects.iter().map(|it| format!("`{}`", name(it))).collect();
    Some(names.join(", "))
        .filter(|it| !it.is_empty())
        .unwrap_or("none".into())
}

/// Quotas, LimitRanges and most policies judge a pod and not its Deployment, so each new pod is tried.
fn admission(deployment: &Deployment) -> Result<Vec<String>> {
    if !deployment.has_namespace {
        return Ok(Vec::new());
    }
    let is_reported = strict_level(deployment, deployment.level())?.is_some();
    let refusal = |new: &Value| {
        let (old, template) = (deployment.running(new), &new["spec"]["template"]);
        pod_of(new).filter(|_| old.is_none_or(|it| it["spec"]["template"] != *template))?;
        let mut pod = json!({ "apiVersion": "v1", "kind": "Pod", "metadata": template["metadata"], "spec": template["spec"] });
        pod["metadata"]["name"] = name(new).into();
        // Its own account may not exist yet.
        (
            pod["spec"]["serviceAccountName"],
            pod["spec"]["serviceAccount"],
        ) = Default::default();
        let create = ["create", "--dry-run=server", "--filename=-"];
        let error = deployment
            .cluster
            .run(&create, &pod.to_string())
            .err()?
            .to_string();
        let takes_place = old.is_some() && new["spec"]["strategy"]["type"] == "Recreate";
        let says_nothing = [
            "cannot create resource",
            "error looking up service account",
            "security context constraint",
        ];
        let is_moot = says_nothing.iter().any(|it| error.contains(it))
            || takes_place && error.contains("exceeded quota")
            || is_reported && error.contains("violates PodSecurity");
        let reason = error.rsplit_once("\"STDIN\": ").map_or(&*error, |it| it.1);
        let help = match ["quota", "usage per", "ratio per", "resources."]
            .iter()
            .any(|it| reason.contains(it))
        {
            true => format!(
                ". `fediversity.k8s.resources.{}` sets its requests and limits.",
                pod_of(new)?
            ),
            false => String::new(),
        };
        (!is_moot).then(|| format!("Admission for the pods of `{}`: {reason}{help}", name(new)))
    };
    Ok(deployment
        .of_kind("Deployment")
        .filter_map(refusal)
        .collect())
}
