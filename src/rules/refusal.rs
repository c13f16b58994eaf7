//! The errors that the node's modules state themselves, with `nix/refuse.nix`.

use clap::ValueEnum;

use crate::finding::{Code, Finding, Site};
use crate::node::Refusal;

pub fn finding(refusal: &Refusal) -> Finding {
    // Any module can write such an assertion, with any code.
    let code = Code::from_str(&refusal.code, false).unwrap_or(Code::NixosAssertion);
    let finding = Finding::error(code, &refusal.subject, &refusal.message).help(&refusal.help);
    if refusal.option.is_empty() {
        return finding;
    }
    finding.label(Site::Option(refusal.option.clone()), "")
}
