//! The PodMonitor by which the Prometheus Operator finds the metrics of a role.

use serde_json::json;

use super::network::admit;
use super::object::{Object, matching, metadata, selector};
use crate::analysis::pods::Pod;
use crate::node::{Port, Sources};

pub fn objects(pod: &Pod) -> Vec<Object> {
    let settings = &pod.node.k8s.pod_monitor;
    let Some(metrics) = pod.request.metrics.as_ref().filter(|_| settings.enable) else {
        return Vec::new();
    };
    let mut metadata = metadata(pod, pod.object_name());
    metadata.labels = Some(
        settings
            .labels
            .clone()
            .into_iter()
            .chain(selector(pod))
            .collect(),
    );
    let monitor = json!({
        "apiVersion": "monitoring.coreos.com/v1",
        "kind": "PodMonitor",
        "metadata": metadata,
        "spec": {
            "selector": matching(selector(pod)),
            "podMetricsEndpoints": [{ "portNumber": metrics.port, "path": metrics.path }],
        },
    });
    let scrapers = Sources {
        namespaces: settings.namespaces.clone(),
        ..Sources::default()
    };
    let name = format!("{}.monitor", pod.object_name());
    let policy = admit(pod, name, [(&scrapers, Port::tcp(metrics.port))]);
    std::iter::once(monitor).chain(policy).collect()
}
