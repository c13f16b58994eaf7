//! The end of a move at which a directory arrives, and the decision that a pod's units may start.

use std::io::{BufReader, Write};
use std::net::TcpStream;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use pod_spec::handover::{NO_PATH, Need, PATH_ANNOTATION, Store};
use rustls::{ClientConnection, StreamOwned};

use super::PATIENCE;
use super::cluster::View;
use super::disk::{self, Disk};
use super::ledger::{Offer, Sender, State};
use super::mover::{Mover, Step, each};
use super::pods::Pod;
use crate::log::say;
use crate::tls::Key;
use crate::volumes::fence;
use crate::volumes::stream;
use crate::volumes::tree;

/// What a container does about the needs of the stores that it mounts.
#[derive(Clone, Copy, PartialEq)]
pub enum Duty<'a> {
    /// It fetches each directory, and then lets the pod's units start.
    All,
    /// The same, but for the main claim. Without root, only a Job of the right user can write a
    /// directory there, so the container waits for that.
    Volumes,
    /// It is that Job, and fetches what this claim holds.
    FromClaim(&'a str),
}

/// A directory that must change its store.
struct Move<'a> {
    mover: &'a Mover<'a>,
    path: &'a Path,
    from: &'a Store,
    to: &'a Disk,
}

pub fn step(mover: &Mover, duty: Duty) -> Result<Step> {
    let mut view = mover.view()?;
    let needs = mover.needs.iter();
    let own: Vec<_> = needs
        .filter_map(|need| Some((need, mover.disk(&need.store)?)))
        .collect();
    if let Some(claim) = view.unknown.first().filter(|_| !own.is_empty()) {
        let annotate = format!(
            "{} annotate --overwrite pvc {claim}",
            mover.cluster.kubectl()
        );
        return Ok(Step::Wait(format!(
            "the claim {claim} is in no manifest, and may hold data that this pod needs. Name the path at which it was mounted: {annotate} {PATH_ANNOTATION}=PATH\nOr say that no unit needs it: {annotate} {PATH_ANNOTATION}={NO_PATH}"
        )));
    }
    let step = each(&own, |(need, disk)| fetch(mover, &view, need, disk, duty))?;
    if !matches!(step, Step::Done) || matches!(duty, Duty::FromClaim(_)) {
        return Ok(step);
    }
    for (need, _) in &own {
        let entry = view.ledger.entry(&need.store);
        entry.set(&need.path, State::Holds, &need.except);
    }
    // This container may be giving a directory away at the same time, and has then raised the fence.
    let is_whole = |disk: &&Disk| {
        let mut parts = mover.needs.iter().filter_map(|it| it.part_of(&disk.store));
        view.ledger.stores[&disk.store.name()].holds_all() && parts.next().is_none()
    };
    let whole: Vec<_> = own.iter().map(|it| it.1).filter(is_whole).collect();
    if !mover.cluster.save(view)? {
        return Ok(Step::Again);
    }
    for disk in whole {
        fence::lower(&disk.root)?;
    }
    Ok(Step::Done)
}

fn fetch(mover: &Mover, view: &View, need: &Need, to: &Disk, duty: Duty) -> Result<Step> {
    let mut sources = view.ledger.sources(need);
    if let Duty::FromClaim(claim) = duty {
        sources.retain(|(_, entry)| entry.store.claim == claim);
    }
    // An outer directory comes first, since the inner one is put into it.
    let is_outermost = |path: &Path| {
        let mut others = sources.iter().map(|(other, _)| other);
        !others.any(|other| other != path && path.starts_with(other))
    };
    let outermost = sources.iter().filter(|(path, _)| is_outermost(path));
    each(outermost, |(path, entry)| {
        let from = &entry.store;
        let it = Move {
            mover,
            path,
            from,
            to,
        };
        let offer = entry.offers.get(path);
        let offer = offer.filter(|it| it.to == need.store && it.sender.is_some());
        let can_write = duty != Duty::Volumes || !to.store.is_main();
        let step = match offer {
            Some(offer) if can_write => it.accept(offer),
            _ => it.await_offer(),
        };
        let (path, claim) = (path.display(), &from.claim);
        step.with_context(|| format!("cannot fetch {path} from the claim {claim}"))
    })
}

