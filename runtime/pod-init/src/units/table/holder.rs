//! The one writer of the table. The kernel tells it which user asks for a change.

use std::fs::{self, Permissions};
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixDatagram, UnixListener, UnixStream};
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use nix::sys::socket::{getsockopt, sockopt::PeerCredentials};

use super::Table;
use super::changes::{Answer, Change};
use super::store::WAKE;
use crate::files;
use crate::init::TICK;
use crate::log::say;
use crate::units::Pod;

const LONGEST_CHANGE: u64 = 256 * 1024;
const PATIENCE: Duration = Duration::from_secs(10);

pub struct Holder<'a> {
    pod: &'a Pod,
    listener: UnixListener,
    table: Mutex<Table>,
}

impl<'a> Holder<'a> {
    pub fn new(pod: &'a Pod) -> Result<Self> {
        let store = &pod.store;
        fs::create_dir_all(&store.0)?;
        fs::set_permissions(&store.0, Permissions::from_mode(0o1777))?;
        // Once these two names are taken they are never free, so no unit can put its own files there.
        let table = store.read()?;
        files::replace(&store.table_file(), &serde_json::to_vec(&table)?, 0o644)?;
        let draft = store.directory(fastrand::u64(..));
        let listener = UnixListener::bind(&draft)?;
        fs::set_permissions(&draft, Permissions::from_mode(0o666))?;
        fs::rename(draft, store.socket())?;
        Ok(Self {
            pod,
            listener,
            table: table.into(),
        })
    }

    /// A client that is slow holds up no other.
    pub fn serve(&self) -> Result<()> {
        thread::scope(|scope| {
            for client in self.listener.incoming().flatten() {
                let answer = move || {
                    self.answer(client)
                        .unwrap_or_else(|it| say(format_args!("{it:#}")))
                };
                // The client asks again.
                let _ = thread::Builder::new().spawn_scoped(scope, answer);
            }
        });
        Ok(())
    }

    /// The runners need the table to stop their units.
    pub fn outlast_runners(&self) {
        while self.pod.store.read().is_ok_and(|it| !it.running.is_empty()) {
            thread::sleep(TICK / 5);
        }
    }

    fn answer(&self, mut client: UnixStream) -> Result<()> {
        client.set_read_timeout(Some(PATIENCE))?;
        client.set_write_timeout(Some(PATIENCE))?;
        let uid = getsockopt(&client, PeerCredentials)?.uid();
        let request = std::io::read_to_string((&mut client).take(LONGEST_CHANGE))?;
        let reply = match serde_json::from_str(&request) {
            Ok(change) => self.apply(change, uid)?,
            Err(error) => (Answer::Refused(error.to_string()), Table::default()),
        };
        Ok(client.write_all(&serde_json::to_vec(&reply)?)?)
    }

    fn apply(&self, change: Change, uid: u32) -> Result<(Answer, Table)> {
        let store = &self.pod.store;
        let mut held = self.table.lock().unwrap_or_else(|it| it.into_inner());
        let mut table = held.clone();
        let answer = table.apply(self.pod, change, uid);
        if table != *held {
            files::replace(&store.table_file(), &serde_json::to_vec(&table)?, 0o644)?;
            held.clone_from(&table);
            for number in table.containers.values() {
                // A socket's own buffer must not fill up with the calls to runners that do not read.
                let sender = UnixDatagram::unbound()?;
                sender.set_nonblocking(true)?;
                // A runner that is gone needs no call, and neither does one whose queue is full.
                let _ = sender.send_to(&[0], store.directory(*number).join(WAKE));
            }
        }
        Ok((answer, table))
    }
}
