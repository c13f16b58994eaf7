//! Reads a node from the text of its modules, and finds where things stand in that text.
//!
//! The crate `nix-source` knows Nix and the module system. This module knows our options.

mod foreign;
mod lasting;
mod reading;
mod services;
mod shared;
mod text_node;
mod unit;
mod unit_reads;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
pub use nix_source::{Addition, Edits, Rewrite, definition, shown};
use nix_source::{EditRules, Files, Id, Locator, Modules};
use pod_spec::names::ORDER_PORT;

pub use self::shared::SharedFiles;
pub use self::text_node::{TextNode, UnitDoubts};
use crate::finding::{Finding, Site, Span};
use crate::node::{Method, Node, PortRange};

const K8S_POD: &str = "pod-roles/k8s-pod";
/// The keys of our own modules, which the reader knows without reading them.
const OWN_MODULES: [&str; 2] = ["pod-roles/pod-roles", K8S_POD];

/// The parsed modules of a node.
#[derive(Default)]
pub struct ModuleFiles {
    files: Files,
    /// The module file that is the node, if one is.
    entry: Option<PathBuf>,
    modules: Modules,
    /// The outermost expression of each file that holds a module of the node.
    roots: Vec<Id>,
    locator: Option<Locator>,
}

impl ModuleFiles {
    /// Parses `entry` and what it imports by relative path.
    pub fn load(entry: &Path) -> Result<Self> {
        let mut sources = Self::empty();
        let root = sources.files.open(entry)?.root;
        sources.entry = Some(entry.into());
        sources.modules = Modules::collect(&sources.files, &[root], &OWN_MODULES)?;
        sources.add_roots([&[root], &sources.modules.bodies[..]].concat());
        Ok(sources)
    }

    /// The same modules, as their files are now.
    pub fn reloaded(&self) -> Result<Self> {
        let mut sources = self
            .entry
            .as_deref()
            .map_or_else(|| Ok(Self::empty()), Self::load)?;
        sources.include(&self.paths());
        Ok(sources)
    }

    /// The files that hold the node's modules.
    pub fn paths(&self) -> Vec<PathBuf> {
        let files = self.roots.iter().map(|&root| self.files.file(root));
        files.map(|file| file.path.clone()).collect()
    }

    /// No modules yet.
    pub fn empty() -> Self {
        Self::default()
    }

    /// Also parses modules that evaluation named. A file that cannot be read is left out.
    pub fn include(&mut self, files: &[PathBuf]) {
        let roots = self.roots_of(files);
        self.add_roots(roots);
    }

    fn roots_of(&self, paths: &[PathBuf]) -> Vec<Id> {
        let files = paths.iter().filter_map(|path| self.files.open(path).ok());
        files.map(|file| file.root).collect()
    }

    fn add_roots(&mut self, exprs: Vec<Id>) {
        let mut known: HashSet<_> = self.roots.iter().copied().collect();
        let roots = exprs.into_iter().map(|id| self.files.file(id).root);
        self.roots.extend(roots.filter(|&root| known.insert(root)));
        self.locator = None;
    }

    /// The node, as far as the text tells.
    pub fn node(&self, method: Method) -> Result<TextNode> {
        self.files.refill();
        let mut text = reading::read(&self.files, &self.modules)?.text;
        let node = &mut text.node;
        let in_pod = self.modules.skipped.iter().any(|key| key == K8S_POD);
        node.method = if in_pod { Method::K8s } else { method };
        if node.method == Method::K8s && !node.roles.is_empty() {
            // As `modules/k8s/links.nix` does. A node with bridges is undecided anyway.
            let (from, to) = (ORDER_PORT, ORDER_PORT);
            node.firewall
                .everywhere
                .tcp_ranges
                .push(PortRange { from, to });
        }
        node.assume_pods();
        Ok(text)
    }

    /// The lists that read `config.systemd.services`.
    pub fn lists_that_read_units(&self) -> Vec<Finding> {
        self.files.refill();
        unit_reads::findings(&self.files, &self.roots)
    }

    /// Where `site` stands. It parses the files of a unit's definition on demand.
    pub fn locate(&mut self, node: &Node, site: &Site) -> Option<Span> {
        let mut locator = self.locator.take().unwrap_or_else(|| {
            self.files.refill();
            let reading = reading::read(&self.files, &self.modules);
            let winners = reading.map(|reading| reading.lists).unwrap_or_default();
            Locator::new(self.roots.clone(), "fediversity", winners)
        });
        let files = &self.files;
        files.refill();
        let span = |id| files.span(id);
        let found = match site {
            Site::Span(span) => Some(span.clone()),
            Site::Option(path) => locator.option(files, path).map(span),
            Site::Item(path, text) => locator.item(files, path, text).map(span),
            Site::Unit(name) => node.systemd_services.get(name).and_then(|unit| {
                let id = locator.unit(files, &self.roots_of(&unit.files), name)?;
                Some(files.first_line(id))
            }),
            Site::Setting(name, key) => node.systemd_services.get(name).and_then(|unit| {
                let roots = self.roots_of(&unit.files);
                let id = ["serviceConfig", "unitConfig"].iter().find_map(|section| {
                    locator.exactly(files, &roots, &["systemd", "services", name, section, key])
                });
                id.map(span)
            }),
        };
        self.locator = Some(locator);
        found
    }

    /// The files as they are with the names added. Nothing is written.
    pub fn edit<'a>(
        &self,
        additions: &'a [Addition<'a>],
        may_edit: &dyn Fn(&Path) -> bool,
    ) -> Result<Edits<'a>> {
        self.files.refill();
        let rules = EditRules {
            option_length: ["fediversity", "podRoles", "units"].len(),
            marker: self.entry.is_none().then_some("networking"),
            may_edit,
        };
        if self.entry.is_some() {
            return nix_source::edit(&self.files, &self.modules, &rules, additions);
        }
        // Evaluation also names files that are no modules. Then all lines are left to the operator.
        let modules = Modules::collect(&self.files, &self.roots, &OWN_MODULES).unwrap_or_default();
        nix_source::edit(&self.files, &modules, &rules, additions)
    }

    /// The text that the spans of `file` index.
    pub fn text(&self, file: &Path) -> Option<&str> {
        Some(&self.files.open(file).ok()?.text)
    }
}

#[cfg(test)]
mod tests;
