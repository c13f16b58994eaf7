//! The directory that holds the table, and how a container reads it and asks for a change.

use std::fs::{self, DirBuilder};
use std::io::{ErrorKind, Write};
use std::net::Shutdown;
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::os::unix::net::{UnixDatagram, UnixStream};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::changes::{Answer, Change, Effect};
use super::{Record, Table};
use crate::volumes::wait_for;

pub struct Store(pub(super) PathBuf);

impl Store {
    pub fn new(directory: PathBuf) -> Self {
        Self(directory)
    }

    pub(super) fn table_file(&self) -> PathBuf {
        self.0.join("table.json")
    }

    pub(super) fn socket(&self) -> PathBuf {
        self.0.join("changes")
    }

    pub fn read(&self) -> Result<Table> {
        let path = self.table_file();
        let read = || match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Table::default()),
            bytes => anyhow::Ok(serde_json::from_slice(&bytes?)?),
        };
        let table = read().with_context(|| format!("cannot read {}", path.display()))?;
        Ok(self.with_running(table))
    }

    /// The kernel closes a runner's socket when the runner ends, however that comes about.
    fn with_running(&self, mut table: Table) -> Table {
        let containers = table.containers.iter();
        let running =
            containers.filter(|(_, number)| is_bound(&self.directory(**number).join(WAKE)));
        table.running = running.map(|it| it.0.clone()).collect();
        table
    }

    /// Waits while the sidecar that holds the table is away.
    pub fn ask(&self, change: &Change) -> Result<(Answer, Table)> {
        let request = serde_json::to_vec(change)?;
        let (answer, table) = wait_for(
            "the container syslog, which holds the table of units",
            || {
                let mut holder = match UnixStream::connect(self.socket()) {
                    Err(it)
                        if matches!(
                            it.kind(),
                            ErrorKind::NotFound | ErrorKind::ConnectionRefused
                        ) =>
                    {
                        return Ok(None);
                    }
                    holder => holder.context("cannot reach the table of units")?,
                };
                let sent = holder
                    .write_all(&request)
                    .and_then(|()| holder.shutdown(Shutdown::Write));
                let reply = sent.and_then(|()| std::io::read_to_string(holder));
                Ok(reply.ok().and_then(|it| serde_json::from_str(&it).ok()))
            },
        )?;
        match answer {
            Answer::Refused(reason) => bail!(reason),
            answer => Ok((answer, self.with_running(table))),
        }
    }

    /// Changes the record of a unit of this container, together with the effects that `change` returns.
    /// That is called again if the record has changed meanwhile.
    pub fn update(
        &self,
        unit: &str,
        mut change: impl FnMut(&Table, &mut Record) -> Vec<Effect>,
    ) -> Result<Table> {
        let mut table = self.read()?;
        loop {
            let (before, mut after) = (table.get(unit), table.get(unit));
            let effects = change(&table, &mut after);
            let records = Box::new((before, after));
            let answer;
            (answer, table) = self.ask(&Change::Publish {
                unit: unit.into(),
                records,
                effects,
            })?;
            if answer != Answer::Stale {
                return Ok(table);
            }
        }
    }

    /// Changes the record alone.
    pub fn publish(&self, unit: &str, mut change: impl FnMut(&mut Record)) -> Result<Table> {
        self.update(unit, |_, record| {
            change(record);
            Vec::new()
        })
    }

    /// Each runner has a directory of its own. Its name is random, so no other user can take it first.
    pub fn directory(&self, number: u64) -> PathBuf {
        self.0.join(format!("{number:x}"))
    }

    /// Makes the directory of a container's runner, or takes over that of its predecessor.
    pub fn claim(&self, container: &str) -> Result<u64> {
        let (_, table) = self.ask(&Change::Nothing)?;
        ensure!(
            !table.running.contains(container),
            "the container {container} has a runner already"
        );
        let number = table.containers.get(container).copied();
        let number = number.unwrap_or_else(|| fastrand::u64(..));
        let directory = self.directory(number);
        let made = DirBuilder::new()
            .recursive(true)
            .mode(0o755)
            .create(&directory);
        made.with_context(|| format!("cannot make {}", directory.display()))?;
        for name in [NAMESPACE, NOTIFY, WAKE] {
            let _ = fs::remove_file(directory.join(name));
        }
        symlink(
            fs::read_link("/proc/self/ns/pid")?,
            directory.join(NAMESPACE),
        )?;
        Ok(number)
    }

    /// Whether this process is in that container, so that both number processes alike.
    pub fn is_near(&self, table: &Table, container: &str) -> bool {
        let link = table
            .containers
            .get(container)
            .map(|it| self.directory(*it).join(NAMESPACE));
        let own = fs::read_link("/proc/self/ns/pid").ok();
        own.is_some() && own == link.and_then(|it| fs::read_link(it).ok())
    }
}

// The files in the directory of a runner.
const NAMESPACE: &str = "namespace";
pub const NOTIFY: &str = "notify";
pub const WAKE: &str = "wake";

fn is_bound(socket: &Path) -> bool {
    UnixDatagram::unbound()
        .and_then(|it| it.connect(socket))
        .is_ok()
}

pub fn bind(path: &Path) -> Result<UnixDatagram> {
    let socket = UnixDatagram::bind(path);
    let socket = socket.with_context(|| format!("cannot bind {}", path.display()))?;
    socket.set_nonblocking(true)?;
    Ok(socket)
}
