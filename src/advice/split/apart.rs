//! `--apart`: a role for each service. A service is a daemon, with the units that cannot do without
//! its pod, and with its steps and timers.

use std::collections::BTreeMap;

use super::Draft;
use super::owners::Owners;
use super::scaling::{immovable, own_units};
use crate::analysis::{DataKind, Member, Resource, Split, Use, Via, is_below, user_of};
use crate::node::units::Relation;
use crate::node::{Node, Placements};
use crate::rules::definitions::paste;

/// Units by their names, in groups that only grow. A group goes by one of its units.
#[derive(Default)]
struct Groups<'a> {
    of: BTreeMap<&'a str, &'a str>,
    /// Why two daemons share a pod, with one of them.
    reasons: Vec<(&'a str, String)>,
}

impl<'a> Groups<'a> {
    fn group(&self, unit: &'a str) -> &'a str {
        self.of.get(unit).unwrap_or(&unit)
    }

    /// Returns whether they were apart.
    fn join(&mut self, one: &'a str, other: &'a str) -> bool {
        let (old, new) = (self.group(one), self.group(other));
        self.of.extend([(one, old), (other, new)]);
        self.of
            .values_mut()
            .filter(|it| **it == old)
            .for_each(|it| *it = new);
        old != new
    }
}

impl Draft {
    /// `earlier` is the node with the last split, whose roles keep their names.
    pub(super) fn add_services<'a>(
        &mut self,
        split: &'a Split,
        owners: &Owners<'a>,
        earlier: Option<&Node>,
    ) {
        let moved = self.moved();
        let (free, fixed): (Vec<_>, Vec<_>) = own_units(split)
            .partition(|it| immovable(split, it).is_none() && !moved.contains(it.name));
        let groups = self.groups(split, owners, &free);
        let mut services = BTreeMap::<_, Vec<_>>::new();
        for &member in &free {
            services
                .entry(groups.group(member.name))
                .or_default()
                .push(member);
        }
        // A unit that must be beside one of the operator's lists stays in the main pod.
        for member in fixed {
            services.remove(groups.group(member.name));
        }
        for (group, mut role) in services {
            role.sort_by_key(|it| (!is_daemon(it), !it.facts.serves_web, it.name.len()));
            // The main pod keeps the keys by which clients know a host, and the homes of its users.
            if !is_daemon(role[0]) || role.iter().any(|it| !it.facts.host_keys.is_empty()) {
                continue;
            }
            let name = self.insert_role(split.node, owners, &name_of(&role, earlier), 1, &role);
            let reasons = groups
                .reasons
                .iter()
                .filter(|it| groups.group(it.0) == group);
            let reasons: String = reasons.map(|it| format!("\n{}.", it.1)).collect();
            self.role_reasons
                .insert(name, format!("As `--apart` asked.{reasons}"));
        }
    }

    fn groups<'a>(
        &self,
        split: &'a Split,
        owners: &Owners<'a>,
        free: &[&'a Member<'a>],
    ) -> Groups<'a> {
        let mut groups = Groups::default();
        let mut bind = |one: &'a Member, other: &'a Member, reason: &str| {
            if groups.join(one.name, other.name)
                && (is_daemon(one) || one.application() != other.application())
                && is_daemon(other)
            {
                groups.reasons.push((
                    one.name,
                    format!("`{}` {reason} `{}`", one.name, other.name),
                ));
            }
        };
        for (member, owner) in owners.bonds() {
            bind(member, owner, "needs the files of the database of");
        }
        let needs = self.needs_among(split, free);
        for &(one, other, need) in &needs {
            match need {
                Need::Pod(reason) => bind(one, other, reason),
                Need::Files if is_daemon(one) && one.application() == other.application() => {
                    bind(one, other, "shares files with")
                }
                Need::Files => {}
            }
        }
        // No bridge can lead to a port whose server is not known, so all that may be it stay together.
        let is_silent = |it: &&&Member| is_daemon(it) && it.endpoints().is_empty();
        for front in free.iter().filter(|it| it.facts.serves_web) {
            let is_unknown = |used: &Use| matches!(used.resource, Resource::Port(port) if split.servers_at(port).next().is_none());
            for other in free
                .iter()
                .filter(is_silent)
                .filter(|_| front.footprint.uses.iter().any(is_unknown))
            {
                bind(
                    front,
                    other,
                    "leads to a port that no `facts.<unit>.ports` names, and that may be one of",
                );
            }
        }
        for (&one, &other) in free
            .iter()
            .flat_map(|one| free.iter().map(move |other| (one, other)))
        {
            if controls(one, other) {
                bind(one, other, "calls `systemctl` for");
            } else if is_daemon(one) && is_daemon(other) && are_one_application(split, one, other) {
                bind(one, other, "has the user, and so the files, of");
            }
        }
        // A step may belong to another step, so the closest tie of all comes first each time.
        let shares_files = |one: &Member, other: &Member| {
            let is_it = |a: &Member, b: &Member| a.name == one.name && b.name == other.name;
            needs.iter().any(|(a, b, _)| is_it(a, b) || is_it(b, a))
        };
        let pairs = free
            .iter()
            .flat_map(|job| free.iter().map(move |other| (*job, *other)));
        let ties = pairs
            .filter(|it| !is_daemon(it.0))
            .filter_map(|(job, other)| {
                Some((
                    closeness(split, job, other, shares_files(job, other))?,
                    job,
                    other,
                ))
            });
        let mut ties: Vec<_> = ties.collect();
        ties.sort_by_key(|(closeness, _, other)| (*closeness, std::cmp::Reverse(other.name.len())));
        loop {
            let has_daemon = |member: &Member<'a>| {
                free.iter()
                    .any(|it| is_daemon(it) && groups.group(it.name) == groups.group(member.name))
            };
            match ties
                .iter()
                .find(|(_, job, other)| !has_daemon(job) && has_daemon(other))
            {
                Some((_, job, other)) => groups.join(job.name, other.name),
                None => return groups,
            };
        }
    }

    /// What each unit would lack of another if all had pods of their own, and no bridge could carry.
    fn needs_among<'a>(
        &self,
        split: &'a Split,
        free: &[&'a Member<'a>],
    ) -> Vec<(&'a Member<'a>, &'a Member<'a>, Need)> {
        let mut draft = self.clone();
        draft.roles.extend(
            free.iter()
                .map(|it| (format!("/{}", it.name), (1, vec![it.name.into()]))),
        );
        let node = draft.added_to(split.node);
        let trial = Split::new(&node, split.units);
        let find = |member: &Member| free.iter().find(|it| it.name == member.name).copied();
        let links = trial.links();
        let needs = links.iter().filter_map(|link| {
            let to = link.to?;
            let need = match &link.via {
                Via::Binding(_) => Need::Pod("is bound to"),
                Via::Local { used, .. } if to.endpoints_for(&used.resource).is_empty() => {
                    match &used.resource {
                        Resource::Path(path)
                            if ["/run", "/etc", "/tmp"].iter().any(|it| is_below(path, it)) =>
                        {
                            Need::Pod("needs the passing files of")
                        }
                        _ => Need::Files,
                    }
                }
                _ => return None,
            };
            Some((find(link.from)?, find(to)?, need))
        });
        needs.collect()
    }
}

