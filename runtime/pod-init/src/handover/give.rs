//! The end of a move at which a directory leaves its store.

use std::io::{BufRead, BufReader, BufWriter, ErrorKind, Read};
use std::net::{IpAddr, SocketAddr, TcpListener, TcpStream};
use std::path::Path;

use anyhow::{Context, Result};
use pod_spec::handover::Need;
use pod_spec::stream::Header;
use rustls::{ServerConnection, StreamOwned};

use super::PATIENCE;
use super::cluster::View;
use super::disk::{self, Disk};
use super::ledger::{Offer, Sender, State};
use super::mover::{Mover, Step, each};
use crate::log::say;
use crate::tls::Key;
use crate::volumes::storage::{Owners, Storage};
use crate::volumes::{fence, stream, tree};

pub struct Giver {
    listener: TcpListener,
    key: Key,
    /// The ids of this process's offers start with it.
    prefix: String,
    count: u64,
}

impl Giver {
    /// `address` is the pod's own.
    pub fn new(address: IpAddr) -> Result<Self> {
        let listener = TcpListener::bind(SocketAddr::new(address, 0))?;
        listener.set_nonblocking(true)?;
        Ok(Self {
            listener,
            key: Key::generate()?,
            prefix: format!("{:016x}-", fastrand::u64(..)),
            count: 0,
        })
    }

    /// It is done when the stores of this container hold nothing that another store needs.
    pub fn step(&mut self, mover: &Mover) -> Result<Step> {
        match self.listener.accept() {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            // The receiver tries again, so a broken connection must not slow this end down.
            accepted => {
                if let Err(error) = self.send(mover, accepted?.0) {
                    say(format_args!("cannot send a directory: {error:#}"));
                }
            }
        }
        let view = mover.view()?;
        let (mut copies, mut held) = (Vec::new(), Vec::new());
        for (disk, need) in mover.disks.iter().flat_map(|disk| {
            let needs = mover.needs.iter();
            needs.map(move |need| (disk, need))
        }) {
            let name = disk.store.name();
            let entry = &view.ledger.stores[&name];
            let is_spare = |it: &std::path::PathBuf| view.ledger.is_held_elsewhere(&name, it);
            let spare = entry.parts(need, State::Copy).into_iter().filter(is_spare);
            copies.extend(spare.map(|path| (disk, path)));
            let parts = entry.parts(need, State::Holds).into_iter();
            held.extend(parts.map(|path| (disk, path, need)));
        }
        if let Some((disk, path)) = copies.first() {
            return mover.alone(disk, |view| discard(mover, view, disk, path));
        }
        // A volume inside another leaves first, or its files would go along to the outer one.
        let is_innermost = |(disk, path, _): &&(&Disk, std::path::PathBuf, &Need)| {
            let mut others = held.iter().filter(|it| it.0.root == disk.root);
            !others.any(|(_, inner, _)| inner != path && inner.starts_with(path))
        };
        each(held.iter().filter(is_innermost), |(disk, path, need)| {
            let (shown, claim) = (path.display(), &disk.store.claim);
            self.offer(mover, disk, path, need)
                .with_context(|| format!("cannot move {shown} off the claim {claim}"))
        })
    }

    /// The offer is in the ledger before this looks for pods that use the directory. So each such
    /// pod is either seen, or sees the offer and withdraws it.
    fn offer(&mut self, mover: &Mover, disk: &Disk, path: &Path, need: &Need) -> Result<Step> {
        let (name, shown) = (disk.store.name(), path.display());
        let mut view = mover.view()?;
        let entry = view.ledger.entry(&name);
        let offer = entry.offers.get(path).cloned();
        if entry.state(path) != State::Holds {
            return Ok(Step::Again);
        }
        if let Some(line) = mover.user_of(&disk.store, path, |_| true)? {
            return Ok(Step::Wait(line));
        }
        let is_alive = |name: &str| {
            let pods = mover.cluster.pods()?;
            anyhow::Ok(name != mover.cluster.pod && pods.iter().any(|it| it.name() == name))
        };
        match offer {
            Some(offer) if offer.id.starts_with(&self.prefix) && offer.to == need.store => {
                if offer.sender.is_none() {
                    return mover.alone(disk, |view| self.inspect(mover, view, disk, path, &offer));
                }
                Ok(Step::Wait(format!(
                    "waiting for the pod of the claim {} to take {shown}. The log of its container `data` tells more. If that pod is already running, delete it",
                    need.store
                )))
            }
            Some(Offer { pod, .. }) if is_alive(&pod)? => {
                Ok(Step::Wait(format!("the pod {pod} is moving {shown}")))
            }
            _ => {
                self.count += 1;
                let offer = Offer {
                    id: format!("{}{}", self.prefix, self.count),
                    pod: mover.cluster.pod.clone(),
                    to: need.store.clone(),
                    sender: None,
                    receiver: None,
                };
                entry.offers.insert(path.into(), offer);
                mover.save(view)
            }
        }
    }

