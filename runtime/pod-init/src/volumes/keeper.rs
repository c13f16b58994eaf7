//! Writes a pod's secret files, keeps them current, and restarts the units that ask for that.

use std::collections::BTreeSet;
use std::fs::{self, DirBuilder, File};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use pod_spec::names::TURN;
use pod_spec::native::{Layout, Ownership, PathRules, SecretCopy};
use pod_spec::{Document, Files, NativePod};
use rustix::process::{getegid, geteuid};
use tempfile::NamedTempFile;

use super::content::Contents;
use super::tree::{self, At};
use super::{maker, start, wait_for};
use crate::drain::Drain;
use crate::log::{Status, say};
use crate::turn::{Step, Turn};

const INTERVAL: Duration = Duration::from_secs(1);
const RETRY: Duration = Duration::from_secs(10);
/// The least time for the cluster's proxies to stop sending connections to a pod that is not ready.
const DRAIN: Duration = Duration::from_secs(5);

pub struct Keeper {
    /// Each file, with the value that it was last given.
    copies: Vec<(SecretCopy, Option<Vec<u8>>)>,
    contents: Contents,
    /// Whether it also makes the link at a secret's path, which a path rule does in a native pod.
    pub makes_links: bool,
    /// It is run under the name `systemctl`.
    systemctl: PathBuf,
    turn: Option<Turn>,
    has_ports: bool,
}

fn own_ids() -> (u32, u32) {
    (geteuid().as_raw(), getegid().as_raw())
}

pub fn turn() -> Turn {
    let directory = TURN.into();
    Turn { directory }
}

pub fn of_native(document: &Document, pod: &NativePod) -> Result<Keeper> {
    let path_rules = PathRules::of(pod, &Layout::of(pod));
    start::wait_for_path_rules(pod, &path_rules)?;
    let copies = path_rules
        .secrets
        .into_iter()
        .filter(|it| it.keeper == own_ids());
    Ok(Keeper::new(
        document,
        &pod.files,
        copies.collect(),
        std::env::current_exe()?,
    ))
}

/// The readiness probe of a native pod's keeper with this user and group.
pub fn ready(document: &Document, ids: (u32, u32)) -> Result<()> {
    ensure!(
        start::secrets_mark(ids).exists(),
        "the secret files are not written yet"
    );
    turn().probe(|| match turn().step() {
        Some(Step::Restarted) => crate::ports::ensure_bound(&document.ports),
        _ => Ok(()),
    })
}

impl Keeper {
    pub fn new(
        document: &Document,
        files: &Files,
        copies: Vec<SecretCopy>,
        systemctl: PathBuf,
    ) -> Self {
        let with_value = |copy: SecretCopy| {
            let value = fs::read(&copy.file).ok();
            (copy, value)
        };
        Self {
            copies: copies.into_iter().map(with_value).collect(),
            contents: Contents::default(),
            makes_links: false,
            systemctl,
            turn: pod_spec::takes_turns(&document.pod, files).then(turn),
            has_ports: !document.ports.is_empty(),
        }
    }

    pub fn run(mut self) -> Result<()> {
        // The units that still have an old value. The file outlasts this container.
        let (mark, mut status) = (start::secrets_mark(own_ids()), Status::default());
        let noted = fs::read_to_string(&mark).unwrap_or_default();
        let mut stale: BTreeSet<String> = noted.lines().map(String::from).collect();
        let note = |stale: &BTreeSet<String>| {
            let lines: String = stale.iter().map(|unit| format!("{unit}\n")).collect();
            crate::files::replace(&mark, lines.as_bytes(), 0o644)
        };
        // Only a unit that runs needs the new value. But one that failed on it must try again.
        let mut verb = "try-restart";
        loop {
            let outcome = self.refresh(&mut stale);
            if outcome.is_ok() || mark.exists() {
                note(&stale)?;
            }
            status.set(
                outcome
                    .err()
                    .map_or(String::new(), |error| format!("{error:#}")),
            );
            if !stale.is_empty() {
                if let Err(error) = self.restart(verb, &stale) {
                    say(format_args!("{error:#}; trying again in {RETRY:?}"));
                    verb = "restart";
                    sleep(RETRY);
                    continue;
                }
                (verb, stale) = ("try-restart", BTreeSet::new());
                note(&stale)?;
            }
            sleep(if mark.exists() {
                INTERVAL
            } else {
                INTERVAL / 4
            });
        }
    }

