//! A failed run of Nix, cut down to its cause and its place.

use std::fmt;
use std::path::PathBuf;
use std::process::ExitStatus;

/// The oldest Nix that evaluates nixpkgs.
const OLDEST_NIX: (u32, u32) = (2, 18);
const CAUSE_LINES: usize = 12;

#[derive(Debug)]
pub struct Failure {
    /// All that Nix wrote, from the outermost frame to the cause.
    pub trace: String,
}

impl Failure {
    pub(super) fn new(stderr: &str, status: ExitStatus) -> Self {
        let trace = match too_old() {
            Some(message) => message,
            None if stderr.contains("error:") => stderr.to_owned(),
            None => format!("error: Nix ended with {status}\n{stderr}"),
        };
        Self { trace }
    }

    /// The places that the trace names outside nixpkgs and this project, outermost first.
    fn positions(&self) -> impl Iterator<Item = &str> {
        let places = self.trace.lines().filter_map(|line| {
            let position = line.trim().strip_prefix("at ");
            let definitions = || line.split_once("definitions from `").map(|(_, file)| file);
            Some(position.or_else(definitions)?.trim_end_matches([':', '\'']))
        });
        let nixpkgs = places
            .clone()
            .find_map(|place| place.split_once("/lib/modules.nix"));
        let nixpkgs = nixpkgs.map(|(root, _)| format!("{root}/"));
        places.filter(move |place| {
            place.starts_with('/') && nixpkgs.as_ref().is_none_or(|root| !place.starts_with(root))
        })
    }

    /// The user's files that Nix was reading.
    pub fn files(&self) -> Vec<PathBuf> {
        let file = |place: &str| {
            place
                .trim_end_matches(|c: char| c == ':' || c.is_ascii_digit())
                .into()
        };
        self.positions().map(file).collect()
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<_> = self.trace.lines().collect();
        let start = lines
            .iter()
            .rposition(|line| line.trim_start().starts_with("error:"));
        let cause: Vec<_> = (lines[start.unwrap_or(0)..].iter())
            .map(|line| line.strip_prefix("       ").unwrap_or(line))
            .filter(|line| !line.trim().is_empty())
            .take(CAUSE_LINES)
            .collect();
        let cause = cause.join("\n  ");
        f.write_str(cause.trim_start().trim_start_matches("error:").trim_start())?;
        match self.positions().last() {
            Some(place) if !cause.contains(place) => write!(f, "\n  reached from {place}"),
            _ => Ok(()),
        }
    }
}

impl std::error::Error for Failure {}

/// The message for a Nix that is too old, whose own errors would mislead.
fn too_old() -> Option<String> {
    let banner = duct::cmd!("nix", "--version").stderr_null().read().ok()?;
    let version = banner.lines().next()?.rsplit(' ').next()?;
    let mut numbers = version
        .split(|c: char| !c.is_ascii_digit())
        .map(str::parse::<u32>);
    let found = (numbers.next()?.ok()?, numbers.next()?.ok()?);
    let (major, minor) = OLDEST_NIX;
    (found < OLDEST_NIX).then(|| {
        format!(
            "error: Nix {version} is too old; install {major}.{minor} or later, or pass `--no-eval`"
        )
    })
}
