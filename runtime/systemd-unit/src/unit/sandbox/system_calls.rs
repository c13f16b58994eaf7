//! `SystemCallFilter=` and `SystemCallErrorNumber=`.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// Each line is the name of a group, followed by its members.
const GROUPS: &str = include_str!("system-calls.txt");

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct SystemCallFilter {
    lines: Vec<String>,
    pub(super) error: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict<'a> {
    Allow,
    Kill,
    /// Another process answers in the place of the kernel. No setting gives this one.
    Ask,
    /// The name or the number of the error.
    Fail(&'a str),
}

/// The calls that a word stands for. One that systemd does not know stands for none.
pub fn system_calls_of(word: &str) -> BTreeSet<&'static str> {
    let group = if word.starts_with('@') {
        word
    } else {
        "@known"
    };
    let mut lines = GROUPS.lines().map(|line| line.split(' '));
    let members = lines.find_map(|mut it| (it.next() == Some(group)).then_some(it));
    let mut calls = BTreeSet::new();
    for member in members.into_iter().flatten() {
        match member.starts_with('@') {
            true => calls.extend(system_calls_of(member)),
            false => drop(calls.insert(member)),
        }
    }
    calls.retain(|it| word == group || *it == word);
    calls
}

impl SystemCallFilter {
    pub(super) fn assign(&mut self, line: &str) {
        match line {
            "" => self.lines.clear(),
            _ => self.lines.push(line.into()),
        }
    }

    /// The verdict on each call that the filter names, and the one on every other call.
    pub fn verdicts(&self) -> (BTreeMap<&'static str, Verdict<'_>>, Verdict<'_>) {
        let refusal = |error| match error {
            "" | "kill" => Verdict::Kill,
            error => Verdict::Fail(error),
        };
        let (mut verdicts, mut others) = (BTreeMap::new(), Verdict::Allow);
        let mut give = |word, verdict| {
            verdicts.extend(system_calls_of(word).into_iter().map(|it| (it, verdict)));
        };
        let is_allow_list = self.lines.first().is_some_and(|it| !it.starts_with('~'));
        if is_allow_list {
            // A C library tries a call that is newer than systemd, and then takes an older one.
            others = Verdict::Fail("ENOSYS");
            give("@known", refusal(&self.error));
            give("@default", Verdict::Allow);
        }
        for line in &self.lines {
            for word in line.trim_start_matches('~').split_whitespace() {
                match (line.starts_with('~'), word.split_once(':')) {
                    (true, Some((name, error))) => give(name, refusal(error)),
                    (true, None) => give(word, refusal(&self.error)),
                    (false, _) => give(word, Verdict::Allow),
                }
            }
        }
        if is_allow_list {
            // systemd needs this one itself, between the filter and the program.
            give("write", Verdict::Allow);
        }
        verdicts.retain(|_, verdict| *verdict != others);
        (verdicts, others)
    }
}
