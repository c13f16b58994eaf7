//! Lets the replicas of a role restart one after the other, by a Lease that one holds at a time.

use std::hash::{BuildHasher, RandomState};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};

use super::{Api, ApiAccess, variable};
use crate::init::Init;
use crate::log::{Status, say};
use crate::turn::{Step, Turn};

const INTERVAL: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    access: ApiAccess,
    #[command(flatten)]
    turn: Turn,
    /// The name of the Lease
    #[arg(long)]
    lease: String,
    /// How long a replica that is back keeps the Lease, so that connections reach it again
    #[arg(long)]
    settle_seconds: u64,
    /// How long one replica can keep the others waiting
    #[arg(long, default_value_t = 300)]
    patience_seconds: u64,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut init = Init::new()?;
    let (namespace, name) = (&args.access.namespace, &args.lease);
    let lease = Lease {
        api: Api::new(&args.access)?,
        name: name.clone(),
        path: format!("/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases/{name}"),
        pod: variable(pod_spec::names::POD_NAME_VARIABLE)?,
    };
    let mut status = Status::default();
    // An earlier container of this pod can have taken it.
    let mut may_hold = true;
    while !init.stopping() {
        match args.turn.step() {
            Some(Step::Wanted) => {
                may_hold = true;
                take_turn(&mut init, &lease, &args);
            }
            None if may_hold => {
                init.wait(Duration::from_secs(args.settle_seconds));
                match lease.release() {
                    Ok(released) => may_hold = !released,
                    Err(error) => status.set(format!("cannot reach the Lease {name}: {error:#}")),
                }
            }
            _ => {}
        }
        init.wait(INTERVAL);
    }
    if may_hold {
        lease.release()?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Measures all waits itself, so the clocks of the machines need not agree.
fn take_turn(init: &mut Init, lease: &Lease, args: &Args) {
    let patience = Duration::from_secs(args.patience_seconds);
    // The old secret can expire, so the pod restarts even if the API server is away. It then
    // waits for a random time, which makes it unlikely that two replicas restart together.
    let chance = RandomState::new().hash_one(&lease.pod) as f64 / u64::MAX as f64;
    let blind_patience = patience.mul_f64(0.1 + 0.4 * chance);
    let mut last_answer = Instant::now();
    let (mut holder, mut held_since) = (String::new(), Instant::now());
    let mut status = Status::default();
    while !init.stopping() && args.turn.step() == Some(Step::Wanted) {
        let overdue = (held_since.elapsed() > patience).then_some(holder.as_str());
        match lease.acquire(overdue) {
            Ok(None) => {
                say("it is this pod's turn to restart");
                args.turn.advance(Step::Wanted, Step::Granted);
                return;
            }
            Ok(Some(other)) => {
                last_answer = Instant::now();
                status.set(format!("waiting for the restart of {other}"));
                if other != holder {
                    (holder, held_since) = (other, last_answer);
                }
            }
            Err(error) if last_answer.elapsed() > blind_patience => {
                say(format_args!("restarting without the Lease: {error:#}"));
                args.turn.advance(Step::Wanted, Step::Granted);
                return;
            }
            Err(error) => status.set(format!("cannot take the Lease: {error:#}")),
        }
        init.wait(INTERVAL);
    }
}

struct Lease {
    api: Api,
    name: String,
    path: String,
    pod: String,
}

impl Lease {
    /// Takes the Lease if it is free or `overdue` holds it. Otherwise returns its holder.
    fn acquire(&self, overdue: Option<&str>) -> Result<Option<String>> {
        let (mut lease, holder) = self.read()?;
        if holder.is_some() && holder.as_deref() != overdue {
            return Ok(holder.filter(|holder| *holder != self.pod));
        }
        lease["spec"]["holderIdentity"] = self.pod.as_str().into();
        let taken = self.api.update(&self.path, &lease)?;
        Ok((!taken).then(|| "another replica".into()))
    }

    /// Tells whether the Lease is now not ours.
    fn release(&self) -> Result<bool> {
        let (mut lease, holder) = self.read()?;
        if holder.as_ref() != Some(&self.pod) {
            return Ok(true);
        }
        lease["spec"]["holderIdentity"] = Value::Null;
        self.api.update(&self.path, &lease)
    }

    /// The manifests hold the Lease, but Argo CD does not apply that kind by default. A PUT makes
    /// one, and unlike a POST it lets the role's right to create be limited to this one name.
    fn create(&self) -> Result<Value> {
        let lease = json!({
            "apiVersion": "coordination.k8s.io/v1",
            "kind": "Lease",
            "metadata": { "name": self.name },
        });
        // The PUT fails if another replica was quicker, and then the Lease is there all the same.
        let made = self.api.update(&self.path, &lease);
        self.api
            .get(&self.path, &[])
            .map_err(|error| made.err().unwrap_or(error))
    }

    fn read(&self) -> Result<(Value, Option<String>)> {
        let lease: Value = match self.api.get(&self.path, &[]) {
            Err(error) if matches!(error.downcast_ref(), Some(ureq::Error::StatusCode(404))) => {
                self.create()?
            }
            lease => lease?,
        };
        let holder = lease["spec"]["holderIdentity"].as_str();
        let holder = holder.filter(|holder| !holder.is_empty()).map(String::from);
        Ok((lease, holder))
    }
}
