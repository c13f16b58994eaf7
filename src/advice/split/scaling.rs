//! Which units may run in several pods at once.

use std::str::FromStr;

use super::owners::Owners;
use crate::analysis::{Copies, Member, Split, machine_need};
use crate::node::{List, Placement};

/// One `--scale UNIT=N`.
#[derive(Clone, Debug)]
pub struct Scale {
    pub unit: String,
    pub replicas: u32,
}

impl FromStr for Scale {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (unit, count) = text
            .rsplit_once('=')
            .ok_or("write UNIT=N, such as `app-worker=2`")?;
        let replicas = count.parse::<i32>().ok().filter(|&count| count > 0);
        Ok(Self {
            unit: unit.strip_suffix(".service").unwrap_or(unit).into(),
            replicas: replicas
                .ok_or("N is a number of pods, from 1 on")?
                .unsigned_abs(),
        })
    }
}

/// Why `member` cannot have pods of its own, however few.
pub fn immovable(split: &Split, member: &Member) -> Option<String> {
    match member.placement {
        Placement::Platform => Some("it is a part of NixOS itself".into()),
        Placement::External => Some("a server outside the node takes its place".into()),
        Placement::Service(role) | Placement::Listed(List::Role(role)) => Some(format!(
            "the node's own modules have put it into the role `{role}`; set its `replicas` there"
        )),
        Placement::Listed(list) => Some(format!(
            "the node's own modules have it in `{list}`; remove it there"
        )),
        Placement::Unclassified => machine_need(split.node, member)
            .map(|reason| format!("it needs a machine, because {reason}")),
    }
}

/// Whether `member` can have several pods of its own.
pub fn verdict(split: &Split, owners: &Owners, member: &Member) -> Copies {
    if let Some(reason) = immovable(split, member) {
        return Copies::One(reason);
    }
    match split.copies_of(member) {
        Copies::One(reason) => Copies::One(format!("{reason}, so it must run once")),
        copies => owners.tie(&[member]).map_or(copies, Copies::One),
    }
}

/// Each daemon and timed job of the node, with whether it can scale. Those that can come first.
pub fn proposals(split: &Split) -> Vec<(String, Copies)> {
    let owners = Owners::new(split);
    let own = own_units(split).filter(|it| it.unit.has_command());
    let mut rows: Vec<_> = own
        .map(|it| (it.name.to_owned(), verdict(split, &owners, it)))
        .collect();
    rows.sort_by_key(|(_, it)| (*it != Copies::Several, *it != Copies::NotKnown));
    rows
}

/// The enabled services that are no part of NixOS itself.
pub fn own_units<'a>(split: &'a Split) -> impl Iterator<Item = &'a Member<'a>> {
    split.members.iter().filter(|member| {
        let service = split.node.systemd_services.get(member.name);
        service.is_some_and(|it| it.enable) && member.placement != Placement::Platform
    })
}
