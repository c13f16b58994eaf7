//! The ways to read a node. With `cli`, this is the only stage that touches the disk or Nix.

pub mod eval;
pub mod named_files;
pub mod source;
pub mod unit_directory;
