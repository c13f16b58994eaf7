//! A source file, indexed so that a position costs the same in any file and on any line.

use std::ops::Range;

pub struct Text {
    /// The name under which a report shows the file.
    pub name: String,
    pub text: String,
    line_starts: Vec<usize>,
    /// The bytes that continue a character.
    continuations: Vec<usize>,
}

impl Text {
    pub fn new(name: String, text: &str) -> Self {
        let ends = text.match_indices('\n').map(|(at, _)| at + 1);
        Self {
            name,
            text: text.to_owned(),
            line_starts: std::iter::once(0).chain(ends).collect(),
            continuations: (0..text.len())
                .filter(|&at| !text.is_char_boundary(at))
                .collect(),
        }
    }

    /// The line and the column in characters, both from 1.
    pub fn position(&self, byte: usize) -> (usize, usize) {
        let line = self.line_starts.partition_point(|&start| start <= byte);
        let characters = |end| end - self.continuations.partition_point(|&at| at < end);
        (
            line,
            characters(byte) - characters(self.line_starts[line - 1]) + 1,
        )
    }

    /// The whole line that holds `byte`, with no line end.
    pub fn line_around(&self, byte: usize) -> Range<usize> {
        let (line, _) = self.position(byte);
        let start = self.line_starts[line - 1];
        let next = self
            .line_starts
            .get(line)
            .map_or(self.text.len(), |&next| next);
        start..start + self.text[start..next].trim_end_matches(['\r', '\n']).len()
    }

    /// The part of that line which is at most `reach` bytes from `byte`.
    pub fn window_around(&self, byte: usize, reach: usize) -> Range<usize> {
        let line = self.line_around(byte);
        let mut inside = (byte.saturating_sub(reach).max(line.start)..=line.end.min(byte + reach))
            .filter(|&at| self.text.is_char_boundary(at));
        let start = inside.next().unwrap_or(byte);
        start..inside.next_back().unwrap_or(start)
    }
}
