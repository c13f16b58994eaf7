//! A unit's settings as they are written. They include those that no container can keep, and so
//! tell what the unit does under systemd.

use std::collections::BTreeMap;

use super::Unit;
use crate::Name;
use crate::syntax::{Assignment, words};
use crate::value::boolean;

const COMMANDS: [&str; 7] = [
    "ExecCondition",
    "ExecStartPre",
    "ExecStart",
    "ExecStartPost",
    "ExecReload",
    "ExecStop",
    "ExecStopPost",
];

/// The values of each key of `[Unit]`, and of the section of the unit's kind.
#[derive(Clone, Debug, Default)]
pub(super) struct Written(BTreeMap<String, Vec<String>>);

impl Written {
    /// An empty value resets a list, but never a dependency.
    pub(super) fn add(
        &mut self,
        kind: &str,
        Assignment {
            section,
            key,
            value,
        }: &Assignment,
    ) {
        let resets = ["Condition", "Assert", "Listen"];
        let family = resets.into_iter().find(|family| key.starts_with(family));
        let is_own = section.eq_ignore_ascii_case(kind);
        if !is_own && section != "Unit" {
            return;
        }
        if !value.is_empty() {
            self.0.entry(key.clone()).or_default().push(value.clone());
        } else if is_own || family.is_some() {
            self.0
                .retain(|old, _| family.map_or(old != key, |all| !old.starts_with(all)));
        }
    }

    fn get(&self, key: &str) -> impl Iterator<Item = &String> {
        self.0.get(key).into_iter().flatten()
    }
}

impl Unit {
    /// The values of a key, with the specifiers replaced that do not depend on the machine.
    pub fn values(&self, key: &str) -> Vec<String> {
        let name = Name::new(&self.name);
        self.written.get(key).map(|it| name.expand(it)).collect()
    }

    /// The value of a key that holds one.
    pub fn value(&self, key: &str) -> Option<String> {
        self.values(key).pop()
    }

    /// Whether a key that holds a boolean is set and true.
    pub fn is_on(&self, key: &str) -> bool {
        self.value(key).is_some_and(|it| boolean(&it) == Ok(true))
    }

    /// The words of each value of a key.
    fn lines(&self, key: &str) -> impl Iterator<Item = Vec<String>> {
        let expand = |word: &String| Name::new(&self.name).expand(word);
        let values = self.written.get(key);
        values.map(move |value| words(value).iter().map(expand).collect())
    }

    /// The elements of a key that holds a list, such as `StateDirectory`.
    pub fn list(&self, key: &str) -> Vec<String> {
        self.lines(key).flatten().collect()
    }

    pub fn environment(&self) -> BTreeMap<String, String> {
        let words = self.list("Environment");
        let pairs = words.iter().filter_map(|word| word.split_once('='));
        pairs
            .map(|(name, value)| (name.into(), value.into()))
            .collect()
    }

    /// Each command line as its words, without prefixes such as `-` and `+`.
    pub fn commands(&self) -> Vec<Vec<String>> {
        let mut commands: Vec<_> = COMMANDS.iter().flat_map(|key| self.lines(key)).collect();
        for program in commands.iter_mut().filter_map(|words| words.first_mut()) {
            *program = program
                .trim_start_matches(['-', '+', '!', '@', ':', '|'])
                .to_owned();
        }
        commands
    }

    /// Whether systemd accepts this as a service of its own.
    pub fn has_command(&self) -> bool {
        let keys = ["ExecStart", "ExecStop", "SuccessAction"];
        keys.iter()
            .any(|key| self.written.get(key).next().is_some())
    }
}
