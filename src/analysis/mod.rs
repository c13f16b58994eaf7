//! What follows from a node: which units run in which pods, what each unit needs, and which needs
//! cross from one pod to another. The rules and the advice both start from here.

mod bridges;
mod chore;
mod copies;
mod facts;
mod footprint;
mod links;
mod machine;
mod own_data;
pub mod pods;
mod programs;
mod providers;
pub mod shell;
mod split;
mod storage;
pub mod stores;
mod upkeep;

pub use bridges::Endpoint;
pub use chore::{Chore, once_only};
pub use copies::{Copies, has_server, user_of};
pub use footprint::{Footprint, Listener, PathUse, Resource, Server, UnitPart, Use};
pub use footprint::{ancestors, created_by, is_below, normal_path};
pub use links::{BINDINGS, Link, TMP, Via};
pub use machine::machine_need;
pub use own_data::{DataKind, OwnData};
pub use split::{Member, Split, in_pod};
pub use storage::Preparation;
pub use upkeep::is_backup;
