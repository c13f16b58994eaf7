//! A store in a temporary directory, given to the program as Nix gives it to a builder.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Layout, noise};
use crate::support::common::{self, Run};

pub struct FakeStore {
    pub directory: TempDir,
    /// The structured attributes of the derivation.
    pub attributes: Value,
    added: usize,
}

impl FakeStore {
    pub fn new() -> Self {
        Self {
            directory: tempfile::tempdir().unwrap(),
            attributes: json!({
                "closure": [],
                "shared": [],
                "settings": {},
                "architecture": "x86_64-linux",
                "compression": "zstd",
                "absent": [],
            }),
            added: 0,
        }
    }

    pub fn closure(&mut self) -> &mut Vec<Value> {
        self.attributes["closure"].as_array_mut().unwrap()
    }

    /// Adds a path to the closure. The caller creates it.
    pub fn register(&mut self, name: &str, size: u64) -> PathBuf {
        self.added += 1;
        let store = self.directory.path().join("nix/store");
        fs::create_dir_all(&store).unwrap();
        let path = store.join(format!("{:032}-{name}", self.added));
        let hash = format!("sha256:{:064}", self.added);
        let info = json!({ "path": path, "narHash": hash, "narSize": size, "references": [] });
        self.closure().push(info);
        path
    }

    pub fn add_file(&mut self, name: &str, size: usize) -> PathBuf {
        let path = self.register(name, size as u64);
        fs::write(&path, noise(name, size)).unwrap();
        path
    }

    /// Adds a file of zeros that takes no room.
    pub fn add_sparse_file(&mut self, name: &str, size: u64) {
        let file = fs::File::create(self.register(name, size)).unwrap();
        file.set_len(size).unwrap();
    }

    pub fn layout(&self, output: &str) -> Layout {
        Layout(self.directory.path().join(output))
    }

    /// Writes the attributes of a build into `output`, and returns their file.
    pub fn attributes_for(&self, output: &str) -> PathBuf {
        let mut attributes = self.attributes.clone();
        attributes["outputs"] = json!({ "out": self.layout(output).0 });
        let file = tempfile::NamedTempFile::new_in(&self.directory).unwrap();
        fs::write(&file, attributes.to_string()).unwrap();
        file.keep().unwrap().1
    }

    pub fn command(&self, output: &str) -> Command {
        let mut command = common::command();
        command.env("NIX_ATTRS_JSON_FILE", self.attributes_for(output));
        command.args(["image", "--derivation"]);
        command
    }

    #[track_caller]
    pub fn build(&self, output: &str) -> Layout {
        Run::of(&mut self.command(output)).exits(0);
        self.layout(output)
    }

    #[track_caller]
    pub fn assert_refuses(&self, output: &str, cause: &str) {
        let stderr = Run::of(&mut self.command(output)).exits(2).stderr;
        assert!(stderr.contains(cause), "{stderr}");
    }
}
