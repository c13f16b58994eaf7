//! What OpenBao must know about the pods.

use std::collections::BTreeMap;

use crate::plan::Plan;

pub fn files(_plan: &Plan) -> BTreeMap<String, String> {
    BTreeMap::new()
}
