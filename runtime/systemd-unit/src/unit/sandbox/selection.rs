//! A list that names what is allowed or, after a `~`, what is not.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::syntax::words;

/// The default allows everything.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Selection {
    is_allow_list: bool,
    names: BTreeSet<String>,
}

impl Selection {
    pub(super) fn nothing() -> Self {
        Self {
            is_allow_list: true,
            names: BTreeSet::new(),
        }
    }

    /// The first line decides the kind of the list. A line of the other kind takes names out of it.
    pub(super) fn assign(&mut self, line: &str) {
        let allows = !line.starts_with('~');
        if self.allows_all() {
            self.is_allow_list = allows;
        }
        for name in words(line.trim_start_matches('~')) {
            match allows == self.is_allow_list {
                true => self.names.insert(name),
                false => self.names.remove(&name),
            };
        }
    }

    pub fn allows(&self, name: &str) -> bool {
        self.names.contains(name) == self.is_allow_list
    }

    pub fn allows_all(&self) -> bool {
        *self == Self::default()
    }
}
