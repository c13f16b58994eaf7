//! The tests that need a Nix that embeds its C API.

mod check;
