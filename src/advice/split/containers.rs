//! Gives the containers of `virtualisation.oci-containers` pods of their own. On the machine each has its
//! own network, and many images listen at the same ports.

use super::Draft;
use super::owners::Owners;
use super::scaling::{Scale, immovable};
use crate::analysis::{Member, Split};

impl Draft {
    pub(super) fn add_container_roles<'a>(&mut self, split: &'a Split, owners: &Owners<'a>) {
        for member in split.members.iter().filter(|it| !networks(it).is_empty()) {
            let before: Vec<_> = self.roles.keys().cloned().collect();
            let scale = Scale {
                unit: member.name.into(),
                replicas: 1,
            };
            // One that cannot leave stays where it is, and the rules tell whether its ports are free.
            let _ = self.add_role(split, owners, &scale);
            let new = self.roles.keys().filter(|it| !before.contains(it));
            let reason =
                "A container has its own network, which only those that it knows by name share.";
            self.role_reasons
                .extend(new.map(|it| (it.clone(), reason.into())));
        }
    }
}

fn networks<'a>(member: &Member<'a>) -> &'a [String] {
    let container = member.facts.container.as_ref();
    container
        .and_then(|it| it.networks.as_deref())
        .unwrap_or_default()
}

/// The other containers that one reaches by name, directly or not.
pub(super) fn neighbours<'a>(split: &'a Split, member: &'a Member) -> Vec<&'a Member<'a>> {
    let mut group = vec![member];
    while let Some(next) = split.members.iter().find(|other| {
        let meets = |it: &&Member| networks(it).iter().any(|it| networks(other).contains(it));
        group.iter().any(meets)
            && group.iter().all(|it| it.name != other.name)
            && immovable(split, other).is_none()
    }) {
        group.push(next);
    }
    group.split_off(1)
}
