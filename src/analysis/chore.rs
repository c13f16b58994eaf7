//! Recognises work that must happen once, however many pods there are.

use std::fmt;

use super::Member;
use super::programs::PROGRAMS;
use crate::node::units::Units;

/// Why a unit should run in one pod only.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Chore<'a> {
    /// The reason that `facts.<unit>.runsOnce` gives.
    Stated(&'a str),
    Certificate,
    Timer,
    Migration,
    Scheduler,
}

impl fmt::Display for Chore<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Stated(reason) => reason,
            Self::Certificate => "it orders a certificate",
            Self::Timer => "a timer starts it",
            Self::Migration => "it migrates a database",
            Self::Scheduler => "it schedules jobs",
        })
    }
}

pub fn once_only<'a>(units: &Units, member: &Member<'a>) -> Option<Chore<'a>> {
    if let Some(reason) = member.facts.why_once() {
        return Some(Chore::Stated(reason));
    }
    if member.facts.overrules_evidence() {
        return None;
    }
    let unit = member.unit;
    let is_message = |words: &[String]| words.first().is_some_and(|program| program == "echo");
    let commands = member
        .footprint
        .commands
        .iter()
        .filter(|words| !is_message(words));
    // A program counts by its name, without its directory.
    let words: Vec<_> = commands
        .flatten()
        .filter_map(|word| word.rsplit('/').next())
        .collect();
    let is_client = |word: &&str| PROGRAMS.certificate_clients.contains(word);
    let is_order = |prefix: &&str| unit.name.starts_with(prefix);
    if PROGRAMS.certificate_units.iter().any(is_order) || words.iter().any(is_client) {
        Some(Chore::Certificate)
    } else if units
        .triggers_of(unit)
        .any(|trigger| trigger.kind() == "timer")
    {
        Some(Chore::Timer)
    } else if words.iter().any(|word| migrates(word))
        || (unit.is_oneshot() && migrates(&unit.name))
        || updates_database(member.name)
    {
        Some(Chore::Migration)
    } else if !unit.is_oneshot() && schedules(member.name, &words) {
        Some(Chore::Scheduler)
    } else {
        None
    }
}

/// `migrate`, `db:migrate` and `run-migrations`, but not `--skip-migrations` or `MIGRATE=false`.
fn migrates(word: &str) -> bool {
    let parts: Vec<_> = word.split(['-', '_', ':', '.', '@']).collect();
    let has = |known: &[&str]| parts.iter().any(|part| known.contains(part));
    let is_phrase = word.contains([' ', '=']);
    ((has(&["migrate", "migration", "migrations"]) || has(&PROGRAMS.migrators))
        && !has(&["no", "skip", "disable"])
        && !is_phrase)
        || ["db:prepare", "db:schema:load", "db:setup"].contains(&word)
}

/// As in `app-update-db` and `app-schema-upgrade`.
fn updates_database(name: &str) -> bool {
    let has = |known: &[&str]| {
        name.split(['-', '_', '@'])
            .any(|part| known.contains(&part))
    };
    has(&["db", "database", "schema"]) && has(&["update", "upgrade"])
}

/// By its name, or by a command such as `celery beat`.
fn schedules(name: &str, words: &[&str]) -> bool {
    let mut parts = name.split(['-', '_', '@']);
    parts.any(|part| ["scheduler", "beat", "cron", "crond"].contains(&part))
        || words
            .iter()
            .any(|word| ["beat", "scheduler"].contains(word) || word.starts_with("--beat"))
}
