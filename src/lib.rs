//! Splits one NixOS node into Kubernetes pods. The interface is the `pod-roles` command.

mod classify;
mod cli;
mod explain;
mod finding;
mod image;
mod manifests;
mod node;
mod plan;
mod rules;
mod source;
mod units;

pub use cli::main;
