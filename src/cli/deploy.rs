//! `pod-roles deploy`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::generate::{planned, refuse};
use super::input::{NodeArgs, Reading};
use super::{Status, print, print_to_stderr};
use crate::cluster::{self, Cluster, rollout};
use crate::deploy::images::{self, Destination};
use crate::deploy::{Deployment, Running, Source, egress, lacks};
use crate::diff::DangerKind;
use crate::plan::Plan;
use crate::progress::spinner;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    node: NodeArgs,
    /// The context of kubectl [default: its current one]
    #[arg(long)]
    context: Option<String>,
    /// Do not ask before changing the cluster
    #[arg(long, short)]
    yes: bool,
    /// Say what would change and what the cluster lacks, and build and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Go on despite a danger of this kind
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    accept: Vec<DangerKind>,
    /// In place of a push, give each image to this shell command, as an archive on stdin and in the file $1
    #[arg(long, value_name = "COMMAND")]
    load: Option<String>,
    /// An argument for `skopeo copy`, such as `--dest-authfile=FILE`
    #[arg(
        long,
        value_name = "ARG",
        conflicts_with = "load",
        allow_hyphen_values = true
    )]
    push_arg: Vec<OsString>,
    /// How long to wait for pods that are still starting
    #[arg(long, value_name = "SECONDS", default_value_t = TIMEOUT_SECONDS)]
    timeout: u64,
    /// Fail on a warning too
    #[arg(long)]
    deny_warnings: bool,
}

pub(super) const TIMEOUT_SECONDS: u64 = 900;

pub fn run(args: Args) -> Result<Status> {
    let given = args.context.clone();
    let context = std::thread::spawn(|| cluster::context(given));
    let mut reading = match planned(&args.node, false, args.deny_warnings)? {
        Ok(reading) => reading,
        Err(status) => return Ok(status),
    };
    ensure!(
        !reading.images.is_empty(),
        "images need Nix and `<nixpkgs>`, and no `--no-eval`"
    );
    let context = context.join().expect("it only runs kubectl")?;
    let cluster = Cluster::new(context, &reading.node);
    let node = reading.node.name.clone();
    print(&format!("The node `{node}` goes to {cluster}.\n\n"))?;

    let progress = spinner("asking the cluster");
    let running = Running::fetch(&cluster, &reading.node).context("cannot ask the cluster")?;
    let mut notes = permit_egress(&cluster, &running, &mut reading)?;
    let (plan, source) = (Plan::new(&reading.node, ""), Source::of(&reading.target));
    let deployment = Deployment::prepare(&plan, &cluster, &source, running)?;
    let diff = deployment.diff()?;
    let in_use = images::in_use(&deployment);
    let mut needed = BTreeMap::<String, &Path>::new();
    for pod in plan.pods.iter().filter(|it| !in_use.contains(&*it.image())) {
        let derivation = reading
            .images
            .get(pod.name)
            .context("Nix did not tell an image")?;
        needed.insert(pod.image(), derivation);
    }
    let is_up_to_date =
        diff.changes_nothing() && deployment.is_recorded() && deployment.refusal.is_none();
    let is_up = plan
        .pods
        .iter()
        .all(|it| it.request.replicas == 0 || in_use.contains(&*it.image()));
    if is_up_to_date && is_up {
        drop(progress);
        print("Nothing changes.\n")?;
        return match args.dry_run {
            true => Ok(Status::Pass),
            false => wait(&cluster, args.timeout),
        };
    }

    let mut lacks = lacks::find(&deployment)?;
    let destination = Destination::find(plan.node, &cluster, args.load.clone())?;
    match &destination {
        _ if needed.is_empty() => {}
        None => lacks.push("A way for the images: set `fediversity.k8s.registry`, or pass `--load COMMAND`. Only kind, k3d, minikube and a k3s on this machine need neither.".into()),
        Some(Destination::Registry) => notes.push(format!("The images go to {}.", plan.node.k8s.registry)),
        Some(Destination::Load(command)) => notes.push(format!("The images are loaded by: {command}")),
    }
    if !deployment.has_namespace {
        notes.push(format!(
            "The namespace is created, at the level \"{}\" of Pod Security.",
            deployment.level()
        ));
    }
    if plan.node.k8s.openbao.address.is_some() {
        notes.push(
            "OpenBao gets its policies only from `openbao/load.sh` of `pod-roles generate`.".into(),
        );
    }
    drop(progress);
    if deployment.is_new() {
        let pods: String = plan
            .pods
            .iter()
            .map(|it| format!("- `{}` is new\n", it.object_name()))
            .collect();
        print(&format!("### Pods\n\n{pods}\n"))?;
    } else if deployment.refusal.is_none() {
        print(&(diff.markdown() + "\n"))?;
    }
    notes.iter().try_for_each(|it| print(&format!("{it}\n")))?;
    if !lacks.is_empty() {
        let lines: String = lacks.iter().map(|it| format!("- {it}\n")).collect();
        print_to_stderr(&format!(
            "error: the cluster lacks what the node needs, so nothing was changed\n{lines}"
        ));
    }
    // Objects that the API server has not completed differ from its own in each default.
    let dangers = if deployment.refusal.is_none() {
        &diff.dangers[..]
    } else {
        &[]
    };
    if refuse(dangers, &args.accept) || !lacks.is_empty() {
        return Ok(Status::Errors);
    }
    if args.dry_run {
        return Ok(Status::Pass);
    }
    ensure!(
        args.yes || ask(&cluster)?,
        "nothing was changed; `--yes` answers the question"
    );

    if let Some(destination) = destination.filter(|_| !needed.is_empty()) {
        let layouts = args
            .node
            .nix()
            .build(&Vec::from_iter(needed.values().copied()))?;
        for (reference, derivation) in needed {
            let layout = layouts
                .get(derivation)
                .context("Nix did not tell an image's output")?;
            destination.send(layout, &reference, &args.push_arg)?;
        }
    }
    let progress = spinner("applying the manifests");
    deployment.apply()?;
    drop(progress);
    wait(&cluster, args.timeout)
}

