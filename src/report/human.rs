//! Findings as rustc shows its errors.

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::{Located, Mark, Report, Verdict, shown};
use crate::finding::Severity;

/// Marks of one finding that are at most this many bytes apart share a snippet.
const NEARBY: usize = 2000;

impl Report {
    /// The findings and a closing line, with terminal colours.
    pub fn human(&self) -> String {
        let renderer = Renderer::styled();
        let mut text = String::new();
        for finding in &self.findings {
            text += &renderer.render(&[self.group(finding)]);
            text += "\n\n";
        }
        text + &self.summary() + "\n"
    }

    fn group<'a>(&'a self, finding: &'a Located) -> Group<'a> {
        let level = match finding.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Undecided => Level::NOTE.with_name("undecided"),
            Severity::Note => Level::NOTE,
        };
        let mut group = Group::with_title(
            level
                .primary_title(&finding.message)
                .id(finding.code.to_string()),
        );
        let nearby = |a: &Mark, b: &Mark| {
            a.file == b.file && a.bytes.start.abs_diff(b.bytes.start) <= NEARBY
        };
        for (index, marks) in finding.marks.chunk_by(nearby).enumerate() {
            group = group.element(self.snippet(marks, index == 0));
        }
        if let (true, Some(file)) = (finding.marks.is_empty(), &finding.file) {
            group = group.element(Origin::path(file));
        }
        if !finding.help.is_empty() {
            group = group.element(Level::HELP.message(&finding.help));
        }
        group
    }

    /// Only the marked lines go to the renderer, so that a finding costs the same in any file.
    fn snippet<'a>(&'a self, marks: &'a [Mark], is_first: bool) -> Snippet<'a, Annotation<'a>> {
        let text = &self.texts[&marks[0].file];
        let lines = || marks.iter().map(|mark| text.line_around(mark.bytes.start));
        let start = lines().map(|line| line.start).min().unwrap_or(0);
        let end = lines().map(|line| line.end).max().unwrap_or(0);
        let annotations = marks
            .iter()
            .zip(lines())
            .enumerate()
            .map(|(index, (mark, line))| {
                let kind = if is_first && index == 0 {
                    AnnotationKind::Primary
                } else {
                    AnnotationKind::Context
                };
                kind.span(mark.bytes.start - start..mark.bytes.end.min(line.end) - start)
                    .label((!mark.text.is_empty()).then_some(mark.text.as_str()))
            });
        Snippet::source(&text.text[start..end])
            .line_start(text.position(start).0)
            .path(shown(&marks[0].file))
            .annotations(annotations)
    }

    fn summary(&self) -> String {
        let kinds = [
            (Severity::Error, "error", "errors"),
            (Severity::Warning, "warning", "warnings"),
            (Severity::Undecided, "undecided check", "undecided checks"),
            (Severity::Note, "note", "notes"),
        ];
        let counts: Vec<_> = (kinds.iter())
            .filter_map(|&(severity, one, many)| {
                match self
                    .findings
                    .iter()
                    .filter(|finding| finding.severity == severity)
                    .count()
                {
                    0 => None,
                    1 => Some(format!("1 {one}")),
                    count => Some(format!("{count} {many}")),
                }
            })
            .collect();
        let verdict = match self.verdict {
            Verdict::Pass => "pass",
            Verdict::Fail => "fail",
            Verdict::Undecided => "undecided",
        };
        match self.findings.first() {
            None => format!("{verdict}: no findings"),
            Some(first) => {
                let counts = counts.join(", ");
                format!(
                    "{verdict}: {counts} (for more: `pod-roles explain --code {}`)",
                    first.code
                )
            }
        }
    }
}
