//! The Kubernetes objects of a plan.

use std::collections::BTreeMap;

use crate::plan::Plan;

/// The files that `generate` writes for the cluster, by path below its output.
pub fn render(_plan: &Plan) -> BTreeMap<String, String> {
    BTreeMap::new()
}
