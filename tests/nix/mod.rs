//! The tests that need Nix and the tools for images, but no nixpkgs.

mod image;
mod image_limits;
mod image_push;
mod names;
mod pictures;
mod plugin;
mod rules;
mod sarif;
