//! The wait between a replica's turn and its restart, in which the cluster stops sending to it.

use std::fs;
use std::time::Duration;

use crate::init::TICK;
use crate::turn::{Step, Turn};

/// How long a probe that never comes can delay a restart.
const PROBE_PATIENCE: Duration = Duration::from_secs(30);
/// A replica counts as out of its Service when no connection has come for this long.
const QUIET: Duration = Duration::from_secs(2);
/// Peers and the pod's own programs may never stop connecting, so the wait can grow only this much.
const MOST_TIMES: u32 = 4;

/// It counts ticks and reads no clock. While the machine is paused, the cluster makes no progress.
#[derive(Default)]
pub struct Drain {
    least: Duration,
    unprobed: Duration,
    withdrawn: Duration,
    quiet: Duration,
    connections: Option<u64>,
}

impl Drain {
    /// The replica serves for at least this long after its probe has failed.
    pub fn new(least: Duration) -> Self {
        Self {
            least,
            ..Self::default()
        }
    }

    /// Call this once in each [`TICK`] from the grant of the turn.
    pub fn is_over(&mut self, turn: &Turn) -> bool {
        self.tick(turn.step() != Some(Step::Granted), connections())
    }

    fn tick(&mut self, is_withdrawn: bool, connections: Option<u64>) -> bool {
        if self.connections != connections {
            (self.connections, self.quiet) = (connections, Duration::ZERO);
        }
        if !is_withdrawn && self.unprobed < PROBE_PATIENCE {
            self.unprobed += TICK;
            return self.least.is_zero();
        }
        let is_left = self.withdrawn >= self.least && self.quiet >= QUIET;
        let is_over = is_left || self.withdrawn >= self.least * MOST_TIMES;
        self.withdrawn += TICK;
        self.quiet += TICK;
        is_over
    }
}

/// How many TCP connections the pod has taken so far. The table is a row of names and one of values.
fn connections() -> Option<u64> {
    let table = fs::read_to_string("/proc/net/snmp").ok()?;
    let mut rows = table.lines().filter(|row| row.starts_with("Tcp:"));
    let mut columns = rows.next()?.split(' ').zip(rows.next()?.split(' '));
    let (_, count) = columns.find(|(name, _)| *name == "PassiveOpens")?;
    count.parse().ok()
}

#[cfg(test)]
mod tests;
