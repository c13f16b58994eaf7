//! The rules: pure functions from a node to findings.

pub mod definitions;
