//! Reads the NODE of a command, and runs the rules on it.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use super::locations::InModuleFiles;
use super::{Status, print_to_stderr};
use crate::finding::Finding;
use crate::node::{Method, Node};
use crate::progress::spinner;
use crate::read::eval::{Failure, Images, Nix, Question, Target};
use crate::read::named_files::add_named_files;
use crate::read::source::{ModuleFiles, TextNode};
use crate::read::unit_directory::read_directory;
use crate::report::Report;
use crate::rules;

#[derive(clap::Args)]
pub struct NodeArgs {
    /// A NixOS module file, or FLAKE#NAME of `nixosConfigurations`
    #[arg(value_name = "NODE", value_hint = clap::ValueHint::FilePath)]
    node: OsString,
    /// Read only what is literal in the source, with no Nix; the rest is undecided
    #[arg(long)]
    no_eval: bool,
    /// Also read the built unit files in DIR, such as /etc/systemd/system
    #[arg(long, value_name = "DIR")]
    units: Option<PathBuf>,
    /// How a module file is deployed [default: k8s]
    #[arg(long)]
    method: Option<Method>,
    /// Further arguments for Nix, such as `--override-input nixpkgs path:…`
    #[arg(last = true, value_name = "NIX_ARG")]
    nix_args: Vec<OsString>,
}

/// A node, and all that the rules found in it.
pub struct Reading {
    pub target: Target,
    pub node: Node,
    pub sources: ModuleFiles,
    pub findings: Vec<Finding>,
    /// Empty unless asked for, and the node was evaluated and is sound.
    pub images: Images,
    /// The node again, with what its text leaves open, if it was not evaluated.
    pub text: Option<TextNode>,
}

impl NodeArgs {
    pub fn nix(&self) -> Nix<'_> {
        Nix {
            args: &self.nix_args,
        }
    }

    pub fn read(&self) -> Result<Reading> {
        self.read_node(Question::default())
    }

    /// Evaluates the node with `module`, which is Nix code, in place of its module with this key.
    pub fn read_with(&self, key: &str, module: &str) -> Result<Reading> {
        let replacement = Some((key, module));
        self.read_pods(Question {
            replacement,
            ..Question::default()
        })
    }

    /// Also instantiates the images, which only a node of pods has.
    pub fn read_with_images(&self) -> Result<Reading> {
        self.read_pods(Question {
            with_images: true,
            ..Question::default()
        })
    }

    fn read_pods(&self, question: Question) -> Result<Reading> {
        let reading = self.read_node(question)?;
        ensure!(
            reading.node.method == Method::K8s,
            "a node of the method `machine` has no pods; import `k8s-pod.nix`, or pass `--method k8s`"
        );
        Ok(reading)
    }

    fn read_node(&self, question: Question) -> Result<Reading> {
        let target = Target::parse(&self.node)?;
        let method = self.method.unwrap_or_default();
        let mut sources = match &target {
            Target::File(module) => ModuleFiles::load(module)?,
            Target::Flake { .. } => ModuleFiles::empty(),
        };

        let built_units = || self.units.as_deref().map(read_directory).transpose();
        let (node, images, text) = match self.evaluate(&target, question)? {
            Some(Err(error)) => return explain_failure(error, target, sources),
            Some(Ok((mut node, images))) => {
                add_named_files(&mut node);
                node.built_units = built_units()?;
                (node, images, None)
            }
            None => {
                ensure!(
                    question.replacement.is_none(),
                    "a split rests on the units' definitions, so it needs Nix and cannot work with `--no-eval`"
                );
                let mut text = sources.node(method)?;
                if let Some(built) = built_units()? {
                    text.add_built_units(built);
                }
                (text.node.clone(), Images::new(), Some(text))
            }
        };
        if self.method.is_some_and(|method| method != node.method) {
            bail!(
                "the node's own modules give it the method `{}`; leave `--method` out",
                node.method
            );
        }

        let mut findings = lists_that_read_units(&node, &mut sources);
        findings.extend(
            text.as_ref()
                .map_or_else(|| rules::check(&node), TextNode::check),
        );
        Ok(Reading {
            target,
            node,
            sources,
            findings,
            images,
            text,
        })
    }

    /// How the evaluation ended, or nothing if the node is to be read from its source text.
    fn evaluate(
        &self,
        target: &Target,
        question: Question,
    ) -> Result<Option<Result<(Node, Images)>>> {
        let is_file = matches!(target, Target::File(_));
        if self.no_eval {
            ensure!(
                is_file,
                "`--no-eval` reads a module file; only Nix can read a flake"
            );
            return Ok(None);
        }
        let (nix, progress) = (self.nix(), spinner("evaluating the node"));
        let outcome = nix.evaluate(target, self.method.unwrap_or_default(), question);
        drop(progress);
        if is_file
            && outcome.is_err()
            && let Some(lack) = nix.lacks()?
        {
            print_to_stderr(&format!(
                "note: {lack}, so the node is read as with `--no-eval`\n"
            ));
            return Ok(None);
        }
        Ok(Some(outcome))
    }
}

/// A list that reads the units is a mistake in the node, where Nix only sees infinite recursion.
fn explain_failure(
    error: anyhow::Error,
    target: Target,
    mut sources: ModuleFiles,
) -> Result<Reading> {
    if let Some(failure) = error.downcast_ref::<Failure>()
        && failure.trace.contains("infinite recursion")
    {
        sources.include(&failure.files());
        let findings = sources.lists_that_read_units();
        if !findings.is_empty() {
            let (node, images) = (Node::default(), Images::new());
            return Ok(Reading {
                target,
                node,
                sources,
                findings,
                images,
                text: None,
            });
        }
    }
    Err(error).context("cannot evaluate the node")
}

fn lists_that_read_units(node: &Node, sources: &mut ModuleFiles) -> Vec<Finding> {
    sources.include(node.evaluation.as_ref().map_or(&[], |it| &it.files));
    sources.lists_that_read_units()
}

/// Checks a node that Nix described by itself, with no NODE on a command line.
pub fn report_of(node: &Node) -> Report {
    let mut sources = ModuleFiles::empty();
    let findings = [
        lists_that_read_units(node, &mut sources),
        rules::check(node),
    ]
    .concat();
    Report::new(&findings, &mut InModuleFiles(node, &mut sources), false)
}

impl Reading {
    /// Runs the rules again, after a change to `node`.
    pub fn check_again(&mut self) {
        self.findings = match &mut self.text {
            Some(text) => {
                text.node = self.node.clone();
                text.check()
            }
            None => rules::check(&self.node),
        };
    }

    pub fn report(&mut self, deny_warnings: bool) -> Report {
        let locations = &mut InModuleFiles(&self.node, &mut self.sources);
        Report::new(&self.findings, locations, deny_warnings)
    }

    /// Shows the findings on standard error, for a command whose job comes after the check.
    pub fn check(&mut self, deny_warnings: bool) -> Status {
        let report = self.report(deny_warnings);
        if !report.is_empty() {
            print_to_stderr(&report.human());
        }
        report.verdict.into()
    }
}
