//! Findings as SARIF 2.1.0, for code-scanning services.

use std::collections::BTreeSet;
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Located, Mark, Report};
use crate::finding::Severity;

const ESCAPED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

impl Report {
    pub fn sarif(&self) -> String {
        let codes: BTreeSet<_> = self.findings.iter().map(|finding| finding.code).collect();
        let rules: Vec<_> = codes.iter()
            .map(|code| json!({ "id": code, "help": { "text": format!("Run `pod-roles explain --code {code}`.") } }))
            .collect();
        let results: Vec<_> = self
            .findings
            .iter()
            .map(|finding| self.result(finding))
            .collect();
        let log = json!({
            "version": "2.1.0",
            "runs": [{
                "tool": { "driver": { "name": "pod-roles", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
                "columnKind": "unicodeCodePoints",
                "results": results,
            }],
        });
        format!("{log:#}\n")
    }

    fn result(&self, finding: &Located) -> Value {
        // SARIF's kind for a check that lacks information is `open`, which takes no level.
        let (kind, level) = match finding.severity {
            Severity::Error => ("fail", "error"),
            Severity::Warning => ("fail", "warning"),
            Severity::Undecided => ("open", "none"),
            Severity::Note => ("fail", "note"),
        };
        let mut locations: Vec<_> = finding
            .marks
            .iter()
            .map(|mark| self.location(mark))
            .collect();
        if let (true, Some(file)) = (locations.is_empty(), &finding.file) {
            locations.push(json!({ "physicalLocation": { "artifactLocation": artifact(file) } }));
        }
        for (id, location) in locations.iter_mut().enumerate() {
            location["id"] = id.into();
        }
        let related = locations.split_off(locations.len().min(1));
        json!({
            "ruleId": finding.code,
            "kind": kind,
            "level": level,
            "message": { "text": format!("{}\n{}", finding.message, finding.help).trim_end() },
            "locations": locations,
            "relatedLocations": related,
            "properties": { "subject": finding.subject },
        })
    }

    fn location(&self, mark: &Mark) -> Value {
        let text = &self.texts[&mark.file];
        let (start, end) = (
            text.position(mark.bytes.start),
            text.position(mark.bytes.end),
        );
        json!({
            "message": { "text": mark.text },
            "physicalLocation": {
                "artifactLocation": artifact(&text.name),
                "region": { "startLine": start.0, "startColumn": start.1, "endLine": end.0, "endColumn": end.1 },
            },
        })
    }
}

fn artifact(file: &str) -> Value {
    let scheme = if Path::new(file).is_absolute() {
        "file://"
    } else {
        ""
    };
    json!({ "uri": format!("{scheme}{}", utf8_percent_encode(file, ESCAPED_IN_PATHS)) })
}
