//! What runs where. The manifests and `plan.json` are made from it.

pub mod stored;

use crate::analysis::pods::Pod;
use crate::node::Node;
use stored::StoredPlan;

pub struct Plan<'a> {
    pub node: &'a Node,
    pub pods: Vec<Pod<'a>>,
}

impl<'a> Plan<'a> {
    /// The plan of a node that passed its check. An image that the node gives no tag gets `tag`.
    pub fn new(node: &'a Node, tag: &'a str) -> Self {
        let mut pods = Pod::all(node);
        for pod in pods.iter_mut().filter(|pod| pod.tag.is_empty()) {
            pod.tag = tag;
        }
        Self { node, pods }
    }

    /// The text of `plan.json`.
    pub fn json(&self) -> String {
        serde_json::to_string_pretty(&StoredPlan::of(self)).expect("a plan is plain data") + "\n"
    }
}
