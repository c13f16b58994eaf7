//! The lines of a container's log.

use std::fmt::Display;
use std::io::{Write, stderr};

/// One write, so that the line does not mix with the output of a child. A closed log stops nothing.
pub fn say(message: impl Display) {
    if cfg!(test) {
        // Cargo shows this only for a test that fails.
        return eprintln!("pod-init: {message}");
    }
    let _ = stderr().write_all(format!("pod-init: {message}\n").as_bytes());
}

/// Reports a state that a loop finds again and again, once.
#[derive(Default)]
pub struct Status(String);

impl Status {
    pub fn is(&self, state: &str) -> bool {
        self.0 == state
    }

    pub fn set(&mut self, state: String) {
        if state != self.0 && !state.is_empty() {
            say(&state);
        }
        self.0 = state;
    }
}
