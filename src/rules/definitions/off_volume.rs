//! `state-off-volume`: lasting data outside `/var/lib`, where a pod has no volume.

use std::collections::{BTreeMap, BTreeSet};

use pod_spec::names::STATE;

use super::paste;
use crate::analysis::{Access, Member, Preparation, Split, ancestors, is_below, normal_path};
use crate::finding::{Code, Finding, Remedy, Site};
use crate::node::{MAIN, System};

/// Trees whose files are made anew, or are expected to end with the pod.
const PASSING: [&str; 13] = [
    "/run",
    "/tmp",
    "/etc",
    "/bin",
    "/usr",
    "/lib",
    "/lib64",
    "/boot",
    "/var/tmp",
    "/var/cache",
    "/var/log",
    "/var/lock",
    "/var/empty",
];

pub fn check(
    split: &Split,
    system: &System,
    preparation: &Preparation,
    members: &[&Member],
) -> Vec<Finding> {
    let mut writers = BTreeMap::<String, Vec<&Member>>::new();
    for &member in members {
        for directory in directories(split, system, preparation, member) {
            writers.entry(directory).or_default().push(member);
        }
    }
    // One volume on the outermost directory mends those inside it too.
    let mut outermost = BTreeMap::<&str, Vec<&Member>>::new();
    for (directory, members) in &writers {
        let outer = ancestors(directory).filter(|it| writers.contains_key(*it));
        outermost
            .entry(outer.last().unwrap_or(directory))
            .or_default()
            .extend(members);
    }
    let found = outermost
        .iter()
        .filter_map(|(directory, members)| report(split, directory, members));
    found.chain(host_keys(split, system, members)).collect()
}

/// The directories in which `member` keeps data that some pod of it would lose.
fn directories(
    split: &Split,
    system: &System,
    preparation: &Preparation,
    member: &Member,
) -> BTreeSet<String> {
    let footprint = &member.footprint;
    let user = member.unit.value("User");
    let disk_with = |path: &str| {
        let disks = system
            .mounts
            .iter()
            .filter(|it| !["tmpfs", "ramfs"].contains(&it.kind.as_str()));
        let points = disks.filter_map(|disk| normal_path(&disk.path));
        points.filter(|point| is_below(path, point)).max()
    };
    let used = footprint
        .used_paths()
        .filter(|(path, used)| match used.access {
            Access::Stores => true,
            Access::Needs => false,
            Access::Browses => {
                preparation.owned_directory(path).is_some() || disk_with(path).is_some()
            }
            Access::Unknown => {
                let owner = preparation.owned_directory(path).map(|(_, owner)| owner);
                (owner.is_some() && owner == user.as_deref()) || disk_with(path).is_some()
            }
        });
    let paths = used
        .map(|(path, _)| path)
        .chain(footprint.creates.iter().map(String::as_str));
    let is_lost = |path: &&str| {
        !PASSING
            .iter()
            .chain([&STATE])
            .any(|tree| is_below(path, tree))
            && member
                .pods
                .iter()
                .any(|pod| !split.lasts(path, pod) && !split.has_secret(path, pod))
    };
    let directory = |path: &str| match preparation.owned_directory(path) {
        Some((directory, _)) => directory.to_owned(),
        None => without_file(path).to_owned(),
    };
    paths.filter(is_lost).map(directory).collect()
}

/// The directory of what looks like a file, by the ending of its name. Any other path stays.
fn without_file(path: &str) -> &str {
    let is_file = |name: &str| {
        let ending = name.rsplit_once('.').filter(|(stem, _)| !stem.is_empty());
        ending.is_some_and(|(_, ending)| {
            ending.starts_with(|c: char| c.is_ascii_alphabetic())
                && !["d", "git", "com", "org", "net"].contains(&ending)
        })
    };
    match path.rsplit_once('/') {
        Some((directory, name)) if is_file(name) && !["", "/var"].contains(&directory) => directory,
        _ => path,
    }
}

fn report(split: &Split, directory: &str, members: &[&Member]) -> Option<Finding> {
    let member = members.iter().min_by_key(|member| member.rank())?;
    let pods = members
        .iter()
        .flat_map(|member| member.pods.iter().copied());
    let message = format!(
        "`{}` {} keeps data in {directory}, which is on no volume: each new pod starts without it",
        member.name,
        member.place()
    );
    let advice = "give the directory a volume, and copy the machine's data into it";
    let finding = Finding::warning(Code::StateOffVolume, member.name, message).mended_by(
        split,
        advice,
        vec![Remedy::volume(directory, pods)],
    );
    Some(member.label(
        finding.about(directory),
        format!("keeps data in {directory}"),
    ))
}

/// The main pod keeps its SSH host keys on its volume. Each pod of a role would invent its own.
fn host_keys(split: &Split, system: &System, members: &[&Member]) -> Option<Finding> {
    let server = members
        .iter()
        .find(|member| ["sshd", "sshd@"].contains(&member.name))?;
    let lacks = |path: &&str| {
        let mut roles = server.pods.iter().filter(|pod| **pod != MAIN);
        roles.any(|pod| !split.lasts(path, pod) && !split.has_secret(path, pod))
    };
    let keys = system.ssh_host_keys.iter().map(|key| key.path.as_str());
    let keys: Vec<_> = keys.filter(lacks).collect();
    let first = *keys.first()?;
    let message = format!(
        "`{}` {} has its host keys on no volume ({}): each new pod has other keys, and clients refuse it",
        server.name,
        server.place(),
        keys.join(", ")
    );
    let pods = [paste::definition(
        &["pods"],
        &paste::strings(server.pods.iter().copied()),
    )];
    let lines: Vec<_> = keys
        .iter()
        .map(|key| paste::secret_file(key, "ssh-host-keys", &pods))
        .collect();
    let finding = Finding::warning(Code::StateOffVolume, server.name, message)
        .mended_by_lines("put the machine's keys into a Secret, and add", lines)
        .about(first);
    let finding = server.label(finding, "needs host keys that last");
    Some(finding.label(Site::option(&["services", "openssh"]), ""))
}