/// Gives the node its policy for egress where the namespace needs one. Returns what to tell of that.
fn permit_egress(
    cluster: &Cluster,
    running: &Running,
    Reading { node, .. }: &mut Reading,
) -> Result<Vec<String>> {
    if !node.k8s.egress.api_servers.is_empty() || !egress::is_denied(&running.policies, node) {
        return Ok(Vec::new());
    }
    node.k8s.egress.api_servers = egress::api_servers(cluster)?;
    Ok(vec![match node.k8s.egress.api_servers.is_empty() {
        true => "The namespace denies egress, and this account may not see where the API server is. Unless a policy of yours lets the pods reach it, set `fediversity.k8s.egress.apiServers`.",
        false => "The namespace denies egress. The node's policy permits DNS, its own pods and what pod-roles needs. Permit the rest yourself.",
    }.into()])
}

fn ask(cluster: &Cluster) -> Result<bool> {
    print_to_stderr(&format!("Deploy to {cluster}? [y/N] "));
    let answer = std::io::stdin()
        .lines()
        .next()
        .transpose()?
        .unwrap_or_default();
    Ok(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}

pub(super) fn wait(cluster: &Cluster, seconds: u64) -> Result<Status> {
    let outcome = rollout::wait(cluster, Duration::from_secs(seconds))?;
    for (kind, texts) in [
        ("warning", &outcome.failed_jobs),
        ("error", &outcome.failures),
    ] {
        texts
            .iter()
            .for_each(|it| print_to_stderr(&format!("{kind}: {it}")));
    }
    if !outcome.failures.is_empty() {
        return Ok(Status::Errors);
    }
    print("All pods are ready.\n")?;
    Ok(Status::Pass)
}
