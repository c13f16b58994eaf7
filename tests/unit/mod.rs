//! The tests that need only Rust.

mod check;
mod classify;
mod generate;
mod image_contents;
mod image_rebuild;
mod no_eval;
mod rules;
mod unit_directory;
mod values;
