//! The tests that need the programs of the test cluster, and root.

mod secrets;
mod size;
mod units;
