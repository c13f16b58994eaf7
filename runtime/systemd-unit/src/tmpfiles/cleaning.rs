//! What a line of `tmpfiles.d(5)` says about the removal of old files.

use std::path::PathBuf;
use std::time::Duration;

use super::{expand, normal};
use crate::Host;
use crate::syntax::{raw_words, unquote};
use crate::value::{absolute_path, time_span};

/// The times that count unless an age names others.
const OF_FILES: &str = "abcm";
const OF_DIRECTORIES: &str = "ABM";

#[derive(Clone, Debug, PartialEq)]
pub struct Cleaning {
    /// It can be a pattern.
    pub path: PathBuf,
    pub age: Option<Age>,
    /// What the line keeps from the cleaning of a directory above its path.
    pub spares: Spares,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spares {
    /// `X`.
    Itself,
    /// `x`, and any line that gives the path rules of its own.
    Tree,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Age {
    pub span: Duration,
    /// The prefix `~`: what lies directly in the directory stays.
    pub keeps_first_level: bool,
    /// The times that count: of access, birth, change and modification. Capitals are for directories.
    pub times: String,
}

impl Cleaning {
    /// `None` is a line that names no path.
    pub fn parse(line: &str, host: Host) -> Option<Self> {
        let words: Vec<_> = raw_words(line.trim()).0.into_iter().map(unquote).collect();
        let letter = words.first()?.chars().next().filter(|it| *it != '#')?;
        let path = absolute_path(&expand(host, &seen_from_inside(words.get(1)?)).ok()?).ok()?;
        let age = words.get(5).filter(|_| "dDevqQCX".contains(letter));
        let age = age.and_then(|it| Age::parse(it));
        Some(Self {
            path: normal(&path).ok()?,
            spares: match (letter, &age) {
                ('X', None) => Spares::Itself,
                _ => Spares::Tree,
            },
            age,
        })
    }
}

/// A rule may name a file of a unit's private `/tmp` by the path that it has on a machine, such as
/// `/tmp/systemd-private-%b-web.service-*/tmp/uploads`. A container cleans from the inside.
fn seen_from_inside(path: &str) -> String {
    let inside = path
        .split_once("/systemd-private-")
        .and_then(|(top, rest)| {
            let (_, below) = rest.split_once("/tmp/")?;
            Some(format!("{top}/{below}"))
        });
    inside.unwrap_or(path.into())
}

impl Age {
    /// What a directory of the type `X` takes over from the rule above it.
    pub fn inherited(&self) -> Self {
        Self {
            span: self.span,
            keeps_first_level: false,
            times: format!("{OF_FILES}{OF_DIRECTORIES}"),
        }
    }

    fn parse(text: &str) -> Option<Self> {
        let rest = text.trim_start_matches('~');
        let (times, span) = rest.split_once(':').unwrap_or(("", rest));
        // A list that names only files, or only directories, leaves the default to the other kind.
        let or_default = |is_of_kind: fn(char) -> bool, default: &str| {
            let named: String = times.chars().filter(|it| is_of_kind(*it)).collect();
            if named.is_empty() {
                default.into()
            } else {
                named
            }
        };
        Some(Self {
            span: time_span(span).ok()?,
            keeps_first_level: text.starts_with('~'),
            times: or_default(char::is_lowercase, OF_FILES)
                + &or_default(char::is_uppercase, OF_DIRECTORIES),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_for_a_private_tmp_names_the_path_that_the_unit_sees() {
        let line = "X /var/tmp/systemd-private-%b-web.service-*/tmp/body_*";
        let rule = Cleaning::parse(line, Host { name: "node" }).unwrap();
        assert_eq!(rule.path.to_str(), Some("/var/tmp/body_*"));
        assert_eq!((rule.spares, rule.age), (Spares::Itself, None));
    }
}
