//! Findings as rustc shows its errors.

use std::collections::HashMap;
use std::ops::Range;

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::{Located, Mark, Report, Verdict};
use crate::finding::Severity;

/// Marks of one finding that are at most this many bytes apart share a snippet.
const NEARBY: usize = 2000;
/// Of a longer line, a snippet shows only the bytes within `REACH` of its mark.
const LONGEST_LINE: usize = 400;
const REACH: usize = 60;
/// This many findings with one cause and one help become one block.
const MANY: usize = 3;

impl Report {
    /// The findings and a closing line, with terminal colours.
    pub fn human(&self) -> String {
        let renderer = Renderer::styled();
        let mut text = String::new();
        for findings in self.by_cause() {
            if findings.len() >= MANY {
                text += &(renderer.render(&[self.common_block(&findings)]) + "\n\n");
            } else {
                for finding in findings {
                    text += &(renderer.render(&[self.block(finding)]) + "\n\n");
                }
            }
        }
        text + &self.summary() + "\n"
    }

    /// The findings in their order, each with the later ones that have its cause and its help.
    fn by_cause(&self) -> Vec<Vec<&Located>> {
        let mut groups: Vec<Vec<_>> = Vec::new();
        let mut indices = HashMap::new();
        for finding in &self.findings {
            let index = match &finding.cause {
                Some(cause) => *indices
                    .entry((&cause.shared, &finding.help))
                    .or_insert(groups.len()),
                None => groups.len(),
            };
            if index == groups.len() {
                groups.push(Vec::new());
            }
            groups[index].push(finding);
        }
        groups
    }

    fn block<'a>(&'a self, finding: &'a Located) -> Group<'a> {
        let title = level(finding).primary_title(&finding.message);
        let mut group = Group::with_title(title.id(finding.code.to_string()));
        let share_snippet = |a: &Mark, b: &Mark| {
            a.file == b.file
                && a.bytes.start.abs_diff(b.bytes.start) <= NEARBY
                && !self.is_on_long_line(a)
                && !self.is_on_long_line(b)
        };
        for (index, marks) in finding.marks.chunk_by(share_snippet).enumerate() {
            group = self.with_snippet(group, marks, index == 0);
        }
        if let (true, Some(file)) = (finding.marks.is_empty(), &finding.file) {
            group = group.element(Origin::path(file));
        }
        with_help(group, finding)
    }

    /// One block for findings with one cause: the cause, and then a line for each.
    fn common_block<'a>(&'a self, findings: &[&'a Located]) -> Group<'a> {
        let first = findings[0];
        let shared = first.cause.as_ref().map_or("", |cause| &cause.shared);
        let mut title = level(first).primary_title(format!("{} {shared}", findings.len()));
        let has_one_code = findings.iter().all(|finding| finding.code == first.code);
        if has_one_code {
            title = title.id(first.code.to_string());
        }
        let mut group = Group::with_title(title);
        let is_common = |mark: &&Mark| findings.iter().all(|it| it.marks.last() == Some(mark));
        let common = first.marks.last().filter(is_common);
        if let Some(mark) = common {
            group = self.with_snippet(group, std::slice::from_ref(mark), true);
        }
        for finding in findings {
            let mut line = finding
                .cause
                .as_ref()
                .map_or("", |cause| &cause.own)
                .to_owned();
            if !has_one_code {
                line += &format!(" [{}]", finding.code);
            }
            match (&finding.file, finding.line) {
                _ if common.is_some() && finding.marks.len() == 1 => {}
                (Some(file), Some(number)) => line += &format!(", at {file}:{number}"),
                (Some(file), None) => line += &format!(", in {file}"),
                (None, _) => {}
            }
            group = group.element(Level::NOTE.no_name().message(line));
        }
        with_help(group, first)
    }

    fn is_on_long_line(&self, mark: &Mark) -> bool {
        self.texts[&mark.file].line_around(mark.bytes.start).len() > LONGEST_LINE
    }

    /// Only the marked text goes to the renderer, so that a finding costs the same in any file.
    fn with_snippet<'a>(
        &'a self,
        group: Group<'a>,
        marks: &'a [Mark],
        is_first: bool,
    ) -> Group<'a> {
        let text = &self.texts[&marks[0].file];
        if self.is_on_long_line(&marks[0]) {
            let at = marks[0].bytes.start;
            let (line, column) = text.position(at);
            let origin = Origin::path(&text.name).line(line).char_column(column);
            return group.element(origin).element(self.snippet(
                marks,
                text.window_around(at, REACH),
                is_first,
            ));
        }
        let lines = || marks.iter().map(|mark| text.line_around(mark.bytes.start));
        let start = lines().map(|line| line.start).min().unwrap_or(0);
        let end = lines().map(|line| line.end).max().unwrap_or(0);
        group.element(self.snippet(marks, start..end, is_first).path(&text.name))
    }

    /// The bytes `shown` of the file of `marks`. A mark ends with its first line.
    fn snippet<'a>(
        &'a self,
        marks: &'a [Mark],
        shown: Range<usize>,
        is_first: bool,
    ) -> Snippet<'a, Annotation<'a>> {
        let text = &self.texts[&marks[0].file];
        let annotation = |(index, mark): (usize, &'a Mark)| {
            let kind = if is_first && index == 0 {
                AnnotationKind::Primary
            } else {
                AnnotationKind::Context
            };
            let end = mark
                .bytes
                .end
                .min(text.line_around(mark.bytes.start).end)
                .min(shown.end);
            kind.span(mark.bytes.start - shown.start..end - shown.start)
                .label((!mark.text.is_empty()).then_some(mark.text.as_str()))
        };
        Snippet::source(&text.text[shown.clone()])
            .line_start(text.position(shown.start).0)
            .annotations(marks.iter().enumerate().map(annotation))
    }

    fn summary(&self) -> String {
        let kinds = [
            (Severity::Error, "error", "errors"),
            (Severity::Warning, "warning", "warnings"),
            (Severity::Undecided, "undecided check", "undecided checks"),
            (Severity::Note, "note", "notes"),
        ];
        let counts: Vec<_> = kinds
            .iter()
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

fn level(finding: &Located) -> Level<'static> {
    match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Undecided => Level::NOTE.with_name("undecided"),
        Severity::Note => Level::NOTE,
    }
}

fn with_help<'a>(group: Group<'a>, finding: &'a Located) -> Group<'a> {
    match finding.help.as_str() {
        "" => group,
        help => group.element(Level::HELP.message(help)),
    }
}
