//! The record of which store holds which directory.
//!
//! A store that the record does not know counts as holding all that it could. So a record that is
//! lost makes the pods look at the claims again, and hides nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use pod_spec::handover::{Need, Store};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Ledger {
    /// By the name of the store.
    pub stores: BTreeMap<String, Entry>,
    /// For each unit, the store on which each of its directories lay when the unit last started.
    pub units: BTreeMap<String, BTreeMap<PathBuf, String>>,
    /// The units for which a server outside the node has stood in since they last ran.
    #[serde(default)]
    pub external: BTreeSet<String>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub store: Store,
    /// A claim that is made anew under the same name has another.
    pub claim_uid: String,
    /// The claim has the same in a file. If it has not, a backup has replaced what it held.
    pub stamp: Option<String>,
    /// Each holds for its path and all below, up to the next one.
    states: BTreeMap<PathBuf, State>,
    pub offers: BTreeMap<PathBuf, Offer>,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// Units may have written here.
    Holds,
    /// What lies here is a copy of what another store holds, and may be removed.
    Copy,
    /// The directory is elsewhere. Files that lie here all the same are never removed.
    Vacant,
}

/// A pod that mounts the store is ready to send a directory. Any pod that is about to use the
/// directory deletes the offer, and a copy counts only if its offer is still there.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Offer {
    pub id: String,
    /// The pod that made it.
    pub pod: String,
    /// The name of the store that is to get the directory.
    pub to: String,
    /// Set once the pod has seen that there are files, and that nobody uses them.
    pub sender: Option<Sender>,
    /// The certificate of the pod that receives, in Base64.
    pub receiver: Option<String>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Sender {
    pub address: std::net::SocketAddr,
    pub certificate: String,
}

impl Entry {
    pub fn new(store: Store, claim_uid: &str) -> Self {
        Self {
            store,
            claim_uid: claim_uid.into(),
            stamp: None,
            states: BTreeMap::new(),
            offers: BTreeMap::new(),
        }
    }

    pub fn state(&self, path: &Path) -> State {
        let mut above = path.ancestors().filter_map(|it| self.states.get(it));
        above.next().copied().unwrap_or(State::Holds)
    }

    /// The outermost paths at or below `top` that are in this state.
    pub fn outermost(&self, top: &Path, state: State) -> Vec<PathBuf> {
        let inner = self.states.keys().filter(|it| it.starts_with(top));
        let mut found: Vec<PathBuf> = Vec::new();
        for path in std::iter::once(top).chain(inner.map(PathBuf::as_path)) {
            if self.state(path) == state && !found.iter().any(|it| path.starts_with(it)) {
                found.push(path.into());
            }
        }
        found
    }

    /// The directories in this state that `need` asks of this store.
    pub fn parts(&self, need: &Need, state: State) -> Vec<PathBuf> {
        let top = need.part_of(&self.store);
        let parts = top.iter().flat_map(|top| self.outermost(top, state));
        parts.filter(|it| need.covers(it)).collect()
    }

    pub fn holds_nothing(&self) -> bool {
        self.outermost(&self.store.path, State::Holds).is_empty()
    }

    pub fn holds_all(&self) -> bool {
        self.states.is_empty()
    }

    /// Sets the state at and below `path`, and withdraws each offer that includes a part of it.
    pub fn set(&mut self, path: &Path, state: State, except: &[PathBuf]) {
        let is_inside =
            |it: &Path| it.starts_with(path) && !except.iter().any(|spared| it.starts_with(spared));
        for spared in except.iter().filter(|it| it.starts_with(path)) {
            self.states.insert(spared.clone(), self.state(spared));
        }
        self.states.retain(|it, _| !is_inside(it));
        self.states.insert(path.into(), state);
        self.offers
            .retain(|it, _| !is_inside(it) && !path.starts_with(it));
        // Outer paths come first, so each is compared with a state that is already final.
        for (path, state) in std::mem::take(&mut self.states) {
            if self.state(&path) != state {
                self.states.insert(path, state);
            }
        }
    }
}

impl Ledger {
    /// The entry of a store that the ledger is known to have.
    pub fn entry(&mut self, store: &str) -> &mut Entry {
        let entry = self.stores.get_mut(store);
        entry.expect("each reading of the cluster adds the stores in use")
    }

    /// The directories that other stores must give up for `need`, each with its store.
    pub fn sources(&self, need: &Need) -> Vec<(PathBuf, &Entry)> {
        let entries = self.stores.values();
        let parts = entries.flat_map(|entry| {
            let parts = entry.parts(need, State::Holds).into_iter();
            parts.map(move |path| (path, entry))
        });
        parts.collect()
    }

    /// Whether a store other than `store` holds the directory.
    pub fn is_held_elsewhere(&self, store: &str, path: &Path) -> bool {
        self.stores.iter().any(|(name, entry)| {
            name != store
                && path.starts_with(&entry.store.path)
                && entry.state(path) == State::Holds
        })
    }

    /// The one step at which a directory changes its store. What had left it before stays away.
    pub fn hand_over(&mut self, path: &Path, from: &str, to: &str) {
        let source = self.entry(from);
        let inner = source.states.clone().into_iter();
        source.set(path, State::Copy, &[]);
        let target = self.entry(to);
        target.set(path, State::Holds, &[]);
        for (inner, state) in inner.filter(|(it, _)| it != path && it.starts_with(path)) {
            target.set(&inner, state, &[]);
        }
    }
}
