//! The text of a node's modules: what is literal in it, and where things stand.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use crate::finding::{Finding, Site, Span};
use crate::node::{Method, Node};

/// The parsed modules of a node.
pub struct Sources {}

impl Sources {
    /// Parses `entry` and what it imports by relative path.
    pub fn load(_entry: &Path) -> Result<Self> {
        Ok(Self {})
    }

    /// No modules yet.
    pub fn empty() -> Self {
        Self {}
    }

    /// Also parses modules that evaluation named. A file that cannot be read is left out.
    pub fn include(&mut self, _files: &[PathBuf]) {}

    /// The node, as far as the text tells.
    pub fn node(&self, _method: Method) -> Result<Node> {
        bail!("not written yet")
    }

    /// The lists that read `config.systemd.services`.
    pub fn lists_that_read_units(&self) -> Vec<Finding> {
        Vec::new()
    }

    /// Where `site` stands. It parses the files of a unit's definition on demand.
    pub fn locate(&mut self, _node: &Node, _site: &Site) -> Option<Span> {
        None
    }

    /// The text that the spans of `file` index.
    pub fn text(&self, _file: &Path) -> Option<&str> {
        None
    }
}
