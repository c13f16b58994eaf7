//! The two ends of a bridge, which carries connections to a server from the pods of its clients.
//! A bridge to a server outside the node has only an entrance.

mod client;
pub mod entrance;
pub mod exit;
mod host;
pub mod key;
pub mod login;
mod pipe;
mod relay;
