//! A native pod, which runs each unit as a container and has no systemd.

mod document;
mod identity;
mod layout;
mod path_rules;
mod sandbox;

pub use document::*;
pub use identity::Identity;
pub use layout::{Container, Layout, Problem};
pub use path_rules::{
    BoundPath, Origin, Ownership, PathRule, PathRules, SecretCopy, mode_of, must_last, real_path,
};
pub use sandbox::{Confinement, Enforcement, VolumeAccess, access_at};
