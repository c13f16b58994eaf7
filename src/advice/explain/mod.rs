//! Shows what runs where, and what crosses pods.

mod containers;
mod graph;
mod overview;
mod svg;
mod table;

use include_dir::{Dir, include_dir};

use crate::finding::Code;
use crate::node::Node;
use crate::node::units::Units;
use overview::Overview;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Format {
    Table,
    Svg,
    Dot,
    Mermaid,
}

pub fn render(node: &Node, units: &Units, format: Format) -> String {
    let overview = Overview::new(node, units);
    let lines = match format {
        Format::Table => [table::lines(&overview), containers::lines(node)].concat(),
        Format::Svg => svg::lines(&overview),
        Format::Dot => graph::dot(&overview),
        Format::Mermaid => graph::mermaid(&overview),
    };
    lines.join("\n") + "\n"
}

/// The page of `docs/findings` for a code.
pub fn page(code: Code) -> Option<&'static str> {
    static PAGES: Dir = include_dir!("$CARGO_MANIFEST_DIR/docs/findings");
    PAGES.get_file(format!("{code}.md"))?.contents_utf8()
}
