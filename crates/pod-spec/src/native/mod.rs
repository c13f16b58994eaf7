//! A native pod, which runs each unit as a container and has no systemd.

mod document;

pub use document::*;
