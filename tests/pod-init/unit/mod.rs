//! The tests that need only Rust.

mod bridges;
mod node;
mod peers;
mod restarts;
mod runner;