    /// Writes each file that is missing or old. One that fails does not hold up the others.
    pub fn refresh(&mut self, stale: &mut BTreeSet<String>) -> Result<()> {
        let mut outcome = Ok(());
        for (copy, last) in &mut self.copies {
            let mut refresh = || {
                let value = self.contents.of(&copy.secret.content)?;
                let is_new = last.as_ref().is_some_and(|last| *last != value);
                let is_right =
                    |it: fs::Metadata| it.is_file() && (it.uid(), it.gid()) == (copy.uid, copy.gid);
                if is_new || last.is_none() || !tree::look(&copy.file)?.is_some_and(is_right) {
                    write(copy, &value)?;
                }
                if self.makes_links && copy.file != copy.secret.path {
                    make_parent(&copy.secret.path)?;
                    maker::link(&copy.secret.path, &copy.file, true, true)?;
                }
                if is_new {
                    say(format_args!(
                        "{} has a new value",
                        copy.secret.path.display()
                    ));
                    stale.extend(copy.secret.restart_units.iter().cloned());
                }
                *last = Some(value);
                anyhow::Ok(())
            };
            outcome =
                outcome.and(refresh().with_context(|| copy.secret.path.display().to_string()));
        }
        outcome
    }

    /// A replica whose units fail keeps its turn, so a bad value does not reach the others at once.
    fn restart(&self, verb: &str, units: &BTreeSet<String>) -> Result<()> {
        let _guard = self
            .turn
            .as_ref()
            .map(|turn| self.wait_for_turn(turn))
            .transpose()?;
        let names: Vec<_> = units.iter().map(String::as_str).collect();
        say(format_args!("restarting {}", names.join(", ")));
        let mut command = Command::new(&self.systemctl);
        let status = command
            .arg0("systemctl")
            .args([verb, "--"])
            .args(units)
            .status()?;
        ensure!(status.success(), "the restart has failed");
        if let Some(turn) = &self.turn {
            turn.advance(Step::Granted, Step::Restarted);
            turn.advance(Step::Withdrawn, Step::Restarted);
        }
        Ok(())
    }

    /// The result keeps the pod's other keepers from using the same turn.
    fn wait_for_turn(&self, turn: &Turn) -> Result<File> {
        let guard = File::open(&turn.directory).at(&turn.directory)?;
        guard.lock()?;
        if matches!(turn.step(), None | Some(Step::Restarted)) {
            turn.ask().context("cannot ask for the turn to restart")?;
        }
        let is_granted = || Ok((turn.step() != Some(Step::Wanted)).then_some(()));
        wait_for("this pod's turn to restart", is_granted)?;
        if self.has_ports {
            let mut drain = Drain::new(DRAIN);
            while !drain.is_over(turn) {
                sleep(crate::init::TICK);
            }
        }
        Ok(guard)
    }
}

fn make_parent(path: &Path) -> Result<&Path> {
    let parent = path.parent().unwrap_or(path);
    DirBuilder::new()
        .mode(0o755)
        .recursive(true)
        .create(parent)
        .at(parent)?;
    Ok(parent)
}

/// No reader sees a part of the value, and no other user sees any of it.
fn write(copy: &SecretCopy, value: &[u8]) -> Result<()> {
    let parent = make_parent(&copy.file)?;
    let mut file = NamedTempFile::new_in(parent).at(parent)?;
    file.write_all(value).at(parent)?;
    let access = Ownership::new(copy.uid, copy.gid, copy.mode);
    tree::set_access(file.path(), &file.as_file().metadata()?, access)?;
    file.persist(&copy.file).at(&copy.file).map(drop)
}
