//! What follows from a node: which units run in which pods, what each unit needs, and which needs
//! cross from one pod to another. The rules and the advice both start from here.

mod chore;
mod footprint;
mod links;
pub mod pods;
mod split;

pub use chore::{Chore, once_only};
pub use footprint::{Footprint, Resource, Server, UnitPart, Use, command_lines};
pub use links::{Link, Via};
pub use split::{Member, Split, in_pod};
