mod edits;
mod input;
mod positions;
mod reads;
mod values;

use std::fs;

use anyhow::Result;
use tempfile::TempDir;

use super::{ModuleFiles, TextNode};
use crate::node::Method;

/// Files in a directory whose name has a space and another script. The first is the node.
struct Tree(TempDir, String);

impl Tree {
    fn of(files: &[(&str, &str)]) -> Self {
        let directory = TempDir::with_prefix("узел a ").unwrap();
        for (name, text) in files {
            let path = directory.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        Self(directory, files[0].0.into())
    }

    fn module(body: &str) -> Self {
        Self::of(&[("node.nix", &module(body))])
    }

    fn load(&self) -> Result<ModuleFiles> {
        ModuleFiles::load(&self.0.path().join(&self.1))
    }

    fn node(&self) -> TextNode {
        self.load().unwrap().node(Method::K8s).unwrap()
    }

    /// The message with which the node is refused, without the directory.
    fn error(&self) -> String {
        let node = self.load().and_then(|sources| sources.node(Method::K8s));
        let directory = format!("{}/", self.0.path().display());
        format!("{:#}", node.err().unwrap()).replace(&directory, "")
    }
}

/// A module whose `body` starts on the second line.
fn module(body: &str) -> String {
    format!("{{ config, lib, pkgs, ... }}@args:\n{body}\n")
}
