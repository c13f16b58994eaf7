//! Waits for a node's pods, and tells early when waiting will not help.

use std::collections::{BTreeMap, BTreeSet};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Result;
use pod_spec::Mounts;
use pod_spec::report::{Severity, Trouble};
use rayon::prelude::*;
use serde_json::Value;

use super::Cluster;
use super::pod::{LivePod, condition};
use crate::json::{entries, name, text};
use crate::manifests::pod_of;
use crate::progress::spinner;

const ROUND: Duration = Duration::from_secs(2);
/// A unit may fail for a moment while the server that it needs starts in another pod.
const FOR_A_UNIT: Duration = Duration::from_secs(15);
/// A registry may fail once, and an old pod holds its part of a quota until it has ended.
const FOR_THE_CLUSTER: Duration = Duration::from_secs(60);
/// An autoscaler needs some minutes for a new host.
const FOR_A_HOST: Duration = Duration::from_secs(300);
const LOG_LINES: usize = 20;

#[derive(Default)]
pub struct Outcome {
    /// A text for each thing that is not up. There is none if all pods are ready.
    pub failures: Vec<String>,
    /// The same for jobs whose last run has failed.
    pub failed_jobs: Vec<String>,
}

/// Why a Deployment is not up yet.
struct Delay {
    /// The name of the pod, or else of the Deployment.
    object: String,
    container: Option<String>,
    reason: String,
    /// How long it may last. `None` is for as long as the whole wait.
    patience: Option<Duration>,
}

/// What is known of each container's restarts from the first look at it.
type Restarts = BTreeMap<(String, String), u64>;

pub fn wait(cluster: &Cluster, timeout: Duration) -> Result<Outcome> {
    let (progress, start) = (spinner("waiting for the pods"), Instant::now());
    let (mut restarts, mut since) = (Restarts::new(), BTreeMap::new());
    let (mut well, mut outcome) = (BTreeSet::new(), Outcome::default());
    loop {
        let objects = cluster.own("deployments,replicasets,pods")?;
        let (mut delays, mut pods) = (Vec::new(), Vec::new());
        for deployment in objects
            .iter()
            .filter(|it| it["kind"] == "Deployment" && pod_of(it).is_some())
        {
            let current = current_pods(deployment, &objects);
            delays.extend(of_deployment(deployment, &current));
            pods.extend(
                current
                    .into_iter()
                    .filter(|it| !(it.is_ready() && well.contains(it.name()))),
            );
        }
        let reports: Vec<_> = pods.par_iter().map(|&it| report(cluster, it)).collect();
        for (pod, report) in pods.into_iter().zip(reports) {
            let (jobs, troubles): (Vec<_>, _) = report
                .into_iter()
                .partition(|it| it.severity == Severity::FailedJob);
            let own = of_pod(pod, troubles, &mut restarts);
            if own.is_empty() && well.insert(pod.name().to_owned()) {
                let jobs = jobs.into_iter().map(|it| of_unit(pod, it));
                outcome
                    .failed_jobs
                    .extend(jobs.map(|it| describe(cluster, &it)));
            }
            delays.extend(own);
        }

        let key = |it: &Delay| (it.object.clone(), it.container.clone(), it.patience);
        let keys = delays.iter().map(key);
        since = keys
            .map(|it| (it.clone(), since.remove(&it).unwrap_or_else(Instant::now)))
            .collect();
        let is_over = |it: &Delay| {
            it.patience
                .is_some_and(|most| since[&key(it)].elapsed() >= most)
        };
        if delays.iter().any(is_over) {
            delays.retain(|it| it.patience.is_some());
        } else if !delays.is_empty() && start.elapsed() < timeout {
            let shown = delays
                .iter()
                .max_by_key(|it| (it.patience.is_some(), it.container.is_some()));
            shown.inspect(|it| progress.set_message(format!("{}: {}", it.object, it.reason)));
            sleep(ROUND);
            continue;
        }
        // The replicas of a role mostly fail alike.
        let mut seen = BTreeSet::new();
        delays.retain(|it| seen.insert((it.container.clone(), it.reason.clone())));
        outcome.failures = delays.iter().map(|it| describe(cluster, it)).collect();
        return Ok(outcome);
    }
}

/// The pods of the Deployment's newest ReplicaSet that have not been told to end.
fn current_pods<'a>(deployment: &Value, objects: &'a [Value]) -> Vec<LivePod<'a>> {
    let revision =
        |it: &Value| it["metadata"]["annotations"]["deployment.kubernetes.io/revision"].clone();
    let owned_by = |owner: &Value| {
        let uid = owner["metadata"]["uid"].clone();
        let is_owned = move |it: &&Value| {
            entries(&it["metadata"]["ownerReferences"]).any(|it| it["uid"] == uid)
        };
        objects.iter().filter(is_owned)
    };
    let sets = owned_by(deployment).filter(|it| revision(it) == revision(deployment));
    let pods = sets.flat_map(owned_by).map(LivePod);
    pods.filter(|it| !it.is_leaving() && !it.has_ended())
        .collect()
}

fn of_deployment(deployment: &Value, pods: &[LivePod]) -> Option<Delay> {
    let number = |path| {
        deployment
            .pointer(path)
            .and_then(Value::as_u64)
            .unwrap_or_default()
    };
    let wanted = number("/spec/replicas");
    let is_seen = number("/status/observedGeneration") >= number("/metadata/generation");
    let has_all = pods.len() as u64 >= wanted && number("/status/updatedReplicas") >= wanted;
    let refusal = condition(deployment, "ReplicaFailure");
    let (reason, patience) = match () {
        () if is_seen && has_all && number("/status/replicas") <= wanted => return None,
        () if refusal["status"] == "True" => (text(&refusal["message"]), Some(FOR_THE_CLUSTER)),
        () => ("its pods are being replaced", None),
    };
    Some(Delay {
        object: format!("deployment/{}", name(deployment)),
        container: None,
        reason: reason.into(),
        patience,
    })
}

