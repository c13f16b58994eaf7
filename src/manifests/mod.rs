//! The Kubernetes objects of a plan.

mod apply;
mod network;
mod node_pod;
mod object;
mod openbao;
mod peers;
mod service_pod;
#[cfg(test)]
mod service_pod_tests;
mod sidecar;
mod workload;
mod yaml;

use std::collections::BTreeMap;

use serde_json::json;

use crate::node::MAIN;
use crate::plan::{Plan, Role, Runs};
use object::Object;

/// The files that `generate` writes for the cluster, by path below its output.
pub fn render(plan: &Plan) -> BTreeMap<String, String> {
    let roles = (plan.roles.iter())
        .map(|(name, role)| (format!("role-{name}.yaml"), role_objects(plan, name, role)));
    let mut manifests: BTreeMap<_, _> = [("node.yaml".to_owned(), node_objects(plan))]
        .into_iter()
        .chain(roles)
        .map(|(file, objects)| (file, yaml::stream(objects.iter().map(Object::value))))
        .collect();
    let kustomization = json!({
        "apiVersion": "kustomize.config.k8s.io/v1beta1",
        "kind": "Kustomization",
        "resources": Vec::from_iter(manifests.keys()),
    });
    manifests.insert("kustomization.yaml".into(), yaml::stream([&kustomization]));

    (manifests.into_iter())
        .map(|(file, text)| (format!("manifests/{file}"), text))
        .chain([("apply.sh".to_owned(), apply::script(plan))])
        .chain(openbao::files(plan))
        .collect()
}

fn node_objects(plan: &Plan) -> Vec<Object> {
    let mut objects = vec![
        workload::service_account(plan, MAIN),
        workload::volume_claim(plan),
        network::node_policy(plan),
    ];
    objects.extend(network::serve(plan, MAIN, &plan.k8s.served.main_ports()));
    objects.push(workload::main_deployment(plan));
    objects
}

fn role_objects(plan: &Plan, name: &str, role: &Role) -> Vec<Object> {
    let mut objects = vec![workload::service_account(plan, name)];
    objects.extend(peers::objects(plan, name, role));
    if let Runs::Service(service) = &role.runs {
        objects.extend(service_pod::objects(plan, name, service));
    }
    objects.extend(network::serve(plan, name, &role.ports));
    if let Some(metrics) = &role.metrics {
        objects.extend(network::metrics(plan, name, metrics));
    }
    objects.push(workload::role_deployment(plan, name, role));
    objects.push(workload::disruption_budget(plan, name));
    objects
}

#[cfg(test)]
mod tests;
