//! Turns one machine's configuration into a working split.
//!
//! A [`Draft`] starts with the roles that the operator asks for. The rules then run on the node with
//! the draft added, and the draft takes over their remedies, until they have no more.

mod claims;
mod draft;
mod hidden;
mod module;
mod owners;
mod scaling;
mod supplies;

pub use draft::Draft;
pub use module::{FIRST_TRIAL, KEY, is_unchanged};
pub use scaling::{Scale, proposals};
pub use supplies::supplies;
