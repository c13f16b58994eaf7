//! The tests of `pod-init`, a module for each tier, as in `tests/main.rs`.

mod cluster;
mod support;
mod unit;
