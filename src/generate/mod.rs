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

use crate::analysis::pods::Pod;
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
    let rendered = manifests::render(plan).into_iter();
    files.extend(rendered.map(|(path, text)| (path, text.into())));
    files.insert("plan.json".into(), plan.json().into());
    Ok(files)
}
