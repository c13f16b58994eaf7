//! `BindPaths=` and `BindReadOnlyPaths=`, which show a path to one service at another place.

use std::path::PathBuf;

use super::{PathAccess, Reading, Service, Setting, Treatment};
use crate::value::absolute_path;

/// A sandbox with an empty root gets these back from elsewhere. A container has its own.
const STANDARD: [&str; 3] = ["/etc/ssl/certs", "/etc/resolv.conf", "/bin/sh"];

#[derive(Clone, Debug, PartialEq)]
pub struct Bind {
    pub source: PathBuf,
    pub target: PathBuf,
    pub is_read_only: bool,
}

impl Bind {
    pub fn setting(&self) -> &'static str {
        match self.is_read_only {
            true => "BindReadOnlyPaths",
            false => "BindPaths",
        }
    }
}

impl Service {
    pub(super) fn read_binds(&mut self, setting: Setting) -> Reading {
        self.binds_store |= setting.value.contains("/nix/store");
        let mut binds = Vec::new();
        for word in setting.words()? {
            let mut parts = word.trim_start_matches('-').split(':');
            let source = parts.next().unwrap_or_default();
            let target = parts.next().unwrap_or(source);
            let access = match setting.key {
                "BindPaths" => PathAccess::Write,
                _ => PathAccess::Read,
            };
            self.paths.mounted.push((target.into(), access));
            // A path that is bound to itself only opens a sandbox.
            let is_same = source.trim_end_matches('/') == target.trim_end_matches('/');
            if !is_same && !STANDARD.iter().any(|it| target.starts_with(it)) {
                binds.push(Bind {
                    source: absolute_path(source)?.components().collect(),
                    target: absolute_path(target)?.components().collect(),
                    is_read_only: setting.key == "BindReadOnlyPaths",
                });
            }
        }
        setting.extend(&mut self.binds, || Ok(binds))?;
        Ok(Some(match self.binds.is_empty() {
            true => Treatment::Sandbox,
            false => Treatment::Kept,
        }))
    }
}
