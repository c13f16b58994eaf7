//! What follows from a node: which units run in which pods, what each unit needs, and which needs
//! cross from one pod to another. The rules and the advice both start from here.

mod bridges;
mod chore;
mod footprint;
mod links;
mod machine;
pub mod pods;
mod providers;
pub mod shell;
mod split;
mod storage;

pub use bridges::Endpoint;
pub use chore::{Chore, once_only};
pub use footprint::{Access, Footprint, Listener, Resource, Server, UnitPart, Use};
pub use footprint::{ancestors, created_by, is_below, normal_path};
pub use links::{BINDINGS, Link, TMP, Via};
pub use machine::machine_need;
pub use split::{Member, Split, in_pod};
pub use storage::Preparation;
