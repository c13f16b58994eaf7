//! Asks Nix: for a node's description, and for its images.

pub mod embedded;
mod failure;
mod flake;
mod target;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

pub use failure::Failure;
use flake::Fingerprints;
pub use flake::{Checkout, FlakeUrl};
pub use target::{Target, nix_path, nix_string};

use crate::node::{EvaluatedNode, ImageParts, Method, Node};
use crate::signals;

/// The `nix` program, with the user's further arguments.
pub struct Nix<'a> {
    pub args: &'a [OsString],
}

/// The derivation of each image, by `main` or role.
pub type Images = BTreeMap<String, PathBuf>;

/// What to ask about a node besides its description.
#[derive(Clone, Copy, Default)]
pub struct Question<'a> {
    /// The tags and derivations of its images, if it is sound.
    pub with_images: bool,
    /// The key of a module to leave out, and the Nix code of one to add.
    pub replacement: Option<(&'a str, &'a str)>,
}

/// What `query.nix` gives.
#[derive(Deserialize)]
struct Answer {
    description: Box<RawValue>,
    tags: BTreeMap<String, String>,
    inventory: ImageParts,
    images: Images,
    fingerprints: Fingerprints,
}

/// The argument of `query.nix` for a node that has no working tree to be found.
const NO_FINGERPRINTS: &str = "(_: { })";

/// Nix first collects garbage when this much is in use. Most of what a node's evaluation allocates
/// stays alive, so an earlier collection costs time and frees little.
const HEAP: &str = "1G";
const HEAP_VARIABLE: &str = "GC_INITIAL_HEAP_SIZE";

/// A copy that Nix reads, and the name by which the user knows it.
struct Moved {
    copy: PathBuf,
    name: PathBuf,
}

impl Moved {
    fn apply(&self, text: &str) -> String {
        text.replace(&*self.copy.to_string_lossy(), &self.name.to_string_lossy())
    }

    fn apply_to_trace(&self, mut error: anyhow::Error) -> anyhow::Error {
        if let Some(failure) = error.downcast_mut::<Failure>() {
            failure.trace = self.apply(&failure.trace);
        }
        error
    }
}

impl Nix<'_> {
    fn command(&self, args: &[&str]) -> duct::Expression {
        let features = ["--extra-experimental-features", "nix-command flakes"];
        let args = features.iter().chain(args).map(OsString::from);
        let command = duct::cmd("nix", args.chain(self.args.iter().cloned()));
        let heap = std::env::var_os(HEAP_VARIABLE).unwrap_or(HEAP.into());
        let command = command.env(HEAP_VARIABLE, heap);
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

    pub fn evaluate(
        &self,
        target: &Target,
        method: Method,
        Question {
            with_images,
            replacement,
        }: Question,
    ) -> Result<(Node, Images)> {
        let modules = replacement.map_or(String::new(), |(key, module)| {
            format!(
                "{{ disabledModules = [ {{ key = {}; }} ]; }} ({module})",
                nix_string(key)
            )
        });
        let query = format!(
            "({}) {with_images} [ {modules} ]",
            include_str!("query.nix"),
        );
        let (answer, moved) = match target {
            Target::File(module) => self.evaluate_file(&query, module, method)?,
            Target::Flake { flake, name } => self.evaluate_flake(&query, flake, name)?,
        };
        let mut node = EvaluatedNode::read(answer.description.get())?;
        node.tags = answer.tags;
        node.image_parts = answer.inventory;
        let of_units = node
            .systemd_services
            .values_mut()
            .flat_map(|unit| &mut unit.files);
        let of_options = node.evaluation.iter_mut().flat_map(|it| &mut it.files);
        for file in of_units.chain(of_options) {
            // NixOS names a definition inside an option's value "FILE, via option NAME".
            let name = file.to_string_lossy();
            let name = name.split(", via option").next().unwrap_or_default();
            *file = moved
                .as_ref()
                .map_or(name.into(), |it| it.apply(name))
                .into();
        }
        Ok((node, answer.images))
    }

    fn evaluate_file(
        &self,
        query: &str,
        module: &Path,
        method: Method,
    ) -> Result<(Answer, Option<Moved>)> {
        let project = embedded::unpack()?;
        let node = format!(
            "import (/. + {}) {{ module = /. + {}; method = \"{method}\"; }}",
            nix_path(&project.path().join("nix/eval-node.nix"))?,
            nix_path(module)?,
        );
        let moved = Moved {
            copy: project.path().into(),
            name: embedded::SHOWN_AS.into(),
        };
        let query = format!("{query} {NO_FINGERPRINTS}");
        match self.apply(&query, &["--impure", "--expr", &node]) {
            Ok(answer) => Ok((answer, Some(moved))),
            Err(error) => Err(moved.apply_to_trace(error)),
        }
    }

    fn evaluate_flake(
        &self,
        query: &str,
        flake: &str,
        name: &str,
    ) -> Result<(Answer, Option<Moved>)> {
        let node = format!("{flake}#nixosConfigurations.\"{name}\"");
        let Some(checkout) = self.flake(flake)?.checkout() else {
            // With no working tree, the lines of a finding can only come from a copy in the store.
            let query = format!("{query} {NO_FINGERPRINTS}");
            let args = ["--option", "lazy-trees", "false", &node];
            return Ok((self.apply(&query, &args)?, None));
        };
        let moved = |copy| Moved {
            copy,
            name: checkout.tree.clone(),
        };
        let query = format!("{query} ({})", checkout.fingerprints()?);
        match self.apply::<Answer>(&query, &[&node]) {
            Ok(answer) => {
                let copy = checkout.copy_among(answer.fingerprints.clone());
                Ok((answer, copy.map(moved)))
            }
            // The first look at the flake may have written its lock file, and so changed the copy.
            Err(error) => Err(match self.flake(flake)?.path {
                Some(copy) => moved(copy).apply_to_trace(error),
                None => error,
            }),
        }
    }

    /// The modules in the working tree that the host `name` imports, and no other host of the flake.
    pub fn own_modules(
        &self,
        flake: &str,
        name: &str,
        checkout: &Checkout,
    ) -> Result<BTreeSet<PathBuf>> {
        #[derive(Deserialize)]
        struct Own {
            files: Vec<PathBuf>,
            fingerprints: Fingerprints,
        }

        let (function, name) = (include_str!("own-modules.nix"), nix_string(name));
        let query = format!("({function}) ({}) {name}", checkout.fingerprints()?);
        let own: Own = self.apply(&query, &[&format!("{flake}#nixosConfigurations")])?;
        let copy = checkout.copy_among(own.fingerprints);
        let in_tree = |file: &PathBuf| {
            let inside = file.strip_prefix(copy.as_ref()?).ok()?;
            Some(nix_source::resolve(&checkout.tree.join(inside)))
        };
        Ok(own.files.iter().filter_map(in_tree).collect())
    }

    /// The value of a Nix function for what `args` select.
    fn apply<T: DeserializeOwned>(&self, function: &str, args: &[&str]) -> Result<T> {
        let eval = ["eval", "--json", "--show-trace", "--apply", function];
        Ok(serde_json::from_str(&self.read(&[&eval, args].concat())?)?)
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
