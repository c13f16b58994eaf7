//! A replica's turn to restart, which the keeper of its secret files, the probe and the `restarts` sidecar share.
//!
//! The state is the name of one file, so a rename moves on only from the expected state.

use std::fs;
use std::io;
use std::path::PathBuf;

use anyhow::{Result, ensure};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    /// The keeper saw a new value.
    Wanted,
    /// The sidecar holds the Lease.
    Granted,
    /// The probe told the kubelet that the pod is not ready.
    Withdrawn,
    /// The units have restarted. The turn ends when the probe passes.
    Restarted,
}

#[derive(clap::Args)]
pub struct Turn {
    /// The directory that the keeper shares with its probe and the `restarts` sidecar
    #[arg(long = "state", default_value = pod_spec::names::TURN)]
    pub directory: PathBuf,
}

impl Turn {
    fn file(&self, step: Step) -> PathBuf {
        self.directory.join(format!("{step:?}").to_lowercase())
    }

    /// Looks in the order of the steps, so it cannot miss a turn that moves on meanwhile.
    pub fn step(&self) -> Option<Step> {
        use Step::{Granted, Restarted, Wanted, Withdrawn};
        [Wanted, Granted, Withdrawn, Restarted]
            .into_iter()
            .find(|&step| self.file(step).exists())
    }

    pub fn advance(&self, from: Step, to: Step) -> bool {
        fs::rename(self.file(from), self.file(to)).is_ok()
    }

    pub fn end(&self, from: Step) {
        // A turn at another step goes on.
        let _ = fs::remove_file(self.file(from));
    }

    /// A replica that is not yet back from its last turn still has it.
    pub fn ask(&self) -> io::Result<()> {
        if self.advance(Step::Restarted, Step::Granted) {
            return Ok(());
        }
        fs::write(self.file(Step::Wanted), "")
    }

    /// A readiness probe: it fails from the grant until the restart, and ends the turn once `check`
    /// passes again.
    pub fn probe(&self, check: impl FnOnce() -> Result<()>) -> Result<()> {
        self.advance(Step::Granted, Step::Withdrawn);
        ensure!(
            self.step() != Some(Step::Withdrawn),
            "the service restarts for a new value of a secret"
        );
        check()?;
        self.end(Step::Restarted);
        Ok(())
    }
}
