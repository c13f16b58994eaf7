//! What the tool proposes and shows of a node, beside its findings.

pub mod classify;
pub mod explain;
pub mod split;
