//! The output of `generate`: the plan, the image derivations and the files for the cluster.

mod directory;
mod images;
mod record;
mod transaction;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

pub use directory::Output;
pub use images::NodeSource;
pub use record::{as_written, checksum};

use crate::analysis::pods::Pod;
use crate::diff::inventory::{self, Inventory};
use crate::manifests;
use crate::plan::Plan;

/// Contents by path below the output.
pub type Files = BTreeMap<String, Vec<u8>>;

/// The files for the directory `output`. `tags` are those that evaluation gave.
pub fn files(
    plan: &Plan,
    tags: &BTreeMap<String, String>,
    source: &NodeSource,
    output: &Path,
) -> Result<Files> {
    let tag_of = |pod: &Pod| tags.get(pod.image_of).map(String::as_str);
    let tags = plan
        .pods
        .iter()
        .map(|pod| (pod.name, tag_of(pod)))
        .collect();
    let mut files = images::files(source, output, &tags)?;
    let rendered = plan_files(plan).into_iter();
    files.extend(rendered.map(|(path, text)| (path, text.into())));
    Ok(files)
}

/// The files that follow from the plan alone.
pub fn plan_files(plan: &Plan) -> BTreeMap<String, String> {
    let mut files = manifests::render(plan);
    files.insert("plan.json".into(), plan.json());
    if !plan.node.image_parts.is_empty() {
        files.insert(inventory::FILE.into(), Inventory::of(plan.node).json());
    }
    files
}
