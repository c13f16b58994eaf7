//! The tests that need the programs of the test cluster, and root.

mod image;
mod logins;
mod manifests;
mod values;
