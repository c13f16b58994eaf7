//! `Condition…=` and `Assert…=`.

use std::path::{Path, PathBuf};

use super::{KEPT, Reading, Setting};
use crate::specifiers::architecture;
use crate::value::{absolute_path, boolean};

#[derive(Clone, Debug)]
pub struct Condition {
    /// The setting as it was written, for messages.
    pub text: String,
    /// An assertion fails the start, where a condition skips it.
    pub is_assertion: bool,
    /// The prefix `|`: one of the conditions that have it must hold.
    pub is_alternative: bool,
    /// The prefix `!`.
    pub is_negated: bool,
    pub test: Test,
}

#[derive(Clone, Debug)]
pub enum Test {
    PathExists(PathBuf),
    PathExistsGlob(PathBuf),
    PathIsDirectory(PathBuf),
    PathIsSymbolicLink(PathBuf),
    PathIsMountPoint(PathBuf),
    PathIsReadWrite(PathBuf),
    DirectoryNotEmpty(PathBuf),
    FileNotEmpty(PathBuf),
    FileIsExecutable(PathBuf),
    /// `NAME` or `NAME=value`, among the variables of the manager.
    Environment(String),
    /// The answer is the same in every container.
    Known(bool),
}

impl Test {
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::PathExists(path)
            | Self::PathExistsGlob(path)
            | Self::PathIsDirectory(path)
            | Self::PathIsSymbolicLink(path)
            | Self::PathIsMountPoint(path)
            | Self::PathIsReadWrite(path)
            | Self::DirectoryNotEmpty(path)
            | Self::FileNotEmpty(path)
            | Self::FileIsExecutable(path) => Some(path),
            Self::Environment(_) | Self::Known(_) => None,
        }
    }
}

impl Condition {
    pub(super) fn read(conditions: &mut Vec<Self>, setting: Setting) -> Reading {
        let Setting { key, value, .. } = setting;
        let is_assertion = key.starts_with("Assert");
        if value.is_empty() {
            conditions.retain(|condition| condition.is_assertion != is_assertion);
            return KEPT;
        }
        let text = setting.text()?;
        let after_bar = text.trim_start_matches('|').trim_start();
        let argument = after_bar.trim_start_matches('!').trim_start();
        let path = || absolute_path(argument);
        let test = match key
            .trim_start_matches("Condition")
            .trim_start_matches("Assert")
        {
            "PathExists" => Test::PathExists(path()?),
            "PathExistsGlob" => Test::PathExistsGlob(path()?),
            "PathIsDirectory" => Test::PathIsDirectory(path()?),
            "PathIsSymbolicLink" => Test::PathIsSymbolicLink(path()?),
            "PathIsMountPoint" => Test::PathIsMountPoint(path()?),
            "PathIsReadWrite" => Test::PathIsReadWrite(path()?),
            "DirectoryNotEmpty" => Test::DirectoryNotEmpty(path()?),
            "FileNotEmpty" => Test::FileNotEmpty(path()?),
            "FileIsExecutable" => Test::FileIsExecutable(path()?),
            "Environment" => Test::Environment(argument.into()),
            "Virtualization" => Test::Known(boolean(argument).unwrap_or(argument == "container")),
            "ACPower" => Test::Known(boolean(argument)?),
            "FirstBoot" => Test::Known(!boolean(argument)?),
            "Architecture" => Test::Known([architecture(), "native"].contains(&argument)),
            "User" | "Group" => Test::Known(["root", "0", "@system"].contains(&argument)),
            "Host" if !argument.contains(['*', '?', '[']) => {
                Test::Known(argument.eq_ignore_ascii_case(setting.host.name))
            }
            _ => return Err("it asks about the machine, which a container does not see".into()),
        };
        conditions.push(Self {
            text: format!("{key}={text}"),
            is_assertion,
            is_alternative: text.starts_with('|'),
            is_negated: after_bar.starts_with('!'),
            test,
        });
        KEPT
    }
}
