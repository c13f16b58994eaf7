//! A native pod, which runs each unit as a container and has no systemd.

mod document;
mod graph;
mod identity;
mod layout;
mod places;

pub use document::*;
pub use graph::Graph;
pub use identity::Identity;
pub use layout::{Container, Layout, Problem};
pub use places::{Access, Origin, Place, Places, SecretCopy};
