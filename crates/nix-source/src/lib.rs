//! Reads the text of NixOS modules without evaluating it.
//!
//! [`Files`] parses each file into expressions. There are two ways to read an expression:
//!
//! - What it *certainly is*. No function is called, and whatever is not literal is unknown.
//!   [`Modules`], [`Definitions`] and [`Merger`] build on this to merge options as the module
//!   system does, and [`edit`] to add names to lists.
//! - What *may flow into* it, through any condition or function. [`Locator`] uses this to find
//!   where a value stands, and [`unit_reads`] to find options that depend on the units.

mod edit;
mod expr;
mod files;
mod flow;
mod literal;
mod locate;
mod modules;
mod parse;
mod path;
mod reads;

pub use edit::*;
pub use expr::Id;
pub use files::{Files, Span};
pub use locate::Locator;
pub use modules::*;
pub use path::{resolve, shown};
pub use reads::{UnitRead, unit_reads};

/// Whether `name` is a token of the Nix code `text`. Comments and longer strings do not count.
pub fn has_token(text: &str, name: &str) -> bool {
    rnix::tokenize(text).any(|(_, token)| token == name)
}
