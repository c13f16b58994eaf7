//! A cluster, as kubectl reaches it.

pub mod pod;
pub mod rollout;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use crate::json::entries;
use crate::manifests::{node_selector, selector_text};
use crate::node::Node;

const MISSING: &str = "cannot run kubectl; install it";

/// One node's place in a cluster.
pub struct Cluster {
    /// It is fixed once, so that a change of the kubeconfig cannot redirect a run. A pod has none.
    pub context: Option<String>,
    pub namespace: String,
    /// The labels of the node's objects.
    pub selector: String,
}

/// The context that is given, or else kubectl's current one.
pub fn context(given: Option<String>) -> Result<Option<String>> {
    let ask = duct::cmd!("kubectl", "config", "current-context");
    let current = ask.stderr_null().unchecked().read().context(MISSING)?;
    Ok(given.or(Some(current).filter(|it| !it.is_empty())))
}

impl Cluster {
    pub fn new(context: Option<String>, node: &Node) -> Self {
        Self {
            context,
            namespace: node.k8s.namespace.clone(),
            selector: selector_text(&node_selector(node)),
        }
    }

    /// The flags of kubectl that lead here.
    pub fn flags(&self) -> Vec<String> {
        let context = self.context.iter().map(|it| format!("--context={it}"));
        context
            .chain([format!("--namespace={}", self.namespace)])
            .collect()
    }

    /// The output of kubectl. Its error is what kubectl says.
    pub fn run(&self, arguments: &[&str], input: &str) -> Result<String> {
        let arguments = self
            .flags()
            .into_iter()
            .chain(arguments.iter().map(|&it| it.into()));
        let command = duct::cmd("kubectl", arguments).stdin_bytes(input);
        let output = command
            .stdout_capture()
            .stderr_capture()
            .unchecked()
            .run()
            .context(MISSING)?;
        if !output.status.success() {
            bail!("{}", String::from_utf8_lossy(&output.stderr).trim());
        }
        Ok(String::from_utf8_lossy(&output.stdout).into())
    }

    /// The objects that a command of kubectl prints.
    pub fn objects(&self, arguments: &[&str]) -> Result<Vec<Value>> {
        let text = self.run(&[arguments, &["--output=json"]].concat(), "")?;
        let mut objects = Vec::new();
        for value in serde_json::Deserializer::from_str(&text).into_iter::<Value>() {
            match value? {
                list if list["items"].is_array() => {
                    objects.extend(entries(&list["items"]).cloned())
                }
                object => objects.push(object),
            }
        }
        Ok(objects)
    }

    pub fn get(&self, arguments: &[&str]) -> Result<Vec<Value>> {
        self.objects(&[&["get", "--ignore-not-found"], arguments].concat())
    }

    /// The node's objects of these kinds.
    pub fn own(&self, kinds: &str) -> Result<Vec<Value>> {
        self.get(&[kinds, "--selector", &self.selector])
    }

    /// `None` if this account may not look. A kind that the cluster does not know has no objects.
    pub fn look(&self, arguments: &[&str]) -> Result<Option<Vec<Value>>> {
        match self.get(arguments) {
            Err(error) if error.to_string().contains("(Forbidden)") => Ok(None),
            Err(error) if error.to_string().contains("doesn't have a resource type") => {
                Ok(Some(Vec::new()))
            }
            found => found.map(Some),
        }
    }
}

impl std::fmt::Display for Cluster {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let context = self.context.as_deref().unwrap_or("(none)");
        write!(
            f,
            "the namespace `{}` of the context `{context}`",
            self.namespace
        )
    }
}
