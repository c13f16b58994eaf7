//! Lets units and their data change pods, whichever manifests ran before.
//!
//! The pods of a node keep a [ledger](ledger) of which claim holds which directory. Before a pod's
//! units start, its container `data` makes sure that no other claim holds a directory of theirs.
//! If one does, the directory moves in five steps, and any pod may die between any two:
//!
//! 1. The pod that mounts the old claim offers the directory, once no other pod uses it.
//! 2. The pod that needs it records that its own claim has only a copy, and fetches the files.
//! 3. It syncs them, and gives them the directory's name.
//! 4. It changes the ledger, if the offer still stands. This one write is the move.
//! 5. The first pod removes what is now the copy.

mod cluster;
mod disk;
mod give;
mod ledger;
mod mover;
mod pods;
mod take;
#[cfg(test)]
mod tests;
mod units;

use std::path::Path;
use std::process::ExitCode;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use pod_spec::handover::{ASSIGNMENT_VARIABLE, Assignment, Need, Store, owner_of};
use pod_spec::names::{MAIN, POD_IP_VARIABLE, POD_NAME_VARIABLE};
use pod_spec::{Document, Kind};
use rustix::fs::Mode;

use self::cluster::Cluster;
use self::disk::Disk;
use self::give::Giver;
use self::mover::{Mover, Step, until_done};
use self::take::Duty;
use crate::cluster::{Api, ApiAccess, variable};
use crate::document::Documents;
use crate::init::Stoppable;
use crate::volumes::{self, tree};
use crate::{files, held};

/// How long one end of a move waits for the other to read or to write.
const PATIENCE: Duration = Duration::from_secs(120);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    documents: Documents,
    #[command(flatten)]
    access: ApiAccess,
    /// The name of the node
    #[arg(long)]
    node: String,
    task: Task,
    /// For `give` and `take`, the claim that the manifests no longer have
    #[arg(long, default_value = "")]
    claim: String,
    /// For `units`, wait for the earlier pods of the same Deployment too
    #[arg(long)]
    runs_once: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Task {
    /// Move directories to and from this pod's claims, as an init container
    Data,
    /// Tell the other containers which units must not start yet
    Units,
    /// As a Job, send what the current pods need of a claim
    Give,
    /// As a Job, receive that into the main claim
    Take,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let document = args.documents.own()?;
    let _stoppable = match args.task {
        Task::Units => Stoppable::with_status(0),
        _ => Stoppable::new(),
    }?;
    rustix::process::umask(Mode::empty());
    let cluster = Cluster {
        server: &Api::new(&args.access)?,
        namespace: args.access.namespace.clone(),
        node: args.node.clone(),
        pod: variable(POD_NAME_VARIABLE)?,
    };
    let assignment = || anyhow::Ok(serde_json::from_str(&variable(ASSIGNMENT_VARIABLE)?)?);
    let giver = || Giver::new(variable(POD_IP_VARIABLE)?.parse()?);
    let renumber = || volumes::use_stable_ids(&document);
    let owner_of = |path: &Path| match &document.kind {
        Kind::Native(pod) => owner_of(pod, path).unwrap_or_default(),
        _ => 0,
    };
    let with_units = |mut need: Need| {
        let is_own = document.pod == MAIN && need.store == args.node;
        need.only_for = is_own.then(|| document.links.units.clone());
        need
    };
    let mover = |Assignment { stores, needs }| Mover {
        cluster: &cluster,
        disks: Vec::into_iter(stores).map(disk).collect(),
        needs: Vec::into_iter(needs).map(with_units).collect(),
        renumber: &renumber,
        owner_of: &owner_of,
    };
    let claim = args.claim.as_str();
    // A Job fails at a closed claim, since its next pod mounts the claim anew.
    let ensure_open = |it: Assignment| {
        it.stores
            .into_iter()
            .try_for_each(|it| disk(it).ensure_open())
    };
    match args.task {
        Task::Data => {
            let (mover, mut giver) = (mover(assignment()?), giver()?);
            let is_root = tree::own_uid() == 0;
            let duty = if is_root { Duty::All } else { Duty::Volumes };
            thread::scope(|scope| {
                scope.spawn(|| until_done(|| giver.step(&mover)));
                until_done(|| take::step(&mover, duty));
            });
        }
        Task::Units => hold_units(&cluster, &document, args.runs_once, assignment()?),
        Task::Give => {
            ensure_open(cluster.to_give(claim)?)?;
            let mut giver = giver()?;
            until_done(|| giver.step(&mover(cluster.to_give(claim)?)));
        }
        Task::Take => {
            ensure_open(cluster.to_take()?)?;
            until_done(|| take::step(&mover(cluster.to_take()?), Duty::FromClaim(claim)));
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn disk(store: Store) -> Disk {
    let root = store.mount_point();
    Disk { store, root }
}

/// It never returns, since Kubernetes would start its container again.
fn hold_units(cluster: &Cluster, document: &Document, runs_once: bool, own: Assignment) -> ! {
    let mut units = units::Units {
        cluster,
        component: &document.pod,
        runs_once,
        needs: own.needs,
        externals: document.links.externals(),
        held: document.links.units.clone(),
    };
    until_done(|| {
        let reasons = units.step()?;
        files::replace(&held::file(), &serde_json::to_vec(&reasons)?, 0o644)?;
        let lines = reasons
            .iter()
            .map(|(unit, it)| format!("{unit}.service {it}"));
        Ok(match reasons.is_empty() {
            true => Step::Done,
            false => Step::Wait(lines.collect::<Vec<_>>().join("\n")),
        })
    });
    loop {
        thread::park();
    }
}
