//! The overview as a picture: the main pod on the left, the roles on the right, links between.
//!
//! Each link has a row of its own below its unit, so that no text lies on a line. The font has a
//! fixed width, which makes the width of a text known without measuring it.

use super::overview::{Overview, PodView, Target, Verdict};

const CHARACTER: usize = 8;
const ROW: usize = 22;
const PADDING: usize = 16;
const GUTTER: usize = 130;
const INK: &str = "#1f2328";
const FAINT: &str = "#59636e";

struct Row {
    text: String,
    colour: &'static str,
    indent: usize,
    is_bold: bool,
    /// The index of the unit that this row names.
    unit: Option<usize>,
    link: Option<(Target, Verdict)>,
}

impl Row {
    fn new(text: String, colour: &'static str) -> Self {
        Self {
            text,
            colour,
            indent: 0,
            is_bold: false,
            unit: None,
            link: None,
        }
    }

    fn title(text: &str) -> Self {
        Self {
            is_bold: true,
            ..Self::new(text.to_owned(), INK)
        }
    }
}

struct Card {
    rows: Vec<Row>,
    x: usize,
    y: usize,
    width: usize,
}

impl Card {
    fn height(&self) -> usize {
        self.rows.len() * ROW + PADDING
    }

    fn middle_of(&self, row: usize) -> usize {
        self.y + PADDING / 2 + row * ROW + ROW / 2
    }

    /// The side that faces the gutter, and the way from there into the gutter.
    fn edge(&self) -> (isize, isize) {
        match self.x {
            PADDING => ((self.x + self.width) as isize, 1),
            _ => (self.x as isize, -1),
        }
    }
}

fn rows(pod: &PodView) -> Vec<Row> {
    let about = [pod.summary()].into_iter().chain(pod.details());
    let mut rows = vec![Row::title(&pod.name)];
    rows.extend(about.map(|text| Row::new(text, FAINT)));
    for (index, unit) in pod.units.iter().enumerate() {
        rows.push(Row {
            unit: Some(index),
            ..Row::new(unit.label(), INK)
        });
        for need in &unit.needs {
            let mark = match need.verdict {
                Verdict::Fine => '✓',
                Verdict::Awaited => '·',
                Verdict::Acknowledged(_) => '!',
                Verdict::Reported(_) => '✗',
            };
            let link = need.target.map(|target| (target, need.verdict));
            let text = format!("{mark} {}", need.what);
            rows.push(Row {
                indent: 1,
                link,
                ..Row::new(text, need.verdict.colour())
            });
            let remark = need.verdict.remark().map(|text| Row::new(text, FAINT));
            rows.extend(remark.map(|row| Row { indent: 3, ..row }));
        }
    }
    rows
}

/// A card for each pod, in their order, and one for the units that are in no list.
fn cards(overview: &Overview) -> Vec<Card> {
    let mut all: Vec<_> = overview.pods.iter().map(rows).collect();
    if !overview.unclassified.is_empty() {
        let names = overview
            .unclassified
            .iter()
            .map(|name| Row::new(name.clone(), INK));
        all.push(
            [Row::title("in no list")]
                .into_iter()
                .chain(names)
                .collect(),
        );
    }
    let width = |cards: &[Vec<Row>]| {
        let lengths = cards
            .iter()
            .flatten()
            .map(|row| row.indent + row.text.chars().count());
        lengths.max().unwrap_or(0) * CHARACTER + 2 * PADDING
    };
    let (left, right) = (width(&all[..1]), width(&all[1..]));
    let mut cards: Vec<Card> = Vec::new();
    for rows in all {
        let (x, y, width) = match &cards[..] {
            [] => (PADDING, PADDING, left),
            [_] => (PADDING + left + GUTTER, PADDING, right),
            [.., above] => (above.x, above.y + above.height() + PADDING, right),
        };
        cards.push(Card { rows, x, y, width });
    }
    cards
}

pub fn lines(overview: &Overview) -> Vec<String> {
    let cards = cards(overview);
    let extent = |end: fn(&Card) -> usize| cards.iter().map(end).max().unwrap_or(0) + PADDING;
    let (width, height) = (
        extent(|card| card.x + card.width),
        extent(|card| card.y + card.height()),
    );
    let mut lines = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace" font-size="13">"#
        ),
        format!("<title>The pods of {}</title>", escape(&overview.node)),
        format!(r#"<rect width="{width}" height="{height}" rx="8" fill="white"/>"#),
    ];
    lines.extend(cards.iter().flat_map(draw));
    for card in &cards {
        for (index, row) in card.rows.iter().enumerate() {
            lines.extend(row.link.map(|(target, verdict)| {
                arrow(card, index, &cards[target.pod], target.unit, verdict)
            }));
        }
    }
    lines.push("</svg>".into());
    lines
}

fn draw(card: &Card) -> Vec<String> {
    let (Card { x, y, width, .. }, height) = (card, card.height());
    let mut lines = vec![format!(
        r##"<rect x="{x}" y="{y}" width="{width}" height="{height}" rx="8" fill="#f6f8fa" stroke="#8c959f"/>"##
    )];
    for (index, row) in card.rows.iter().enumerate() {
        let middle = card.middle_of(index);
        if row.unit.is_some() {
            let (x, y, width, height) = (
                x + PADDING / 2,
                middle - ROW / 2 + 1,
                width - PADDING,
                ROW - 2,
            );
            lines.push(format!(
                r##"<rect x="{x}" y="{y}" width="{width}" height="{height}" rx="4" fill="#ddeaf7"/>"##
            ));
        }
        let (x, y) = (x + PADDING + row.indent * CHARACTER, middle + 4);
        let weight = if row.is_bold {
            r#" font-weight="bold""#
        } else {
            ""
        };
        let (colour, text) = (row.colour, escape(&row.text));
        lines.push(format!(
            r#"<text x="{x}" y="{y}" fill="{colour}"{weight}>{text}</text>"#
        ));
    }
    lines
}

/// From a row to a unit of another card, or to its title.
fn arrow(from: &Card, row: usize, to: &Card, unit: Option<usize>, verdict: Verdict) -> String {
    let end_row = to.rows.iter().position(|row| row.unit == unit).unwrap_or(0);
    let ((x1, out1), y1) = (from.edge(), from.middle_of(row));
    let ((tip, out2), y2) = (to.edge(), to.middle_of(end_row));
    let bend = GUTTER as isize / 2;
    let (c1, c2, x2) = (x1 + out1 * bend, tip + out2 * bend, tip + out2 * 9);
    let colour = verdict.colour();
    let dashes = if verdict == Verdict::Fine {
        "none"
    } else {
        "6 4"
    };
    format!(
        r#"<g fill="{colour}"><circle cx="{x1}" cy="{y1}" r="3"/><path d="M{x1} {y1}C{c1} {y1} {c2} {y2} {x2} {y2}" fill="none" stroke="{colour}" stroke-width="1.6" stroke-dasharray="{dashes}"/><path d="M{tip} {y2}L{x2} {}v8z"/></g>"#,
        y2 - 4
    )
}

/// XML has no way to write a control character.
fn escape(text: &str) -> String {
    let text = text
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;");
    text.replace(char::is_control, "\u{fffd}")
}
