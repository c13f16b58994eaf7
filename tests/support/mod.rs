//! What the tests share.

pub mod api_server;
pub mod cases;
pub mod common;
pub mod host;
pub mod images;
pub mod plugin;
pub mod random_modules;
pub mod refused;
pub mod values;
