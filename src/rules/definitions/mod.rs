//! Rules on the definitions of the units.

use std::path::Path;

use crate::finding::Finding;
use crate::node::Node;

pub fn check(_node: &Node, _unit_directory: Option<&Path>) -> anyhow::Result<Vec<Finding>> {
    Ok(Vec::new())
}