impl Move<'_> {
    /// The answer that makes the directory on `store` the one that counts.
    fn keep(&self, store: &Store) -> String {
        format!("keep {} of {}", self.path.display(), store.name())
    }

    /// Follows an answer, if there is one. The other store's files stay on its claim.
    fn is_decided(&self, view: &mut View, winner: &Store, loser: &Store) -> bool {
        let is_given = view.take_answer(&self.keep(winner));
        if is_given {
            let entry = view.ledger.entry(&loser.name());
            entry.set(self.path, State::Vacant, &[]);
        }
        is_given
    }

    fn await_offer(&self) -> Result<Step> {
        let Self {
            mover, from, to, ..
        } = self;
        let (cluster, mut view) = (mover.cluster, mover.view()?);
        if self.is_decided(&mut view, &to.store, from) {
            return mover.save(view);
        }
        let (layout, path, claim) = (cluster.layout()?, self.path.display(), &from.claim);
        let is_current = |store: &Store| layout.stores.iter().any(|it| it.name() == store.name());
        let pods = cluster.pods()?;
        let own = pods.iter().find(|it| it.name() == cluster.pod);
        if let Some(own) = own.filter(|_| !is_current(&to.store)) {
            let own = own.how_it_ends(&cluster.kubectl(), &cluster.node, &layout);
            return Ok(Step::Wait(format!(
                "{path} is on the claim {claim}. This is {own}"
            )));
        }
        let mut lines = vec![format!(
            "waiting for {path}, which the claim {claim} may hold"
        )];
        match mover.user_of(from, self.path, Pod::has_started)? {
            Some(line) => lines.push(line),
            None if is_current(from) => lines.push(format!(
                "The pod that mounts that claim sends it when it starts, from its container `data`. If that pod is already running, delete it: {} get pods",
                cluster.kubectl()
            )),
            None => {}
        }
        if !is_current(from) {
            let owner = match from.owner {
                0 => (mover.owner_of)(self.path),
                owner => owner,
            };
            let command = cluster.return_command(claim, owner);
            lines.push(format!(
                "apply.sh brings it here. Without apply.sh, run: {command}"
            ));
            let command = cluster.answer_command(&self.keep(&to.store));
            lines.push(format!(
                "To leave it there and start without it, run: {command}"
            ));
        }
        Ok(Step::Wait(lines.join("\n")))
    }

    fn accept(&self, offer: &Offer) -> Result<Step> {
        let Self {
            mover, path, to, ..
        } = *self;
        if let Some(line) = mover.user_of(&to.store, path, Pod::has_started)? {
            return Ok(Step::Wait(line));
        }
        mover.alone(to, |mut view| {
            let top = to.locate(path)?;
            let own = view.ledger.entry(&to.store.name());
            let is_held = !own.outermost(path, State::Holds).is_empty();
            if to.store.is_whole_claim() || is_held && tree::holds_data(&top)? {
                return self.ask(view);
            }
            let was_copy = own.state(path) == State::Copy && !is_held;
            let key = Key::generate()?;
            let Some(current) = self.offer(&mut view, offer) else {
                return Ok(Step::Again);
            };
            current.receiver = Some(key.certificate.clone());
            // Only now is the room empty, so only now may what appears in it count as a copy.
            match was_copy {
                true => disk::discard(&top)?,
                false => disk::clear(&top)?,
            }
            let own = view.ledger.entry(&to.store.name());
            own.set(path, State::Copy, &[]);
            if !mover.cluster.save(view)? {
                return Ok(Step::Again);
            }
            self.receive(offer, &key, &top)?;
            self.commit(offer)
        })
    }

    /// The same offer in a later view, unless it was withdrawn.
    fn offer<'v>(&self, view: &'v mut View, offer: &Offer) -> Option<&'v mut Offer> {
        let entry = view.ledger.stores.get_mut(&self.from.name())?;
        let current = entry.offers.get_mut(self.path);
        current.filter(|it| it.id == offer.id)
    }

    /// Two copies are never merged. The operator chooses one.
    fn ask(&self, mut view: View) -> Result<Step> {
        let (from, to, cluster) = (self.from, &self.to.store, self.mover.cluster);
        if self.is_decided(&mut view, to, from)
            || !to.is_whole_claim() && self.is_decided(&mut view, from, to)
        {
            return self.mover.save(view);
        }
        let (path, [there, here]) = (self.path.display(), [&from.claim, &to.claim]);
        let choose = |store: &Store| {
            let command = cluster.answer_command(&self.keep(store));
            format!("\nTo go on with those of {}, run: {command}", store.claim)
        };
        Ok(Step::Wait(match to.is_whole_claim() {
            true => format!(
                "the claim {there} has files at {path}, which the claim {here} would hide. Without a `subPath` the pod cannot move them, so copy them over yourself{}",
                choose(to)
            ),
            false => format!(
                "both the claim {there} and the claim {here} have files at {path}. Neither choice deletes the other files{}{}",
                choose(from),
                choose(to)
            ),
        }))
    }

    /// Afterwards the whole directory is at `top`, and would outlast a crash of the host.
    fn receive(&self, offer: &Offer, key: &Key, top: &Path) -> Result<()> {
        let Sender {
            address,
            certificate,
        } = offer.sender.as_ref().context("the offer has no sender")?;
        let (path, claim) = (self.path.display(), &self.from.claim);
        say(format_args!("moving {path} here from the claim {claim}"));
        if self.to.store.is_main() {
            (self.mover.renumber)()?;
        }
        let mut connection = TcpStream::connect_timeout(address, PATIENCE / 20)?;
        connection.set_read_timeout(Some(PATIENCE))?;
        connection.write_all(format!("{}\n", offer.id).as_bytes())?;
        let session = ClientConnection::new(key.client(certificate)?, Key::server_name()?)?;
        let mut stream = BufReader::with_capacity(1 << 16, StreamOwned::new(session, connection));

        let (draft, parent) = (tree::draft(top), top.parent().unwrap_or(top));
        tree::remove(&draft)?;
        if let Err(error) = stream::receive(&mut stream, &draft, &|_| ()) {
            // A claim that is too small should not stay full.
            tree::remove(&draft)?;
            return Err(error);
        }
        tree::sync(parent)?;
        disk::rename(&draft, top)?;
        tree::sync(parent)
    }

    fn commit(&self, offer: &Offer) -> Result<Step> {
        loop {
            let mut view = self.mover.view()?;
            let is_offered = self.offer(&mut view, offer).is_some();
            ensure!(is_offered, "a pod has gone back to using it meanwhile");
            let (from, to) = (self.from.name(), self.to.store.name());
            view.ledger.hand_over(self.path, &from, &to);
            if self.mover.cluster.save(view)? {
                say(format_args!(
                    "{} is now on the claim {to}",
                    self.path.display()
                ));
                return Ok(Step::Again);
            }
        }
    }
}
