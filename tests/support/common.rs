//! What the integration tests share.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

pub fn in_repo(path: &str) -> PathBuf {
    Path::new(ROOT).join(path)
}

/// The outcome of a finished program.
pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let Output {
            status,
            stdout,
            stderr,
        } = command
            .output()
            .unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        Self {
            status: status.code().expect("the program was killed by a signal"),
            stdout: String::from_utf8_lossy(&stdout).into(),
            stderr: String::from_utf8_lossy(&stderr).into(),
        }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|_| panic!("not JSON: {}{}", self.stdout, self.stderr))
    }
}

/// The command under test, to be run in the root of the repository.
pub fn command() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_pod-roles"));
    command.current_dir(ROOT);
    command
}

pub fn pod_roles<S: AsRef<OsStr>>(args: impl IntoIterator<Item = S>) -> Run {
    Run::of(command().args(args))
}

/// Evaluates a Nix expression in full. Relative paths start at the root of the repository.
pub fn nix_eval(expression: &str) -> Run {
    let flags = [
        "--eval",
        "--strict",
        "--json",
        "--read-write-mode",
        "--expr",
    ];
    let mut command = Command::new("nix-instantiate");
    Run::of(command.current_dir(ROOT).args(flags).arg(expression))
}

/// A temporary directory with these files. Its name has characters that break careless quoting.
pub fn directory_with(files: &[(&str, &str)]) -> tempfile::TempDir {
    let directory = tempfile::TempDir::with_prefix("мой $(node) ${x} \"'").unwrap();
    for (name, text) in files {
        let path = directory.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    directory
}

/// Runs the command under test in `directory`. `args` are split at spaces.
pub fn pod_roles_in(directory: &tempfile::TempDir, args: &str) -> Run {
    Run::of(command().current_dir(directory).args(args.split(' ')))
}

pub fn example(name: &str) -> String {
    std::fs::read_to_string(in_repo(&format!("examples/{name}/node.nix"))).unwrap()
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}
