//! The meaning of systemd unit files. It knows systemd, and nothing of pods.

mod calendar;
mod command;
pub mod environment;
mod graph;
mod name;
mod signal;
mod specifiers;
pub mod syntax;
pub mod tmpfiles;
mod unit;
mod value;

pub use calendar::Calendar;
pub use command::Command;
pub use graph::{BOOT_TARGETS, Graph, closure};
pub use name::Name;
pub use signal::{Exit, ExitSet, Signal};
pub use specifiers::Host;
pub use unit::*;
pub use value::{OptionalPath, time_span};

/// The error says in a few words what is wrong with a value.
type Parsed<T> = Result<T, String>;
