//! Asks Nix: for a node's description, and for its images.

pub mod embedded;
mod failure;
mod flake;
mod target;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::value::RawValue;

pub use failure::Failure;
pub use flake::FlakeUrl;
pub use target::{Target, nix_path, nix_string};

use crate::node::{Method, Node};
use crate::signals;

/// The `nix` program, with the user's further arguments.
pub struct Nix<'a> {
    pub args: &'a [OsString],
}

/// The derivation of each image, by `main` or role.
pub type Images = BTreeMap<String, PathBuf>;

/// What `query.nix` gives.
#[derive(Deserialize)]
struct Answer {
    description: Box<RawValue>,
    tags: BTreeMap<String, String>,
    images: Images,
}

impl Nix<'_> {
    fn command(&self, args: &[&str]) -> duct::Expression {
        let features = ["--extra-experimental-features", "nix-command flakes"];
        let args = features.iter().chain(args).map(OsString::from);
        let command = duct::cmd("nix", args.chain(self.args.iter().cloned()));
        command.stdin_null().stdout_capture().unchecked()
    }

    /// The standard output of a command. A command that fails gives a [`Failure`].
    fn read(&self, args: &[&str]) -> Result<String> {
        let nix = self
            .command(args)
            .stderr_capture()
            .start()
            .context("cannot run `nix`")?;
        while nix.wait_timeout(Duration::from_millis(100))?.is_none() {
            if signals::check().is_err() {
                nix.kill()?;
                bail!("the run was told to stop");
            }
        }
        let output = nix.into_output()?;
        if !output.status.success() {
            return Err(
                Failure::new(&String::from_utf8_lossy(&output.stderr), output.status).into(),
            );
        }
        Ok(String::from_utf8(output.stdout)?)
    }

    /// What this machine lacks for the evaluation of a module file, if anything.
    pub fn lacks(&self) -> Result<Option<&'static str>> {
        let probe = "(builtins.tryEval <nixpkgs/nixos>).success";
        match self.read(&["eval", "--impure", "--expr", probe]) {
            Ok(found) if found.trim() == "true" => Ok(None),
            Ok(_) => Ok(Some("`<nixpkgs>` is not in Nix's search path")),
            Err(error) if error.is::<std::io::Error>() => Ok(Some("Nix is not installed")),
            Err(error) => Err(error),
        }
    }

    /// The node; with `with_images`, also the tags and derivations of a sound node's images.
    pub fn evaluate(
        &self,
        target: &Target,
        method: Method,
        with_images: bool,
    ) -> Result<(Node, Images)> {
        let query = format!("({}) {with_images}", include_str!("query.nix"));
        let eval = ["eval", "--json", "--show-trace", "--apply", &query];
        // `moved` is a copy that Nix reads, and the name by which the user knows it.
        let (answer, moved) = match target {
            Target::File(module) => {
                let project = embedded::unpack()?;
                let node = format!(
                    "import (/. + {}) {{ module = /. + {}; method = \"{method}\"; }}",
                    nix_path(&project.path().join("nix/eval-node.nix"))?,
                    nix_path(module)?,
                );
                let answer = self.read(&[&eval[..], &["--impure", "--expr", &node]].concat());
                (
                    answer,
                    Some((project.path().to_owned(), embedded::SHOWN_AS.into())),
                )
            }
            Target::Flake { flake, name } => {
                let node = format!("{flake}#nixosConfigurations.\"{name}\"");
                let moved = self.flake(flake)?.checkout();
                (self.read(&[&eval[..], &[&node]].concat()), moved)
            }
        };
        let relocate = |text: &str| match &moved {
            Some((from, to)) => text.replace(&*from.to_string_lossy(), &to.to_string_lossy()),
            None => text.to_owned(),
        };
        let answer = answer.map_err(|mut error| {
            if let Some(failure) = error.downcast_mut::<Failure>() {
                failure.trace = relocate(&failure.trace);
            }
            error
        })?;

        let answer: Answer = serde_json::from_str(&answer)?;
        let mut node = Node::from_description(answer.description.get())?;
        node.tags = answer.tags;
        let of_units = node
            .systemd_services
            .values_mut()
            .flat_map(|unit| &mut unit.files);
        for file in of_units.chain(&mut node.files) {
            // NixOS names a definition inside an option's value "FILE, via option NAME".
            let name = file.to_string_lossy();
            *file = relocate(name.split(", via option").next().unwrap_or_default()).into();
        }
        Ok((node, answer.images))
    }

    pub fn flake(&self, flake: &str) -> Result<flake::Metadata> {
        Ok(serde_json::from_str(
            &self.read(&["flake", "metadata", "--json", flake])?,
        )?)
    }

    /// Builds derivations, with Nix's log on the terminal, and returns the output of each.
    pub fn build(&self, derivations: &[&Path]) -> Result<BTreeMap<PathBuf, PathBuf>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Built {
            drv_path: PathBuf,
            outputs: Outputs,
        }
        #[derive(Deserialize)]
        struct Outputs {
            out: PathBuf,
        }

        let outputs: Vec<_> = derivations
            .iter()
            .map(|drv| format!("{}^out", drv.display()))
            .collect();
        let mut args = vec!["build", "--no-link", "--json"];
        args.extend(outputs.iter().map(String::as_str));
        let built = self.command(&args).run()?;
        ensure!(
            built.status.success(),
            "Nix could not build the images; its log is above"
        );
        let built: Vec<Built> = serde_json::from_slice(&built.stdout)?;
        Ok(built
            .into_iter()
            .map(|built| (built.drv_path, built.outputs.out))
            .collect())
    }
}