/// What the pod says of its units. One that cannot be asked has only its status to speak for it.
fn report(cluster: &Cluster, pod: LivePod) -> Vec<Trouble> {
    if let Some(sidecar) = pod.sidecar() {
        let answer = pod
            .runs(sidecar)
            .then(|| pod.ask(cluster, sidecar, &["unit", "report"]).ok());
        return answer
            .flatten()
            .and_then(|it| serde_json::from_str(&it).ok())
            .unwrap_or_default();
    }
    let probes = [("alive", Severity::Stuck), ("ready", Severity::Starting)].into_iter();
    let failed = probes
        .filter(|_| !pod.is_ready() && pod.runs(Mounts::NODE))
        .find_map(|(probe, severity)| {
            let error = pod
                .ask(cluster, Mounts::NODE, &["node", probe])
                .err()?
                .to_string();
            let reason = error
                .lines()
                .find_map(|it| it.strip_prefix("pod-init: "))?
                .into();
            let container = Mounts::NODE.into();
            Some(Trouble {
                container,
                reason,
                severity,
            })
        });
    Vec::from_iter(failed)
}

fn of_unit(pod: LivePod, trouble: Trouble) -> Delay {
    Delay {
        object: format!("pod/{}", pod.name()),
        container: Some(trouble.container),
        reason: trouble.reason,
        patience: (trouble.severity == Severity::Stuck).then_some(FOR_A_UNIT),
    }
}

fn of_pod(pod: LivePod, troubles: Vec<Trouble>, restarts: &mut Restarts) -> Vec<Delay> {
    let delay = |container: Option<&str>, reason: String, patience| Delay {
        object: format!("pod/{}", pod.name()),
        container: container.map(String::from),
        reason,
        patience,
    };
    if pod.0["spec"]["nodeName"].is_null() {
        let why = text(&condition(pod.0, "PodScheduled")["message"]);
        return vec![delay(
            None,
            format!("it has no host yet. {why}"),
            Some(FOR_A_HOST),
        )];
    }
    let mut of_units: Vec<_> = troubles.into_iter().map(|it| of_unit(pod, it)).collect();
    let mut delays = Vec::new();
    for status in pod.statuses() {
        let (container, waiting) = (text(&status["name"]), &status["state"]["waiting"]);
        let of_unit = of_units
            .extract_if(.., |it| it.container.as_deref() == Some(container))
            .next();
        let count = status["restartCount"].as_u64().unwrap_or_default();
        let first = *restarts
            .entry((pod.name().into(), container.into()))
            .or_insert(count);
        let (why, is_down) = (
            text(&waiting["reason"]),
            status["ready"] != true || of_unit.is_some(),
        );
        let own = |reason, patience| delay(Some(container), reason, patience);
        delays.extend(if is_down && (count >= first + 2 || why == "CrashLoopBackOff" && count >= 2) {
            let last = &status["lastState"]["terminated"];
            let (cause, code) = (text(&last["reason"]), &last["exitCode"]);
            let of_unit = of_unit.map_or(String::new(), |it| format!("; {}", it.reason));
            let reason = format!("{container} keeps crashing ({count} restarts, last by {cause} with the status {code}){of_unit}");
            Some(own(reason, Some(FOR_A_UNIT)))
        } else if why.contains("Err") || why.contains("Image") {
            let reason = format!("{container} cannot start: {}", text(&waiting["message"]));
            Some(own(reason, Some(FOR_THE_CLUSTER)))
        } else if waiting.is_object() {
            None
        } else {
            of_unit.or_else(|| is_down.then(|| own(format!("the container {container} is not ready"), None)))
        });
    }
    if delays.is_empty() && !pod.is_ready() {
        delays.push(delay(None, "its containers have not started".into(), None));
    }
    delays
}

/// The reason, with the end of the container's log, or else with the warnings of Kubernetes.
fn describe(
    cluster: &Cluster,
    Delay {
        object,
        container,
        reason,
        ..
    }: &Delay,
) -> String {
    let read = |arguments: &[&str]| cluster.run(arguments, "").unwrap_or_default();
    let (source, text) = match container {
        Some(container) => {
            let tail = format!("--tail={LOG_LINES}");
            let logs = ["logs", object, "--container", container, &tail];
            // While a container waits for its next start, both are the log of its last run.
            let (previous, current) = (read(&[&logs[..], &["--previous"]].concat()), read(&logs));
            // The kubelet answers so when it has removed that container.
            let text = if previous == current || previous.starts_with("unable to retrieve") {
                current
            } else {
                previous + &current
            };
            (
                format!("the end of the log of the container {container}"),
                text,
            )
        }
        None => {
            let events = ["events", "--for", object, "--types=Warning", "--no-headers"];
            ("its warnings".into(), read(&events))
        }
    };
    let lines: Vec<_> = text.lines().collect();
    let lines = lines[lines.len().saturating_sub(LOG_LINES)..].iter();
    let lines: String = lines.map(|it| format!("  | {it}\n")).collect();
    match lines.is_empty() {
        true => format!("{object}: {reason}\n"),
        false => format!("{object}: {reason}\n  = {source}:\n{lines}"),
    }
}
