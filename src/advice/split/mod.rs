//! Turns one machine's configuration into a working split.
//!
//! A [`Draft`] starts with the roles that the operator asks for. The rules then run on the node with
//! the draft added, and the draft takes over their remedies, until they have no more.

mod apart;
mod claims;
mod clients;
mod containers;
mod draft;
mod hidden;
mod left_out;
mod module;
mod owners;
mod routes;
mod scaling;
mod supplies;
mod volumes;

pub use draft::{Draft, Wishes};
pub use module::{FIRST_TRIAL, KEY, is_unchanged};
pub use scaling::proposals;
pub use supplies::supplies;
