//! The tests that need only Rust.

mod node;
mod peers;
mod restarts;
mod supervisor;
