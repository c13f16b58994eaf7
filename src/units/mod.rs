//! Unit files, read as systemd reads them.

/// What `nix/describe-units.nix` gives.
#[derive(Clone, Debug, Default, serde::Deserialize)]
pub struct Evaluated {}
