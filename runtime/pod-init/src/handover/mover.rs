//! What both ends of a move share: the stores of this container, and the loop that drives them.

use std::path::Path;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use pod_spec::handover::{Need, Store};

use super::cluster::{Cluster, View};
use super::disk::Disk;
use super::ledger::{Entry, State};
use super::pods::Pod;
use crate::log::Status;

/// The pauses between two looks at the cluster grow from the first to the second.
const PAUSES: [Duration; 2] = [Duration::from_millis(100), Duration::from_secs(2)];
/// After an error they grow to this, since a try may copy a whole directory.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub struct Mover<'a> {
    pub cluster: &'a Cluster<'a>,
    /// The stores that this container mounts.
    pub disks: Vec<Disk>,
    pub needs: Vec<Need>,
    /// Runs before a file is copied to or from the main claim.
    pub renumber: &'a (dyn Fn() -> Result<()> + Sync),
    /// The user who is likely to own a directory, for a claim that does not say.
    pub owner_of: &'a (dyn Fn(&Path) -> u32 + Sync),
}

pub enum Step {
    Done,
    /// Something has changed, so look at the cluster again at once.
    Again,
    /// The line for the log.
    Wait(String),
}

impl Mover<'_> {
    pub fn disk(&self, store: &str) -> Option<&Disk> {
        self.disks.iter().find(|it| it.store.name() == store)
    }

    /// The ledger, with an entry for each store of this container.
    pub fn view(&self) -> Result<View> {
        let mut view = self.cluster.view()?;
        for disk @ Disk { store, .. } in &self.disks {
            let mut fresh = Entry::new(store.clone(), view.claim_uid(&store.claim)?);
            let stores = &mut view.ledger.stores;
            let entry = stores.entry(store.name()).or_insert(fresh.clone());
            let old = entry.store.clone();
            if !entry
                .stamp
                .as_ref()
                .map_or(Ok(true), |it| disk.has_stamp(it))?
            {
                *entry = Entry::new(old.clone(), &fresh.claim_uid);
            }
            if (&old.path, &old.sub_path) == (&store.path, &store.sub_path) {
                entry.store = store.clone();
                continue;
            }
            let answer = format!("mount {} at {}", store.name(), store.path.display());
            if entry.holds_nothing() {
                fresh.set(&store.path, State::Vacant, &[]);
            } else if !view.take_answer(&answer) {
                bail!(
                    "the claim {} holds {}, and these manifests mount {}. Apply the earlier manifests, or if that is what you want, run: {}",
                    store.claim,
                    describe(&old),
                    describe(store),
                    self.cluster.answer_command(&answer)
                );
            }
            view.ledger.stores.insert(store.name(), fresh);
        }
        Ok(view)
    }

    /// Saves the view, and has the caller look again whether or not another pod was quicker.
    pub fn save(&self, view: View) -> Result<Step> {
        self.cluster.save(view).map(|_| Step::Again)
    }

    /// The line for the log, while another pod that `counts` has the directory on this store.
    pub fn user_of(
        &self,
        store: &Store,
        path: &Path,
        counts: fn(&Pod) -> bool,
    ) -> Result<Option<String>> {
        let Cluster { pod: own, node, .. } = self.cluster;
        let is_user = |it: &Pod| it.name() != own && counts(it) && it.shows(&store.claim, path);
        let Some(user) = self.cluster.pods()?.into_iter().find(is_user) else {
            return Ok(None);
        };
        let user = user.how_it_ends(&self.cluster.kubectl(), node, &self.cluster.layout()?);
        let (path, claim) = (path.display(), &store.claim);
        Ok(Some(format!(
            "{path} on the claim {claim} is in use by {user}"
        )))
    }

    /// Runs `work` while no other pod is on the claim, with a view from after the others have left.
    pub fn alone(&self, disk: &Disk, work: impl FnOnce(View) -> Result<Step>) -> Result<Step> {
        let claim = &disk.store.claim;
        if let Err(error) = disk.ensure_open() {
            let Cluster { node, .. } = self.cluster;
            return Ok(Step::Wait(format!(
                "{error}. If the storage honours `fsGroup`, a new pod helps. Run: {} rollout restart deployment --selector app.kubernetes.io/name={node}",
                self.cluster.kubectl()
            )));
        }
        let lock = disk.try_lock();
        match lock.with_context(|| format!("cannot lock the claim {claim}"))? {
            Some(_lock) => work(self.view()?),
            None => Ok(Step::Wait(format!(
                "waiting for another pod to release the claim {claim}"
            ))),
        }
    }
}

fn describe(store: &Store) -> String {
    let path = store.path.display();
    match &store.sub_path {
        Some(sub_path) => format!("its directory `{sub_path}` at {path}"),
        None => format!("all of it at {path}"),
    }
}

/// One step for each piece of work. None keeps a later one waiting, since another pod may need the
/// later one before it can do what the first waits for.
pub fn each<T>(
    pieces: impl IntoIterator<Item = T>,
    mut step: impl FnMut(T) -> Result<Step>,
) -> Result<Step> {
    let mut lines = Vec::new();
    for piece in pieces {
        match step(piece)? {
            Step::Done => {}
            Step::Again => return Ok(Step::Again),
            Step::Wait(line) if lines.contains(&line) => {}
            Step::Wait(line) => lines.push(line),
        }
    }
    Ok(match lines.is_empty() {
        true => Step::Done,
        false => Step::Wait(lines.join("\n")),
    })
}

/// Repeats the step until it is done. Errors go to the log too: the API server may be away for a
/// while, and the operator may mend the cause of any other.
pub fn until_done(mut step: impl FnMut() -> Result<Step>) {
    let (mut status, mut pause) = (Status::default(), PAUSES[0]);
    loop {
        let (line, longest) = match step() {
            Ok(Step::Done) => return,
            Ok(Step::Again) => continue,
            Ok(Step::Wait(line)) => (line, PAUSES[1]),
            Err(error) => (format!("{error:#}"), LONGEST_PAUSE),
        };
        pause = match status.is(&line) {
            true => pause.mul_f32(1.3).min(longest),
            false => PAUSES[0],
        };
        status.set(line);
        sleep(pause);
    }
}
