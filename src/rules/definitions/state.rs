//! `state-in-role`: a role has no volume at `/var/lib`.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::{
    Link, Member, Preparation, Resource, Server, Split, UnitPart, Via, is_below,
};
use crate::finding::{Code, Finding, Remedy, Severity};
use crate::node::{MAIN, Runtime};

/// Parts of the name of a file that is lost for good with its pod.
const PRECIOUS: [&str; 6] = ["key", "secret", "token", "salt", "cert", "repositor"];

/// The units that use one directory below `/var/lib`.
#[derive(Default)]
struct Users<'a> {
    /// The least of each pod, and the least of the shared units, by [`Member::rank`].
    least: BTreeMap<Option<&'a str>, &'a Member<'a>>,
    /// The pods in which some unit names a key or a database in the directory.
    with_precious_files: BTreeSet<&'a str>,
}

pub fn check(split: &Split, preparation: Option<&Preparation>, links: &[Link]) -> Vec<Finding> {
    let members = || split.placed();
    let mut users = BTreeMap::<_, Users>::new();
    for member in members() {
        for directory in member.footprint.state() {
            let is_precious = names_precious_file(split, member, &directory);
            let users = users.entry(directory).or_default();
            let least = users.least.entry(member.placement.pod()).or_insert(member);
            if member.rank() < least.rank() {
                *least = member;
            }
            users
                .with_precious_files
                .extend(member.pods.iter().filter(|_| is_precious));
        }
    }
    let crossing: BTreeSet<_> = links
        .iter()
        .filter_map(|link| match &link.via {
            Via::Local { provided, .. } => Some((link.from.name, provided.clone())),
            _ => None,
        })
        .collect();

    let mut findings = Vec::new();
    for member in members() {
        for directory in member.footprint.state() {
            let users = &users[&directory];
            let lacks = |path: &str| {
                member
                    .pods
                    .iter()
                    .any(|pod| !split.lasts(path, pod) && !split.has_secret(path, pod))
            };
            // A path that another rule names, or that a volume or a secret brings, needs no finding.
            let mut used = member
                .footprint
                .used_paths()
                .filter(|(path, _)| is_below(path, &directory));
            let reads_unnamed = used.any(|(path, used)| {
                let mut wider = used.resource.and_wider().into_iter();
                let crosses =
                    wider.any(|provided: Resource| crossing.contains(&(member.name, provided)));
                let is_missing = preparation
                    .is_some_and(|it| super::missing::is_missing(split, it, member, path, used));
                lacks(path) && !crosses && !is_missing
            });
            let mut filled = member.footprint.provides.iter().filter_map(Resource::path);
            let fills = filled.any(|path| {
                is_below(path, &directory) && member.pods.iter().any(|pod| !split.lasts(path, pod))
            });
            // A shared step that prepares the directory is named in the warning of its user.
            let prepares = member.is_shared()
                && member.unit.is_oneshot()
                && users.least.keys().flatten().any(|pod| *pod != MAIN);
            if (fills || reads_unnamed) && !prepares {
                findings.push(report(split, member, users, directory));
            }
        }
    }
    findings
}

/// Whether the unit names a key or a database in `directory` that no volume or secret holds. An
/// environment file is none, since a unit writes it anew from other secrets.
fn names_precious_file(split: &Split, member: &Member, directory: &str) -> bool {
    let footprint = &member.footprint;
    let has_other_database =
        !footprint.uses_sqlite && Server::databases().any(|it| footprint.reaches_remotely(it));
    let is_environment = |path: &str| path.ends_with("env") || path.contains("env_");
    let used = member
        .footprint
        .used_paths()
        .filter(|(_, used)| used.source != UnitPart::Setting("EnvironmentFile"));
    let mut paths = used
        .map(|(path, _)| path)
        .chain(member.footprint.creates.iter().map(String::as_str));
    paths.any(|path| {
        let name = path
            .strip_prefix(directory)
            .unwrap_or_default()
            .to_lowercase();
        // Many settings name the file that SQLite would use, whichever database is chosen.
        let is_database = [".db", "sqlite"].iter().any(|part| name.contains(part));
        (PRECIOUS.iter().any(|part| name.contains(part)) || is_database && !has_other_database)
            && !is_environment(&name)
            && member
                .pods
                .iter()
                .any(|pod| !split.lasts(path, pod) && !split.has_secret(path, pod))
    })
}

/// Why the directory seems to hold nothing of value, if the unit's settings show that.
fn why_harmless(
    split: &Split,
    member: &Member,
    users: &Users,
    directory: &str,
) -> Option<&'static str> {
    let footprint = &member.footprint;
    let keeps_records_elsewhere = Server::databases()
        .any(|server| footprint.reaches_remotely(server))
        && member.pods.is_disjoint(&users.with_precious_files);
    if footprint.is_volatile {
        Some("it is told not to save its data")
    } else if keeps_records_elsewhere && footprint.uses_object_storage {
        Some("its records are in a database and its files in object storage")
    } else if keeps_records_elsewhere
        && member
            .pods
            .iter()
            .all(|pod| split.has_volume_in(directory, pod))
    {
        Some("its records are in a database and its files on a volume")
    } else {
        None
    }
}

fn report(split: &Split, member: &Member, users: &Users, directory: String) -> Finding {
    let (name, place) = (member.name, member.in_pods());
    let verb = if member.footprint.fills(&directory) {
        "keeps state in"
    } else {
        "uses"
    };
    let label = format!("{verb} {directory}");
    if let Some(reason) = why_harmless(split, member, users, &directory) {
        let message = format!(
            "`{name}` {place} starts with an empty {directory} in each pod, which seems harmless: {reason}"
        );
        let finding = Finding::new(Severity::Note, Code::StateInRole, name, message);
        return member.label(finding, label).about(directory);
    }

    let mut message = format!(
        "`{name}` {place} {verb} {directory}, where no volume is: each pod but the main pod starts with it empty"
    );
    let others = || users.least.values().filter(|other| other.name != name);
    let apart = others().filter(|other| other.pods.is_disjoint(&member.pods));
    if let Some(other) = apart.min_by_key(|other| other.rank()) {
        message += &format!("; `{}` {} has a separate copy", other.name, other.in_pods());
    }
    if let Some(other) = others().find(|other| other.is_shared()) {
        message += &format!("; `{}` fills it anew in each pod", other.name);
    }
    // systemd keeps the directory of a dynamic user below `private`, and links to it.
    let boots = member
        .pods
        .iter()
        .any(|pod| split.node.k8s.runtime_of(pod) == Runtime::Systemd);
    let path = match member.unit.is_on("DynamicUser") && boots {
        true => directory.replacen("/var/lib/", "/var/lib/private/", 1),
        false => directory.clone(),
    };
    let pods = users
        .least
        .values()
        .flat_map(|user| user.pods.iter().copied());
    let advice = format!(
        "move `{name}` to `mainUnits`, keep its data in a database or in object storage, or give it a volume"
    );
    let finding = Finding::error(Code::StateInRole, name, message).mended_by(
        split,
        &advice,
        vec![Remedy::volume(&path, pods)],
    );
    member.label(finding, label).about(directory)
}
