//! What the tests share.

pub mod cases;
pub mod common;
pub mod host;
pub mod images;
pub mod plugin;
pub mod random_modules;
