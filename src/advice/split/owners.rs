//! Which units must share a pod, because one keeps a database in files and the others need them.

use super::scaling::{immovable, own_units};
use crate::analysis::{DataKind, Member, OwnData, Resource, Split};
use crate::analysis::{is_below, machine_need, normal_path, user_of};
use crate::node::{List, Placement};

/// The daemons that have data of their own.
pub struct Owners<'a> {
    split: &'a Split<'a>,
    owners: Vec<(&'a Member<'a>, OwnData)>,
}

impl<'a> Owners<'a> {
    pub fn new(split: &'a Split) -> Self {
        let owners = in_pods(split).filter_map(|it| Some((it, split.own_data(it)?)));
        let owners = owners.collect();
        Self { split, owners }
    }

    /// The directories that only the pod of `member` may mount.
    pub fn directories_of(&self, member: &Member) -> impl Iterator<Item = &String> {
        let own = self.owners.iter().filter(|(it, _)| it.name == member.name);
        own.flat_map(|(_, data)| &data.directories)
    }

    /// Whether `directory` overlaps the data of a unit that does not run in all of `pods`.
    pub fn bars(&self, directory: &str, pods: &[&str]) -> bool {
        let overlaps = |it: &String| is_below(it, directory) || is_below(directory, it);
        self.owners.iter().any(|(owner, data)| {
            data.directories.iter().any(overlaps) && !pods.iter().all(|it| owner.pods.contains(it))
        })
    }

    /// Adds the units that need the data of one of `role`, and so must go along with it.
    pub fn take_along(&self, role: &mut Vec<&'a Member<'a>>) -> Result<(), String> {
        let mut at = 0;
        while let Some(&owner) = role.get(at) {
            at += 1;
            let Some((_, data)) = self.owners.iter().find(|(it, _)| it.name == owner.name) else {
                continue;
            };
            for other in in_pods(self.split) {
                let is_new = role.iter().all(|it| it.name != other.name);
                let Some(directory) = self.needed(other, owner, data).filter(|_| is_new) else {
                    continue;
                };
                if let Some(reason) = immovable(self.split, other) {
                    return Err(format!(
                        "only one pod may mount {directory}, and `{}` needs those files but cannot go along: {reason}",
                        other.name
                    ));
                }
                role.push(other);
            }
        }
        Ok(())
    }

    /// Why the units of `role` cannot leave the others: one of them needs the data of another.
    pub fn tie(&self, role: &[&Member]) -> Option<String> {
        let mut others = self
            .owners
            .iter()
            .filter(|(owner, _)| role.iter().all(|it| it.name != owner.name));
        others.find_map(|(owner, data)| {
            let needs = |it: &&Member| Some((it.name.to_owned(), self.needed(it, owner, data)?));
            let (unit, directory) = role.iter().find_map(needs)?;
            let keeps = match data.kind {
                DataKind::Suspected => "may keep",
                _ => "keeps",
            };
            Some(format!(
                "`{unit}` needs files in {directory}, where `{}` {keeps} a database that only one pod may mount",
                owner.name
            ))
        })
    }

    /// Each unit that needs the data of another, with that other.
    pub fn bonds(&self) -> Vec<(&'a Member<'a>, &'a Member<'a>)> {
        let mut bonds = Vec::new();
        for (owner, data) in &self.owners {
            let needing = in_pods(self.split).filter(|it| self.needed(it, owner, data).is_some());
            bonds.extend(needing.map(|it| (it, *owner)));
        }
        bonds
    }

    /// The directory of `data` whose files `member` needs, if there is one.
    fn needed<'d>(&self, member: &Member, owner: &Member, data: &'d OwnData) -> Option<&'d String> {
        // With no server between them, the units of one application meet in its files.
        let is_colleague = data.kind != DataKind::Server
            && member.application() == owner.application()
            && user_of(owner).is_some_and(|it| it != "root" && Some(it) == user_of(member));
        // The operator may have given a part with no database, such as uploads, its own volume.
        let is_apart = |path: &str| {
            let volume = self.split.volume_with(path);
            let at = volume.and_then(|(_, it)| normal_path(&it.path));
            at.is_some_and(|it| !data.is_on_volume_at(&it))
        };
        let footprint = &member.footprint;
        let used = footprint.uses.iter().map(|it| &it.resource);
        let paths = footprint
            .provides
            .iter()
            .chain(used)
            .filter_map(Resource::path);
        let paths: Vec<_> = paths.filter(|it| !is_apart(it)).collect();
        let mut directories = data.directories.iter();
        directories.find(|directory| {
            let overlaps = |it: &&str| is_below(it, directory) || is_below(directory, it);
            is_colleague || paths.iter().any(overlaps)
        })
    }
}

/// The node's own units that will run in some pod.
fn in_pods<'a>(split: &'a Split) -> impl Iterator<Item = &'a Member<'a>> {
    own_units(split).filter(|it| match it.placement {
        Placement::Listed(List::Machine) | Placement::External => false,
        Placement::Unclassified => machine_need(split.node, it).is_none(),
        _ => true,
    })
}
