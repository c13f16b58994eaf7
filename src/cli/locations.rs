//! Gives a report the locations of its findings, from the node's source files.

use std::path::{Path, PathBuf};

use crate::finding::{Site, Span};
use crate::node::Node;
use crate::read::source::{ModuleFiles, shown};
use crate::report::Locations;

pub struct InModuleFiles<'a>(pub &'a Node, pub &'a mut ModuleFiles);

impl Locations for InModuleFiles<'_> {
    fn locate(&mut self, site: &Site) -> Option<Span> {
        self.1.locate(self.0, site)
    }

    fn file_of(&self, site: &Site) -> Option<PathBuf> {
        match site {
            Site::Unit(unit) => self.0.systemd_services.get(unit)?.files.first().cloned(),
            _ => None,
        }
    }

    fn text(&self, file: &Path) -> Option<&str> {
        self.1.text(file)
    }

    fn name(&self, file: &Path) -> String {
        shown(file)
    }
}
