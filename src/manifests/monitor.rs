//! The PodMonitors by which the Prometheus Operator finds the metrics of a role, and of each exporter.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::network::admit;
use super::object::{Object, matching, metadata, selector};
use crate::analysis::pods::Pod;
use crate::node::{List, Metrics, Placement, Placements, Port, Sources};

/// By the name of the PodMonitor.
fn endpoints<'a>(pod: &'a Pod) -> BTreeMap<String, &'a Metrics> {
    let (node, of_role) = (pod.node, pod.request.metrics.as_ref());
    let mut all = BTreeMap::from_iter(of_role.map(|it| (pod.object_name(), it)));
    let facts = node.facts.iter().filter(|_| node.k8s.pod_monitor.enable);
    for (unit, metrics) in facts.filter_map(|(unit, it)| Some((unit, it.metrics.as_ref()?))) {
        let runs_here = match Placements::new(node).of(unit) {
            Placement::Listed(List::Shared) => pod.request.service.is_none(),
            Placement::Unclassified => pod.is_main(),
            placement => placement.pod() == Some(pod.name),
        };
        if runs_here && of_role != Some(metrics) {
            let name = unit
                .to_lowercase()
                .replace(|it: char| !it.is_ascii_alphanumeric(), "-");
            all.insert(format!("{}.{name}", pod.object_name()), metrics);
        }
    }
    all
}

/// A PodMonitor finds only a port that a container declares.
pub fn ports(pod: &Pod) -> BTreeSet<u16> {
    endpoints(pod).values().map(|it| it.port).collect()
}

pub fn objects(pod: &Pod) -> Vec<Object> {
    let settings = &pod.node.k8s.pod_monitor;
    if !settings.enable {
        return Vec::new();
    }
    let monitor = |(name, metrics): (String, &Metrics)| {
        let mut metadata = metadata(pod, name);
        let labels = settings.labels.clone().into_iter();
        metadata.labels = Some(labels.chain(selector(pod)).collect());
        json!({
            "apiVersion": "monitoring.coreos.com/v1",
            "kind": "PodMonitor",
            "metadata": metadata,
            "spec": {
                "selector": matching(selector(pod)),
                "podMetricsEndpoints": [{ "portNumber": metrics.port, "path": metrics.path }],
            },
        })
    };
    let scrapers = Sources {
        namespaces: settings.namespaces.clone(),
        ..Sources::default()
    };
    let opened = ports(pod).into_iter().map(|it| (&scrapers, Port::tcp(it)));
    let policy = admit(pod, format!("{}.monitor", pod.object_name()), opened);
    endpoints(pod)
        .into_iter()
        .map(monitor)
        .chain(policy)
        .collect()
}
