//! Findings with their positions, for people and for programs.

mod human;
mod sarif;
mod text;

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::finding::{Cause, Code, Finding, Severity, Site, Span};
use text::Text;

/// What a report needs to know of the node's source files.
pub trait Locations {
    fn locate(&mut self, site: &Site) -> Option<Span>;
    /// The file of a site that cannot be located. It is worth naming even so.
    fn file_of(&self, site: &Site) -> Option<PathBuf>;
    fn text(&self, file: &Path) -> Option<&str>;
    /// The name under which the user knows the file.
    fn name(&self, file: &Path) -> String;
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    Fail,
    Undecided,
}

/// The outcome of a check. Its JSON is a promise: add to it, change nothing.
#[derive(Serialize)]
pub struct Report {
    version: u32,
    pub verdict: Verdict,
    findings: Vec<Located>,
    #[serde(skip)]
    texts: HashMap<PathBuf, Text>,
}

#[derive(Serialize)]
struct Located {
    code: Code,
    severity: Severity,
    subject: String,
    message: String,
    help: String,
    file: Option<String>,
    line: Option<usize>,
    column: Option<usize>,
    #[serde(skip)]
    marks: Vec<Mark>,
    #[serde(skip)]
    cause: Option<Cause>,
}

/// A label that has a place in a file.
#[derive(PartialEq)]
struct Mark {
    file: PathBuf,
    bytes: Range<usize>,
    text: String,
}

impl Report {
    /// With `deny_warnings`, a warning fails the check; it keeps its severity.
    pub fn new(findings: &[Finding], locations: &mut impl Locations, deny_warnings: bool) -> Self {
        let has = |severity| findings.iter().any(|finding| finding.severity == severity);
        let verdict = if has(Severity::Error) || (deny_warnings && has(Severity::Warning)) {
            Verdict::Fail
        } else if has(Severity::Undecided) {
            Verdict::Undecided
        } else {
            Verdict::Pass
        };
        let mut texts = HashMap::new();
        let located = findings
            .iter()
            .map(|finding| locate(finding.clone(), locations, &mut texts));
        let mut findings: Vec<_> = located.collect();
        findings.sort_by(|a, b| {
            (a.severity, a.code, &a.subject).cmp(&(b.severity, b.code, &b.subject))
        });
        Self {
            version: 1,
            verdict,
            findings,
            texts,
        }
    }

    pub fn json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report is plain data") + "\n"
    }

    pub fn is_empty(&self) -> bool {
        self.findings.is_empty()
    }
}

fn locate(
    finding: Finding,
    locations: &mut impl Locations,
    texts: &mut HashMap<PathBuf, Text>,
) -> Located {
    let unread = finding
        .labels
        .iter()
        .find_map(|label| locations.file_of(&label.site));
    let marks: Vec<_> = finding
        .labels
        .into_iter()
        .filter_map(|label| {
            let Span { file, bytes } = locations.locate(&label.site)?;
            if !texts.contains_key(&file) {
                texts.insert(
                    file.clone(),
                    Text::new(locations.name(&file), locations.text(&file)?),
                );
            }
            Some(Mark {
                file,
                bytes,
                text: label.text,
            })
        })
        .collect();
    let first = marks.first();
    let (line, column) = first
        .map(|mark| texts[&mark.file].position(mark.bytes.start))
        .unzip();
    Located {
        code: finding.code,
        severity: finding.severity,
        subject: finding.subject,
        message: finding.message,
        help: finding.help,
        file: match first {
            Some(mark) => Some(texts[&mark.file].name.clone()),
            None => unread.map(|file| locations.name(&file)),
        },
        line,
        column,
        marks,
        cause: finding.cause,
    }
}
