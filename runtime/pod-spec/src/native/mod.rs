//! A native pod, which runs each unit as a container and has no systemd.

mod document;
mod identity;
mod layout;
mod path_rules;

pub use document::*;
pub use identity::Identity;
pub use layout::{Container, Layout, Problem};
pub use path_rules::{BoundPath, Origin, Ownership, PathRule, PathRules, SecretCopy, real_path};
