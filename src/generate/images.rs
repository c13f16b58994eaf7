//! `images.nix`, and the files that it imports.
//!
//! It names everything on this machine by a path relative to itself, so the output can be committed
//! beside the node and used in any checkout.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Component, Path, PathBuf};

use anyhow::Result;

use super::Files;
use super::record::checksum;
use crate::read::eval::{FlakeUrl, embedded, nix_path, nix_string};

const URL_PATH: &str = ".pod-roles/url-path.nix";
/// Higher levels take several times as long, and save a few percent.
const ZSTD_LEVEL: i32 = 9;

/// Where `images.nix` finds the node again.
pub enum NodeSource {
    /// A module file. The output then holds an archive of the project, which evaluates it.
    File(PathBuf),
    Flake {
        url: FlakeUrl,
        name: String,
    },
}

/// `tags` has every pod. `images.nix` refuses to build an image whose tag is no longer that one.
pub fn files(
    source: &NodeSource,
    output: &Path,
    tags: &BTreeMap<&str, Option<&str>>,
) -> Result<Files> {
    let mut files = Files::new();
    let from_output = |path: &Path| {
        let way = Path::new("/").join(relative(path, output));
        anyhow::Ok(format!("./. + {}", nix_path(&way)?))
    };
    let mut in_url = |path: &str| {
        files.insert(URL_PATH.into(), include_bytes!("url-path.nix").into());
        format!("${{import ./{URL_PATH} ({path})}}")
    };

    let (arguments, node) = match source {
        NodeSource::File(module) => {
            let archive = project_archive()?;
            // Nix remembers what it unpacked by its URL, so another archive needs another name.
            let name = format!(".pod-roles/source-{}.tar.zst", &checksum(&archive)[..12]);
            let node = format!(
                r#"project = builtins.fetchTarball "file://{}";
  node = import (project + "/nix/eval-node.nix") {{
    inherit nixpkgs;
    module = {};
  }};"#,
                in_url(&format!("./. + \"/{name}\"")),
                from_output(module)?
            );
            files.insert(name, archive);
            ("{\n  nixpkgs ? <nixpkgs>,\n}:\n", node)
        }
        NodeSource::Flake { url, name } => {
            let url = match url {
                FlakeUrl::Remote(url) => nix_string(url),
                FlakeUrl::Local {
                    scheme,
                    path,
                    query,
                } => {
                    let url = format!("\"{scheme}{}\"", in_url(&from_output(path)?));
                    match query.as_str() {
                        "" => url,
                        query => format!("({url} + {})", nix_string(query)),
                    }
                }
            };
            let name = nix_string(name);
            let node = format!(
                "flake = builtins.getFlake {url};\n  node = flake.nixosConfigurations.{name};"
            );
            ("", node)
        }
    };

    let mut text = format!(
        r#"# Written by `pod-roles generate`: the image of each pod. Build one with `nix-build images.nix -A main`.
{arguments}let
  {node}
  inherit (node.config.system.build.podRoles) images;

  # With no tag, the manifests were written without Nix, or with `--tag`.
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
    for (pod, tag) in tags {
        let (pod, tag) = (nix_string(pod), tag.map_or("null".into(), nix_string));
        writeln!(text, "  {pod} = image {pod} {tag};")?;
    }
    files.insert("images.nix".into(), (text + "}\n").into());
    Ok(files)
}

/// The embedded project. Its bytes depend on nothing but the files' names and contents.
fn project_archive() -> Result<Vec<u8>> {
    let mut archive = tar::Builder::new(zstd::Encoder::new(Vec::new(), ZSTD_LEVEL)?);
    for (name, contents) in embedded::FILES {
        let mut header = tar::Header::new_gnu();
        header.set_size(contents.len() as u64);
        header.set_mode(0o644);
        header.set_uid(0);
        header.set_gid(0);
        archive.append_data(&mut header, format!("pod-roles/{name}"), *contents)?;
    }
    Ok(archive.into_inner()?.finish()?)
}

/// The way from the directory `from` to `to`. Both are canonical.
fn relative(to: &Path, from: &Path) -> PathBuf {
    let pairs = to.components().zip(from.components());
    let shared = pairs.take_while(|(a, b)| a == b).count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    up.chain(to.components().skip(shared)).collect()
}
