//! Keeps the addresses of a role's replicas in a file.

use std::collections::BTreeSet;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::{Api, ApiAccess, variable};
use crate::files::replace;
use crate::init::Init;
use crate::log::{Status, say};

const INTERVAL: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    access: ApiAccess,
    /// The labels of the replicas
    #[arg(long, value_parser = not_blank)]
    selector: String,
    /// A number, or the name of a container port
    #[arg(long, value_parser = not_blank)]
    port: String,
    /// Where `seeds` and `self` go
    #[arg(long, default_value = pod_spec::names::PEERS)]
    directory: PathBuf,
}

fn not_blank(text: &str) -> Result<String> {
    ensure!(!text.trim().is_empty(), "it is blank");
    Ok(text.into())
}

#[derive(Deserialize)]
struct PodList {
    items: Vec<Pod>,
}

#[derive(Deserialize)]
struct Pod {
    metadata: Metadata,
    spec: Spec,
    #[serde(default)]
    status: PodStatus,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    name: String,
    deletion_timestamp: Option<String>,
}

#[derive(Deserialize)]
struct Spec {
    containers: Vec<Container>,
}

#[derive(Deserialize)]
struct Container {
    #[serde(default)]
    ports: Vec<ContainerPort>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ContainerPort {
    name: Option<String>,
    container_port: i64,
}

#[derive(Default, Deserialize)]
struct PodStatus {
    phase: Option<String>,
    /// The primary address. A pod of a dual-stack cluster has one more in `podIPs`.
    #[serde(rename = "podIP")]
    pod_ip: Option<String>,
}

impl Pod {
    /// `None` for a pod that has no address yet, or that is on its way out.
    fn seed(&self, port: &str) -> Result<Option<SocketAddr>> {
        let is_finished = matches!(self.status.phase.as_deref(), Some("Succeeded" | "Failed"));
        let address = self.status.pod_ip.as_deref().unwrap_or_default();
        if is_finished || self.metadata.deletion_timestamp.is_some() || address.is_empty() {
            return Ok(None);
        }
        let address: IpAddr = address
            .parse()
            .with_context(|| format!("address {address}"))?;
        let number = port.parse().ok().or_else(|| {
            let mut ports = self
                .spec
                .containers
                .iter()
                .flat_map(|container| &container.ports);
            let named = ports.find(|named| named.name.as_deref() == Some(port))?;
            Some(named.container_port)
        });
        let number = number.with_context(|| format!("it has no port {port}"))?;
        let valid = u16::try_from(number).ok().filter(|&number| number != 0);
        let number = valid.with_context(|| format!("port {number} is out of range"))?;
        Ok(Some((address, number).into()))
    }
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut init = Init::new()?;
    let api = Api::new(&args.access)?;
    let own_name = variable(pod_spec::names::POD_NAME_VARIABLE)?;
    let mut status = Status::default();
    while !init.stopping() {
        let mut problems = Vec::new();
        if let Err(error) = refresh(&api, &args, &own_name, &mut problems) {
            problems.push(format!("{error:#}; trying again"));
        }
        status.set(problems.join("; "));
        init.wait(INTERVAL);
    }
    Ok(ExitCode::SUCCESS)
}

fn refresh(api: &Api, args: &Args, own_name: &str, skipped: &mut Vec<String>) -> Result<()> {
    let path = format!("/api/v1/namespaces/{}/pods", args.access.namespace);
    let pods = api.get::<PodList>(&path, &[("labelSelector", &args.selector)]);
    let mut seeds = BTreeSet::new();
    for pod in pods.context("cannot list the pods")?.items {
        let name = &pod.metadata.name;
        match pod.seed(&args.port) {
            Ok(Some(seed)) => {
                seeds.insert(seed);
                if name == own_name {
                    let line = format!("{seed}\n");
                    replace(&args.directory.join("self"), line.as_bytes(), 0o444)?;
                }
            }
            Ok(None) => {}
            Err(error) => skipped.push(format!("skipping the pod {name}: {error:#}")),
        }
    }
    // A replica that read an empty list would found a cluster of its own.
    ensure!(!seeds.is_empty(), "no replica has an address");
    let lines: String = seeds.iter().map(|seed| format!("{seed}\n")).collect();
    if replace(&args.directory.join("seeds"), lines.as_bytes(), 0o444)? {
        say(format_args!("seeds: {}", lines.trim().replace('\n', " ")));
    }
    Ok(())
}
