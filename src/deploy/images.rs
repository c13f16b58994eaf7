//! The way of the images into a cluster: through a registry, or straight into a local one.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::File;
use std::io::BufWriter;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::Deployment;
use crate::cluster::Cluster;
use crate::image::{self, ExistingTag};
use crate::json::{entries, text};
use crate::node::{Node, Settings};
use crate::progress::spinner;

pub enum Destination {
    Registry,
    /// A command of the shell, which has an archive on its standard input and the file in `$1`.
    Load(String),
}

impl Destination {
    /// `None` if the node names no registry, and the cluster is not known to be a local one.
    pub fn find(node: &Node, cluster: &Cluster, load: Option<String>) -> Result<Option<Self>> {
        if load.is_some() || node.k8s.registry != Settings::default().registry {
            return Ok(Some(load.map_or(Self::Registry, Self::Load)));
        }
        let config = cluster
            .objects(&["config", "view", "--minify"])?
            .pop()
            .unwrap_or_default();
        let own = &config["clusters"][0];
        let mut extensions = entries(&own["cluster"]["extensions"]);
        let is_minikube =
            extensions.any(|it| it["extension"]["provider"] == "minikube.sigs.k8s.io");
        let version = cluster.objects(&["version"])?.pop().unwrap_or_default();
        let is_k3s = text(&version["serverVersion"]["gitVersion"]).contains("+k3s");
        let is_here = ["//127.0.0.1:", "//localhost:", "//[::1]:"]
            .iter()
            .any(|it| text(&own["cluster"]["server"]).contains(it));
        let context = cluster.context.as_deref().unwrap_or_default();
        let mut names = [text(&own["name"]), context].into_iter();
        Ok(names
            .find_map(|it| own_command(it, is_minikube, is_k3s && is_here))
            .map(Self::Load))
    }

    pub fn send(&self, layout: &Path, reference: &str, push_arguments: &[OsString]) -> Result<()> {
        let Self::Load(command) = self else {
            return image::push(layout, reference, ExistingTag::Keep, push_arguments);
        };
        let archive = tempfile::Builder::new().suffix(".tar").tempfile()?;
        let progress = spinner(format!("packing {reference}"));
        image::write_archive(layout, reference, BufWriter::new(archive.as_file()))?;
        drop(progress);
        let load = duct::cmd!("sh", "-c", command, "sh", archive.path());
        let load = load
            .stdin_file(File::open(archive.path())?)
            .stdout_to_stderr();
        let status = load.unchecked().run().context("cannot run sh")?.status;
        ensure!(status.success(), "`{command}` could not load {reference}");
        Ok(())
    }
}

/// The tools name a cluster in the kubeconfig after themselves.
fn own_command(cluster: &str, is_minikube: bool, is_local_k3s: bool) -> Option<String> {
    let quoted = crate::manifests::quoted;
    if let Some(name) = cluster.strip_prefix("kind-") {
        Some(format!(
            "kind load image-archive \"$1\" --name {}",
            quoted(name)
        ))
    } else if let Some(name) = cluster.strip_prefix("k3d-") {
        Some(format!(
            "k3d image import \"$1\" --cluster {}",
            quoted(name)
        ))
    } else if is_minikube || cluster == "minikube" {
        Some(format!(
            "minikube image load \"$1\" --profile {}",
            quoted(cluster)
        ))
    } else {
        let sudo = if rustix::process::geteuid().is_root() {
            ""
        } else {
            "sudo "
        };
        is_local_k3s.then(|| format!("{sudo}k3s ctr --namespace k8s.io images import -"))
    }
}

/// The images of the Deployments that are up. The cluster needs none of them again.
pub fn in_use<'a>(deployment: &'a Deployment) -> BTreeSet<&'a str> {
    let up = deployment.live.iter().filter(|it| {
        let status = &it["status"];
        status["observedGeneration"] == it["metadata"]["generation"]
            && ["replicas", "updatedReplicas", "readyReplicas"]
                .iter()
                .all(|field| status[field] == it["spec"]["replicas"])
    });
    let containers = up.flat_map(|it| entries(&it["spec"]["template"]["spec"]["containers"]));
    containers.map(|it| text(&it["image"])).collect()
}

#[test]
fn each_local_cluster_is_loaded_by_its_own_tool() {
    let command = |cluster, is_minikube, is_k3s| {
        own_command(cluster, is_minikube, is_k3s).unwrap_or_default()
    };
    assert_eq!(
        command("kind-it's", false, false),
        r#"kind load image-archive "$1" --name 'it'\''s'"#
    );
    assert_eq!(
        command("k3d-dev", false, true),
        r#"k3d image import "$1" --cluster 'dev'"#
    );
    assert_eq!(
        command("dev", true, false),
        r#"minikube image load "$1" --profile 'dev'"#
    );
    assert!(
        command("default", false, true).ends_with("k3s ctr --namespace k8s.io images import -")
    );
    assert_eq!(command("production", false, false), "");
}
