//! Finds who provides a path or a port, in a time that does not grow with the number of units.

use std::collections::{BTreeMap, BTreeSet};

use super::{Member, Resource};

/// The members that provide one resource.
#[derive(Default)]
pub struct Providers<'a> {
    /// Indices of `Split::members`.
    pub members: Vec<usize>,
    /// The pods that run one of them.
    pub pods: BTreeSet<&'a str>,
}

#[derive(Default)]
pub struct ProviderIndex<'a> {
    stated: BTreeMap<Resource, Providers<'a>>,
    /// By a number in a command line or a setting, which may be a port.
    guessed: BTreeMap<u16, Providers<'a>>,
}

impl<'a> ProviderIndex<'a> {
    pub fn new(members: &[Member<'a>]) -> Self {
        let mut index = Self::default();
        for (at, member) in members.iter().enumerate() {
            let add = |providers: &mut Providers<'a>| {
                providers.members.push(at);
                providers.pods.extend(member.pods.iter());
            };
            for resource in &member.footprint.provides {
                add(index.stated.entry(resource.clone()).or_default());
            }
            // A unit that connects to a port does not also serve it.
            let uses = member.footprint.uses.iter();
            let used: BTreeSet<_> = uses.map(|used| &used.resource).collect();
            for &number in &member.footprint.bare_numbers {
                if !used.contains(&Resource::Port(number)) {
                    add(index.guessed.entry(number).or_default());
                }
            }
        }
        index
    }

    /// Who provides `resource` most narrowly, and as what: to write a file beats owning its
    /// directory.
    pub fn stated(&self, resource: &Resource) -> Option<(&Resource, &Providers<'a>)> {
        let mut wider = resource.and_wider().into_iter();
        wider.find_map(|provided| self.stated.get_key_value(&provided))
    }

    /// Like [`Self::stated`], but a port that no unit states may be a bare number of one.
    pub fn likely(&self, resource: &Resource) -> Option<(Resource, &Providers<'a>)> {
        match (self.stated(resource), resource) {
            (Some((provided, providers)), _) => Some((provided.clone(), providers)),
            (None, Resource::Port(port)) => Some((resource.clone(), self.guessed.get(port)?)),
            (None, Resource::Path(_)) => None,
        }
    }
}
