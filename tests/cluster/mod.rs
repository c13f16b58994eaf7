//! The tests that need the programs of the test cluster, and root.

mod harness;
mod image;
mod manifests;
mod values;
