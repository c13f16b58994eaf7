//! The tests that evaluate real NixOS from `<nixpkgs>`.

mod apps;
mod cases;
mod classify;
mod commands;
mod definitions;
mod diff;
mod flake;
mod image_push;
mod lasting;
mod model;
mod modules;
mod native;
mod node_image;
mod outputs;
mod rules;
mod servers;
mod service_images;
mod shell_applications;
mod source;
mod split;
mod survey;
mod tags;
mod vm;
