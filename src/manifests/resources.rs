//! What each container requests, and what it may use at most.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Container, PodSpec, ResourceRequirements};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use pod_spec::native::Layout;
use systemd_unit::Service;

use crate::analysis::pods::{Pod, PodKind};
use crate::node::{Amounts, Autoscale, quantity};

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
    if let PodKind::Native(native) = pod.kind {
        let layout = Layout::of(native);
        for container in &mut spec.containers {
            if let Some(unit) = layout
                .containers
                .iter()
                .find(|it| it.name == container.name)
            {
                add_limits(container, layout.service(unit));
            }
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

/// `MemoryMax=` and `CPUQuota=`, where they are lower than the pod's limit.
fn add_limits(container: &mut Container, service: &Service) {
    const MEBIBYTE: u64 = 1024 * 1024;
    /// The runner and its probe count against the limit too.
    const LEAST_MEMORY: u64 = 32 * MEBIBYTE;
    let memory = service
        .memory_max
        .map(|it| it.max(LEAST_MEMORY))
        .map(|bytes| match bytes % MEBIBYTE {
            0 => format!("{}Mi", bytes / MEBIBYTE),
            _ => bytes.to_string(),
        });
    let cpu = service.cpu_quota.map(|it| format!("{it}m"));
    let (old, mut new) = (
        container.resources.clone().unwrap_or_default(),
        Amounts::default(),
    );
    for (name, limit) in [("memory", memory), ("cpu", cpu)] {
        let find =
            |it: &Option<BTreeMap<String, Quantity>>| Some(it.as_ref()?.get(name)?.0.clone());
        let is_lower = |one: &str, other: &str| quantity::parse(one) < quantity::parse(other);
        let Some(limit) = limit.filter(|it| find(&old.limits).is_none_or(|old| is_lower(it, &old)))
        else {
            continue;
        };
        // With no request, Kubernetes would reserve the whole limit. It refuses a request above it.
        let request = find(&old.requests).unwrap_or("0".into());
        let limit = if is_lower(&limit, &request) {
            request.clone()
        } else {
            limit
        };
        new.requests.insert(name.into(), request);
        new.limits.insert(name.into(), limit);
    }
    add(container, &new);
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
