//! The meaning of systemd unit files. It knows systemd, and nothing of pods.

mod name;
pub mod syntax;

pub use name::Name;