    /// Records that the directory is empty, or tells the receiver where to fetch it.
    fn inspect(
        &self,
        mover: &Mover,
        mut view: View,
        disk: &Disk,
        path: &Path,
        offer: &Offer,
    ) -> Result<Step> {
        const HINT: &str = "only root can move it. Nothing was changed. Apply these manifests once with `podSecurity = \"baseline\"`";
        let entry = view.ledger.entry(&disk.store.name());
        if entry.offers.get(path) != Some(offer) {
            return Ok(Step::Again);
        }
        let top = disk.locate(path)?;
        let has_files = || {
            let has_files = tree::holds_data(&top)?;
            if has_files && tree::own_uid() != 0 {
                disk::ensure_one_owner(&top)?;
            }
            anyhow::Ok(has_files)
        };
        match has_files() {
            Err(error) if tree::own_uid() != 0 => return Err(error.context(HINT)),
            Err(error) => return Err(error),
            Ok(false) => entry.set(path, State::Vacant, &[]),
            Ok(true) => {
                if disk.store.is_main() {
                    (mover.renumber)()?;
                }
                if !disk.store.is_whole_claim() {
                    fence::raise(&disk.root)?;
                }
                let sender = Some(Sender {
                    address: self.listener.local_addr()?,
                    certificate: self.key.certificate.clone(),
                });
                entry.offers.insert(
                    path.into(),
                    Offer {
                        sender,
                        ..offer.clone()
                    },
                );
            }
        }
        if !disk.store.is_whole_claim() {
            disk.stamp(entry)?;
        }
        mover.save(view)
    }

    /// The receiver names an offer, and proves that it has the certificate which the offer names.
    fn send(&self, mover: &Mover, connection: TcpStream) -> Result<()> {
        connection.set_read_timeout(Some(PATIENCE))?;
        connection.set_write_timeout(Some(PATIENCE))?;
        let mut id = String::new();
        // One byte at a time, so that nothing of the handshake is read with it.
        BufReader::with_capacity(1, (&connection).take(64)).read_line(&mut id)?;
        let view = mover.view()?;
        let mut offers = mover.disks.iter().flat_map(|disk| {
            let offers = view.ledger.stores[&disk.store.name()].offers.iter();
            offers.map(move |(path, offer)| (disk, path, offer))
        });
        let is_meant = |offer: &Offer| offer.id == id.trim_end() && offer.sender.is_some();
        let found = offers.find(|(.., offer)| is_meant(offer));
        let (disk, path, offer) = found.context("it is not on offer")?;
        let receiver = offer
            .receiver
            .as_deref()
            .context("nobody has asked for it")?;
        let session = ServerConnection::new(self.key.server(receiver)?)?;
        let mut stream = StreamOwned::new(session, connection);
        stream.conn.complete_io(&mut stream.sock)?;
        say(format_args!(
            "sending {} to the claim {}",
            path.display(),
            offer.to
        ));
        let top = disk.locate(path)?;
        let has_owners = Storage::at(&top).owners != Owners::One;
        let owner = Some(disk.store.owner).filter(|&it| it != 0 && !has_owners);
        let adapt = |it: &mut Header| {
            it.access[..2]
                .iter_mut()
                .for_each(|id| *id = owner.unwrap_or(*id))
        };
        stream::send(
            &top,
            &|_| false,
            &adapt,
            &mut BufWriter::with_capacity(1 << 16, stream),
        )
    }
}

fn discard(mover: &Mover, mut view: View, disk: &Disk, path: &Path) -> Result<Step> {
    let name = disk.store.name();
    if view.ledger.entry(&name).outermost(path, State::Copy) != [path]
        || !view.ledger.is_held_elsewhere(&name, path)
    {
        return Ok(Step::Again);
    }
    if !disk.store.is_whole_claim() {
        disk::discard(&disk.locate(path)?)?;
    }
    view.ledger.entry(&name).set(path, State::Vacant, &[]);
    mover.save(view)
}
