//! The options whose values the source text does not settle.

use std::collections::BTreeMap;

use crate::files::Span;

/// Why an option, with everything below it, may hold more than was read.
#[derive(Clone, Debug)]
pub struct Gap {
    /// Completes "…, because ", as in "`services.mastodon.enable` may define units".
    pub reason: String,
    pub at: Option<Span>,
}

/// Gaps by option path. A configuration that was evaluated has none.
#[derive(Clone, Debug, Default)]
pub struct Gaps {
    values: BTreeMap<Vec<String>, Gap>,
    /// The options that are set, and that only evaluation reads, because their types are not known.
    pub unread: BTreeMap<Vec<String>, Gap>,
}

impl Gaps {
    /// Records a gap. The first reason for an option stays.
    pub fn insert(&mut self, option: Vec<String>, gap: Gap) {
        self.values.entry(option).or_insert(gap);
    }

    /// Forgets the gaps at `option` and below it.
    pub fn remove(&mut self, option: &[&str]) {
        let closed = owned(option);
        self.values.retain(|path, _| !path.starts_with(&closed));
    }

    /// A gap at `option` or above it: more names may stand directly below `option`.
    pub fn covering(&self, option: &[&str]) -> Option<&Gap> {
        let path = owned(option);
        (0..=path.len()).find_map(|length| self.values.get(&path[..length]))
    }

    /// A gap at `option`, above it or below it: its whole value is not known.
    pub fn touching(&self, option: &[&str]) -> Option<&Gap> {
        self.covering(option).or_else(|| {
            let path = owned(option);
            let (next, gap) = self.values.range(path.clone()..).next()?;
            next.starts_with(&path).then_some(gap)
        })
    }
}

fn owned(option: &[&str]) -> Vec<String> {
    option.iter().map(|&name| name.to_owned()).collect()
}
