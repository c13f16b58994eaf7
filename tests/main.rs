//! The tests of the tool, a module for each tier. Plain `cargo test` runs `unit` and ignores the
//! tests of the other tiers, which `checks/run TIER` runs.

mod cluster;
mod nix;
mod nixos;
mod plugin;
mod support;
mod unit;
