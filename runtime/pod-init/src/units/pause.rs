//! Keeps units stopped while their data is copied.
//!
//! A pause ends by itself unless it is renewed. So the units start again however this process, the
//! tool or the connection between them ends.

use std::collections::BTreeSet;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;
use std::{io, thread};

use anyhow::{Result, ensure};
use pod_spec::data::PAUSED;

use super::Pod;
use super::table::{Change, Pause, Table, now};

/// How long a pause lasts after the last line from the tool.
const LEASE: Duration = Duration::from_secs(30);
const ROUND: Duration = Duration::from_millis(500);
/// How long this waits at its end for the units to be up again.
const RETURN: Duration = Duration::from_secs(120);

/// Prints what it waits for, and then [`PAUSED`]. It succeeds only if no unit has run since.
pub fn run(pod: &Pod, units: BTreeSet<String>) -> Result<()> {
    let (sender, lines) = channel();
    thread::spawn(move || io::stdin().lines().try_for_each(|_| sender.send(())));
    let id = fastrand::u64(..);
    let pause_until = |until| {
        let units = units.clone();
        anyhow::Ok(pod.store.ask(&Change::Pause(id, Pause { units, until }))?.1)
    };
    let running = |table: &Table| units.iter().find(|it| table.has_processes(&pod.layout, it));
    let hold = || {
        // A runner may start its unit just as the pause begins, so one quiet round proves nothing.
        let (mut until, mut quiet_since, mut is_paused) = (now() + LEASE, None, false);
        loop {
            match running(&pause_until(until)?) {
                Some(unit) => {
                    ensure!(!is_paused, "{unit} has started during the pause");
                    println!("waiting for {unit} to end");
                    quiet_since = None;
                }
                None if !is_paused && now() >= *quiet_since.get_or_insert(now()) + ROUND => {
                    println!("{PAUSED}");
                    is_paused = true;
                }
                None => {}
            }
            let heard = lines.recv_timeout(ROUND);
            ensure!(
                now() < until,
                "the pause has run out, since the tool was silent"
            );
            match heard {
                Ok(()) => until = now() + LEASE,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
            }
        }
    };
    let outcome = hold();
    let (mut table, deadline) = (pause_until(now())?, now() + RETURN);
    let is_back =
        |table: &Table, unit: &str| table.get(unit).job.is_none() || table.is_paused(unit);
    while !units.iter().all(|it| is_back(&table, it)) && now() < deadline {
        thread::sleep(ROUND / 5);
        table = pod.store.read()?;
    }
    outcome
}
