//! The section `[Path]`, as `systemd.path(5)` has it.

use std::path::PathBuf;

use super::{Concern, KEPT, Reading, Setting, Treatment};
use crate::value::{absolute_path, boolean, mode};

#[derive(Clone, Debug, Default)]
pub struct PathWatch {
    pub paths: Vec<(PathChange, PathBuf)>,
    pub make_directory: bool,
    pub directory_mode: Option<u32>,
    pub(super) unit: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PathChange {
    Exists,
    ExistsGlob,
    DirectoryNotEmpty,
    /// A file was closed after writing.
    Changed,
    /// A file was written to.
    Modified,
}

impl PathWatch {
    pub(super) fn read(&mut self, setting: Setting) -> Reading {
        let mut watch = |change| {
            setting.extend(&mut self.paths, || {
                Ok([(change, absolute_path(&setting.text()?)?)])
            })
        };
        match setting.key {
            "PathExists" => watch(PathChange::Exists)?,
            "PathExistsGlob" => watch(PathChange::ExistsGlob)?,
            "DirectoryNotEmpty" => watch(PathChange::DirectoryNotEmpty)?,
            "PathChanged" => watch(PathChange::Changed)?,
            "PathModified" => watch(PathChange::Modified)?,
            "MakeDirectory" => self.make_directory = boolean(setting.value)?,
            "DirectoryMode" => self.directory_mode = Some(mode(setting.value)?),
            // systemd ignores each `Unit=` after the first.
            "Unit" => self.unit = self.unit.take().or(setting.optional_text()?),
            "TriggerLimitIntervalSec" | "TriggerLimitBurst" => {
                return Ok(Some(Treatment::Left(Concern::Resources)));
            }
            _ => return Ok(None),
        }
        KEPT
    }
}
