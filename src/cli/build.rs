//! `pod-roles build`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::input::NodeArgs;
use super::{Status, print};
use crate::image::{self, ExistingTag};
use crate::plan::Plan;

#[derive(clap::Args)]
#[command(mut_arg("nix_args", |arg| arg.index(3)))]
pub struct Args {
    #[command(flatten)]
    node: NodeArgs,
    /// Only the images of these roles; `main` is the main pod
    #[arg(value_name = "ROLE", index = 2)]
    roles: Vec<String>,
    /// Print the paths of the derivations, and build nothing
    #[arg(long)]
    dry_run: bool,
    /// Copy the images to the registry with skopeo, under the tags that the manifests name
    #[arg(long, conflicts_with = "dry_run")]
    push: bool,
    /// An argument for `skopeo copy`, such as `--dest-authfile=FILE`
    #[arg(
        long,
        value_name = "ARG",
        requires = "push",
        allow_hyphen_values = true
    )]
    push_arg: Vec<OsString>,
    /// Push under this tag, which `generate --tag` was given. It replaces an image of that name
    #[arg(long, requires = "push", value_parser = super::generate::tag)]
    tag: Option<String>,
    /// Fail on a warning too
    #[arg(long)]
    deny_warnings: bool,
}

pub fn run(args: Args) -> Result<Status> {
    let mut reading = args.node.read_with_images()?;
    let status = reading.check(args.deny_warnings);
    if status == Status::Errors {
        return Ok(status);
    }
    ensure!(
        !reading.images.is_empty(),
        "images need Nix and `<nixpkgs>`, and no `--no-eval`"
    );

    let mut existing = ExistingTag::Keep;
    if args.tag.is_some() {
        reading.node.tags.clear();
        existing = ExistingTag::Replace;
    }
    let plan = Plan::new(&reading.node, args.tag.as_deref().unwrap_or_default());
    let all: Vec<_> = plan.pods.iter().map(|pod| pod.name).collect();
    if let Some(role) = args.roles.iter().find(|role| !all.contains(&role.as_str())) {
        bail!("the node has no role `{role}`; it has {}", all.join(", "));
    }
    // By reference, since the roles that run the node's image share one.
    let mut images = BTreeMap::<String, &Path>::new();
    for pod in &plan.pods {
        if args.roles.is_empty() || args.roles.iter().any(|role| role == pod.name) {
            let derivation = reading
                .images
                .get(pod.name)
                .context("Nix did not tell an image")?;
            images.insert(pod.image(), derivation);
        }
    }

    let derivations: Vec<_> = images.values().copied().collect();
    if args.dry_run {
        for derivation in derivations {
            print(&format!("{}\n", derivation.display()))?;
        }
        return Ok(Status::Pass);
    }
    let layouts = args.node.nix().build(&derivations)?;
    for (reference, derivation) in images {
        let layout = layouts
            .get(derivation)
            .context("Nix did not tell an image's output")?;
        if args.push {
            image::push(layout, &reference, existing, &args.push_arg)?;
        }
        print(&format!("{}\n", layout.display()))?;
    }
    Ok(Status::Pass)
}
