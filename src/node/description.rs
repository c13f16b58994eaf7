//! A node as `nix/describe` gives it. A field that is unknown or missing is refused, so that a name
//! which changes in Nix cannot turn into a default here.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Node, PodContents, System, units};

const VERSION: u64 = 2;

#[derive(Deserialize)]
pub struct EvaluatedNode {
    /// A node that one machine runs has none.
    pods: BTreeMap<String, PodContents>,
    tags: BTreeMap<String, String>,
    evaluation: Evaluation,
    /// The fields of [`Node`].
    #[serde(flatten)]
    options: Map<String, Value>,
}

/// What only evaluation tells of a node.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Evaluation {
    /// The lists whose definitions have a priority, such as `mainUnits` or `units.worker`.
    pub ranked_lists: Vec<String>,
    pub definitions: units::Evaluated,
    #[serde(deserialize_with = "pod_spec::nullable")]
    pub system: Option<System>,
    pub refusals: Vec<Refusal>,
    /// NixOS's `warnings`.
    pub warnings: Vec<String>,
    /// The messages of the failed assertions that are not ours.
    pub assertions: Vec<String>,
    /// The files that define options under `fediversity`, or the names of the host.
    pub files: Vec<PathBuf>,
}

/// An error that a module states itself, with `nix/refuse.nix`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Refusal {
    pub code: String,
    pub subject: String,
    pub message: String,
    pub help: String,
    /// The path of the option to point at. It is empty if there is none.
    pub option: Vec<String>,
}

impl EvaluatedNode {
    /// A flake can pin other modules than this tool's own.
    pub fn read(json: &str) -> Result<Node> {
        let read = || {
            let mut fields: Map<String, Value> = serde_json::from_str(json)?;
            let version = fields.remove("version").unwrap_or_default();
            ensure!(
                version == VERSION,
                "it has the format {version}, and not {VERSION}"
            );
            Self::deserialize(fields)?.into_node()
        };
        read().context("cannot read the node's description; use the same release of pod-roles for the node's modules and the tool")
    }

    fn into_node(self) -> Result<Node> {
        // These types have defaults, for the text of a node. Written out again, they show every field.
        let options = Value::from(self.options);
        let mut node = Node::deserialize(&options)?;
        same_fields("", &options, &serde_json::to_value(&node)?)?;
        (node.pods, node.tags) = (self.pods, self.tags);
        node.evaluation = Some(self.evaluation);
        if node.pods.is_empty() {
            node.assume_pods();
        }
        Ok(node)
    }
}

fn same_fields(path: &str, given: &Value, known: &Value) -> Result<()> {
    match (given, known) {
        (Value::Object(given), Value::Object(known)) => {
            for name in given
                .keys()
                .chain(known.keys().filter(|it| !given.contains_key(*it)))
            {
                match (given.get(name), known.get(name)) {
                    (Some(given), Some(known)) => {
                        same_fields(&format!("{path}{name}."), given, known)?
                    }
                    (Some(_), None) => bail!("unknown field `{path}{name}`"),
                    (None, _) => bail!("missing field `{path}{name}`"),
                }
            }
            Ok(())
        }
        (Value::Array(given), Value::Array(known)) => given
            .iter()
            .zip(known)
            .try_for_each(|(given, known)| same_fields(path, given, known)),
        _ => Ok(()),
    }
}
