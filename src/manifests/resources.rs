//! What each container requests, and what it may use at most.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Container, PodSpec, ResourceRequirements};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;

use crate::analysis::pods::Pod;
use crate::node::{Amounts, Autoscale};

/// A limit on one of these can hold for each unit. One on a device would claim it for each.
const DIVISIBLE: [&str; 3] = ["cpu", "ephemeral-storage", "memory"];
/// What an autoscaler's percentage refers to, if the operator requests no CPU.
const AUTOSCALED_CPU: &str = "100m";

/// Our own containers come with requests. The others, which run the pod's programs, have none yet.
pub fn assign(pod: &Pod, spec: &mut PodSpec) {
    let resources = pod
        .node
        .k8s
        .resources
        .get(pod.name)
        .cloned()
        .unwrap_or_default();
    let mut whole = resources.of_pod();
    let has_cpu = |it: &Amounts| it.requests.contains_key("cpu") || it.limits.contains_key("cpu");
    let is_autoscaled = matches!(pod.settings.autoscale, Some(Autoscale::ByCpu(_)));
    if is_autoscaled && !has_cpu(&whole) {
        let others = resources.containers.values().any(has_cpu);
        whole.requests.insert(
            "cpu".into(),
            if others { "0" } else { AUTOSCALED_CPU }.into(),
        );
    }

    if let Some((first, others)) = spec.containers.split_first_mut() {
        first.resources = None;
        add(first, &whole);
        for unit in others.iter_mut().filter(|it| it.resources.is_none()) {
            add(unit, &of_further_unit(&whole));
        }
    }
    for container in spec
        .init_containers
        .iter_mut()
        .flatten()
        .chain(&mut spec.containers)
    {
        if let Some(own) = resources.containers.get(&container.name) {
            // Kubernetes takes a limit with no request for both. A request of ours might exceed it.
            let requests = container
                .resources
                .iter_mut()
                .flat_map(|it| &mut it.requests);
            requests.for_each(|it| it.retain(|name, _| !own.limits.contains_key(name)));
            add(container, own);
        }
    }
}

/// The scheduler adds up the requests of a pod, so the first container holds the whole of them.
fn of_further_unit(whole: &Amounts) -> Amounts {
    let mut amounts = Amounts::default();
    for name in DIVISIBLE {
        if let Some(limit) = whole.limits.get(name) {
            amounts.limits.insert(name.into(), limit.clone());
        }
        if whole.requests.contains_key(name) || whole.limits.contains_key(name) {
            amounts.requests.insert(name.into(), "0".into());
        }
    }
    amounts
}

fn add(container: &mut Container, amounts: &Amounts) {
    let extend = |field: &mut Option<BTreeMap<_, _>>, amounts: &BTreeMap<String, String>| {
        for (name, amount) in amounts {
            field
                .get_or_insert_default()
                .insert(name.clone(), Quantity(amount.clone()));
        }
    };
    let mut resources = container.resources.take().unwrap_or_default();
    extend(&mut resources.requests, &amounts.requests);
    extend(&mut resources.limits, &amounts.limits);
    container.resources = (resources != ResourceRequirements::default()).then_some(resources);
}
