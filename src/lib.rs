//! Splits one NixOS node into Kubernetes pods. The interface is the `pod-roles` command.

mod advice;
mod analysis;
mod cli;
mod cluster;
mod data;
mod deploy;
mod diff;
mod finding;
mod generate;
mod image;
mod json;
mod lock;
mod manifests;
mod no_eval;
mod node;
mod plan;
mod platform;
mod progress;
mod read;
mod report;
mod rules;
mod signals;

pub use cli::main;

/// Checks the JSON of `nix/describe`, and gives the JSON of `pod-roles check`. This is the
/// entry of the evaluator plugin.
#[doc(hidden)]
pub fn check_description(description: &str) -> anyhow::Result<String> {
    let mut node = node::EvaluatedNode::read(description)?;
    read::named_files::add_named_files(&mut node);
    Ok(cli::report_of(&node).json())
}
