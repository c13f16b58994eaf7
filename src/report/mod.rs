//! Findings with their positions, for people and for programs.

mod human;
mod sarif;

use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;

use serde::Serialize;

use crate::finding::{Code, Finding, Severity, Site};
use crate::node::Node;
use crate::read::source::{Sources, shown};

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
}

/// A label that has a place in a file.
struct Mark {
    file: PathBuf,
    bytes: Range<usize>,
    text: String,
}

/// A source file, indexed by line.
struct Text {
    text: String,
    line_starts: Vec<usize>,
}

impl Text {
    fn new(text: &str) -> Self {
        let ends = text.match_indices('\n').map(|(at, _)| at + 1);
        Self {
            text: text.to_owned(),
            line_starts: std::iter::once(0).chain(ends).collect(),
        }
    }

    /// The line and the column in characters, both from 1.
    fn position(&self, byte: usize) -> (usize, usize) {
        let line = self.line_starts.partition_point(|&start| start <= byte);
        (
            line,
            self.text[self.line_starts[line - 1]..byte].chars().count() + 1,
        )
    }

    /// The whole line that holds `byte`, with no line end.
    fn line_around(&self, byte: usize) -> Range<usize> {
        let start = self.line_starts[self.line_starts.partition_point(|&start| start <= byte) - 1];
        start..start + self.text[start..].lines().next().unwrap_or("").len()
    }
}

impl Report {
    /// With `deny_warnings`, a warning fails the check; it keeps its severity.
    pub fn new(
        findings: &[Finding],
        node: &Node,
        sources: &mut Sources,
        deny_warnings: bool,
    ) -> Self {
        let has = |severity| findings.iter().any(|finding| finding.severity == severity);
        let verdict = if has(Severity::Error) || (deny_warnings && has(Severity::Warning)) {
            Verdict::Fail
        } else if has(Severity::Undecided) {
            Verdict::Undecided
        } else {
            Verdict::Pass
        };
        let mut texts = HashMap::new();
        let mut findings: Vec<_> = (findings.iter().cloned())
            .map(|finding| locate(finding, node, sources, &mut texts))
            .collect();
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
    node: &Node,
    sources: &mut Sources,
    texts: &mut HashMap<PathBuf, Text>,
) -> Located {
    // The file that defines a unit is worth naming even where its text cannot be read.
    let unread = finding.labels.iter().find_map(|label| match &label.site {
        Site::Unit(unit) => node.systemd_services.get(unit)?.files.first().cloned(),
        _ => None,
    });
    let marks: Vec<_> = (finding.labels.into_iter())
        .filter_map(|label| {
            let span = sources.locate(node, &label.site)?;
            if !texts.contains_key(&span.file) {
                texts.insert(span.file.clone(), Text::new(sources.text(&span.file)?));
            }
            Some(Mark {
                file: span.file,
                bytes: span.bytes,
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
        file: first
            .map(|mark| &mark.file)
            .or(unread.as_ref())
            .map(|file| shown(file)),
        line,
        column,
        marks,
    }
}
