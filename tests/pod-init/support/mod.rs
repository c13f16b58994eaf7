//! What the tests of `pod-init` share.

pub mod pod;
pub mod servers;