#[derive(Clone, Copy)]
enum Need {
    /// With the reason, which stands between the names of the two.
    Pod(&'static str),
    /// A volume could bring them.
    Files,
}

fn is_daemon(member: &Member) -> bool {
    let is_step = ["-setup", "-init"]
        .iter()
        .any(|it| member.name.ends_with(it));
    !member.is_job && !is_step && (!member.name.ends_with('@') || !member.endpoints().is_empty())
}

fn controls(one: &Member, other: &Member) -> bool {
    let is_it = |word: &String| word == other.name || *word == other.unit.name;
    one.footprint.commands.iter().any(|words| {
        let mut rest = words
            .iter()
            .skip_while(|it| it.rsplit('/').next() != Some("systemctl"));
        rest.any(is_it)
    })
}

fn have_one_user(one: &Member, other: &Member) -> bool {
    user_of(one).is_some_and(|it| !["root", "nobody"].contains(&&*it) && Some(it) == user_of(other))
}

/// A server of data or of the web often only lends its user to an application.
fn are_one_application(split: &Split, one: &Member, other: &Member) -> bool {
    let is_server = |it: &Member| {
        it.facts.serves_web
            || split
                .own_data(it)
                .is_some_and(|it| it.kind == DataKind::Server)
    };
    have_one_user(one, other) && !is_server(one) && !is_server(other)
}

/// How surely `job` belongs to `other`. The least number is the surest.
fn closeness(split: &Split, job: &Member, other: &Member, shares_files: bool) -> Option<u8> {
    let needs = |one: &Member, other: &Member| {
        let needed = split
            .units
            .dependencies_of(one.unit, &[Relation::Requires, Relation::Wants]);
        needed.iter().any(|it| it.name == other.unit.name)
    };
    let is_server = split
        .own_data(other)
        .is_some_and(|it| it.kind == DataKind::Server);
    // The pod of a data server restarts with each unit that it has, so it takes only its own.
    let ties = [
        job.name.starts_with(other.name),
        !is_server && have_one_user(job, other),
        !is_server && job.application() == other.application(),
        !is_server && shares_files,
        needs(other, job),
    ];
    (0..).zip(ties).find(|it| it.1).map(|it| it.0)
}

fn name_of(role: &[&Member], earlier: Option<&Node>) -> String {
    let (first, daemons) = (role[0], role.iter().filter(|it| is_daemon(it)));
    let known = earlier.and_then(|node| {
        let pod = Placements::new(node).of(first.name).pod()?;
        node.roles.contains_key(pod).then(|| pod.to_owned())
    });
    let is_one_application = daemons.clone().count() > 1
        && daemons
            .clone()
            .all(|it| it.application() == first.application());
    let name = match is_one_application {
        true => first.application(),
        false => first.name,
    };
    known.unwrap_or_else(|| paste::object_name(name))
}
