//! The tests of the tool, a module for each tier. Plain `cargo test` runs `unit` and ignores the
//! tests of the other tiers, which `checks/run TIER` runs.

mod cluster;
mod nix;
mod nixos;
mod plugin;
mod support;
mod unit;

/// `nix::unit_files` compiles the tool's reader of unit files, which expects its model here.
#[allow(dead_code, unused_imports, reason = "only the reader is under test")]
#[path = "../src/node"]
mod node {
    pub mod units;
}
