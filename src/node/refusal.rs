//! An error that a module states itself, with `nix/refuse.nix`.

use serde::Deserialize;

use crate::finding::{Code, Finding, Site};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Refusal {
    code: Code,
    subject: String,
    message: String,
    help: String,
    /// The path of the option to point at. It is empty if there is none.
    option: Vec<String>,
}

impl Refusal {
    pub fn finding(&self) -> Finding {
        let finding = Finding::error(self.code, &self.subject, &self.message).help(&self.help);
        if self.option.is_empty() {
            return finding;
        }
        finding.label(Site::Option(self.option.clone()), "")
    }
}
