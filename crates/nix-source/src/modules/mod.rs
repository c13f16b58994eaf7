//! The module system, as far as literal text can tell what it does.

mod definitions;
mod gaps;
mod imports;
mod merge;
mod types;

pub use definitions::{Children, Definition, Definitions};
pub use gaps::{Gap, Gaps};
pub use imports::{MODULE_KEYS, Modules};
pub use merge::{Merged, Merger, OtherNames, below};
pub use types::Type;
