//! The two ends of a bridge, which carries connections to a server from the pods of its clients.

pub mod entrance;
pub mod exit;
mod key;
mod relay;
