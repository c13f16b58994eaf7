//! One pod, as the API server told of it.

use anyhow::Result;
use pod_spec::names::POD_INIT;
use serde_json::Value;

use super::Cluster;
use crate::json::{entries, name, text};

#[derive(Clone, Copy)]
pub struct LivePod<'a>(pub &'a Value);

impl<'a> LivePod<'a> {
    pub fn name(self) -> &'a str {
        name(self.0)
    }

    /// `main`, or the name of its role.
    pub fn component(self) -> &'a str {
        text(&self.0["metadata"]["labels"]["app.kubernetes.io/component"])
    }

    pub fn is_leaving(self) -> bool {
        !self.0["metadata"]["deletionTimestamp"].is_null()
    }

    /// An evicted pod stays in the list.
    pub fn has_ended(self) -> bool {
        ["Failed", "Succeeded"].contains(&text(&self.0["status"]["phase"]))
    }

    pub fn is_ready(self) -> bool {
        condition(self.0, "Ready")["status"] == "True"
    }

    /// Those of its containers, in the order of their start.
    pub fn statuses(self) -> impl Iterator<Item = &'a Value> {
        let lists = ["initContainerStatuses", "containerStatuses"].into_iter();
        lists.flat_map(move |it| entries(&self.0["status"][it]))
    }

    pub fn runs(self, container: &str) -> bool {
        let mut statuses = self.statuses();
        statuses.any(|it| it["name"] == container && it["state"]["running"].is_object())
    }

    /// The name of the container that holds the table of units. A pod that boots systemd has none.
    pub fn sidecar(self) -> Option<&'a str> {
        let mut containers = entries(&self.0["spec"]["initContainers"]);
        let found = containers.find(|it| it["command"][1] == "syslog")?;
        Some(text(&found["name"]))
    }

    /// Runs a command of `pod-init` in one of its containers.
    pub fn ask(self, cluster: &Cluster, container: &str, command: &[&str]) -> Result<String> {
        let exec = [
            "exec",
            self.name(),
            "--container",
            container,
            "--",
            POD_INIT,
        ];
        cluster.run(&[&exec, command].concat(), "")
    }
}

/// The entry of an object's `status.conditions` that has this type, or `null`.
pub fn condition<'a>(object: &'a Value, kind: &str) -> &'a Value {
    let mut conditions = entries(&object["status"]["conditions"]);
    conditions
        .find(|it| it["type"] == kind)
        .unwrap_or(&Value::Null)
}
