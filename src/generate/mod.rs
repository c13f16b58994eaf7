//! The output of `generate`: the plan, the image derivations and the files for the cluster.

mod directory;

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Component, Path, PathBuf};

use anyhow::Result;

pub use directory::Output;

use crate::manifests;
use crate::node::MAIN;
use crate::plan::Plan;
use crate::read::eval::{embedded, nix_path, nix_string};

/// Contents by path below the output.
pub type Files = BTreeMap<String, Vec<u8>>;

/// How `images.nix` finds the node again.
pub enum Origin<'a> {
    /// A module file. The output then holds a copy of the project's modules.
    File {
        module: &'a Path,
        output: &'a Path,
    },
    Flake {
        url: &'a str,
        name: &'a str,
    },
}

const PROJECT_COPY: &str = ".pod-roles/source";

/// `tags` are those that evaluation gave; `images.nix` refuses to build an image with another one.
pub fn files(plan: &Plan, origin: &Origin, tags: &BTreeMap<String, String>) -> Result<Files> {
    let rendered = manifests::render(plan).into_iter();
    let mut files: Files = rendered.map(|(path, text)| (path, text.into())).collect();
    files.insert("plan.json".into(), plan.json().into());
    files.insert("images.nix".into(), images_nix(plan, origin, tags)?.into());
    if let Origin::File { .. } = origin {
        for (name, contents) in embedded::FILES {
            files.insert(format!("{PROJECT_COPY}/{name}"), contents.to_vec());
        }
    }
    Ok(files)
}

fn images_nix(plan: &Plan, origin: &Origin, tags: &BTreeMap<String, String>) -> Result<String> {
    let (arguments, node) = match origin {
        Origin::File { module, output } => (
            "{\n  nixpkgs ? <nixpkgs>,\n}:\n",
            format!(
                "import ./{PROJECT_COPY}/nix/eval-node.nix {{\n    inherit nixpkgs;\n    module = ./. + {};\n  }}",
                nix_path(&Path::new("/").join(relative(module, output)))?
            ),
        ),
        Origin::Flake { url, name } => (
            "",
            format!(
                "(builtins.getFlake {}).nixosConfigurations.{}",
                nix_string(url),
                nix_string(name)
            ),
        ),
    };
    let mut text = format!(
        r#"# Written by `pod-roles generate`: the image of each pod. Build one with `nix-build images.nix -A main`.
{arguments}let
  node = {node};
  inherit (node.config.system.build.podRoles) images;

  # The manifests name an image by its tag. With no tag, they were written without Nix.
  image =
    pod: tag:
    if tag == null || images.${{pod}}.tag == tag then
      images.${{pod}}
    else
      throw "The image of `${{pod}}` is no longer the one in the manifests. Run `pod-roles generate` again.";
in
{{
"#
    );
    for pod in std::iter::once(MAIN).chain(plan.roles.keys().map(String::as_str)) {
        let tag = tags.get(pod).or(tags.get(MAIN));
        let (pod, tag) = (
            nix_string(pod),
            tag.map_or("null".into(), |tag| nix_string(tag)),
        );
        writeln!(text, "  {pod} = image {pod} {tag};")?;
    }
    Ok(text + "}\n")
}

/// The way from the directory `from` to `to`. Both are canonical.
fn relative(to: &Path, from: &Path) -> PathBuf {
    let shared = to
        .components()
        .zip(from.components())
        .take_while(|(a, b)| a == b)
        .count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    up.chain(to.components().skip(shared)).collect()
}
