//! `state-off-volume`: lasting data outside `/var/lib`, where a pod has no volume.

use std::collections::BTreeMap;

use pod_spec::names::STATE;

use super::paste;
use crate::analysis::{
    DataKind, Member, PathUse, Preparation, Split, ancestors, is_below, normal_path,
};
use crate::finding::{Code, Finding, Remedy};
use crate::node::{Acknowledgement, MAIN, System};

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
    let mut writers = BTreeMap::<String, Vec<Writer>>::new();
    for &member in members {
        for (directory, writer) in directories(split, system, preparation, member) {
            writers.entry(directory).or_default().push(writer);
        }
    }
    // One volume on the outermost directory mends those inside it too.
    let mut outermost = BTreeMap::<&str, Vec<&Writer>>::new();
    for (directory, own) in &writers {
        let outer = ancestors(directory).filter(|it| writers.contains_key(*it));
        outermost
            .entry(outer.last().unwrap_or(directory))
            .or_default()
            .extend(own);
    }
    let found = outermost
        .iter()
        .filter_map(|(directory, writers)| report(split, directory, writers));
    found.chain(host_keys(split, members)).collect()
}

/// A unit that keeps data in a directory that no entry of `volumes` gives to all its pods.
struct Writer<'a> {
    member: &'a Member<'a>,
    /// Otherwise the main claim holds the data. A new volume there must then serve this unit too.
    loses_it: bool,
    /// Whether the unit itself names the path, and not only a rule of tmpfiles or its user's home.
    names_it: bool,
}

fn directories<'a>(
    split: &Split,
    system: &System,
    preparation: &Preparation,
    member: &'a Member<'a>,
) -> Vec<(String, Writer<'a>)> {
    let footprint = &member.footprint;
    let user = member.unit.value("User");
    // Of the machine's innermost mount that holds the path.
    let is_in_memory = |path: &str| {
        let points = system.mounts.iter();
        let points = points.filter_map(|it| Some((normal_path(&it.path)?, it.kind.as_str())));
        let innermost = points.filter(|(point, _)| is_below(path, point)).max();
        innermost.map(|(_, kind)| ["tmpfs", "ramfs"].contains(&kind))
    };
    let used = footprint.used_paths().filter(|(path, used)| {
        let is_on_disk = || is_in_memory(path) == Some(false);
        match used.access {
            PathUse::Stores => true,
            PathUse::Needs => false,
            PathUse::Browses => preparation.owned_directory(path).is_some() || is_on_disk(),
            PathUse::Unknown => {
                let owner = preparation.owned_directory(path).map(|(_, owner)| owner);
                (owner.is_some() && owner == user.as_deref()) || is_on_disk()
            }
        }
    });
    let named = used
        .map(|(path, _)| path)
        .chain(footprint.creates.iter().map(String::as_str));
    let declared = system.written.get(member.name).into_iter().flatten();
    // A data server and its steps only lend their user to a job, such as a dump, that names a
    // directory itself.
    let is_server = || {
        let mut relatives = split
            .placed()
            .filter(|it| it.application() == member.application());
        relatives.any(|it| {
            split
                .own_data(it)
                .is_some_and(|it| it.kind == DataKind::Server)
        })
    };
    let is_of_job = |path: &str| {
        let mut jobs = split.members.iter().filter(|it| it.name != member.name);
        jobs.any(|it| {
            let mut paths = it.footprint.used_paths().map(|(path, _)| path);
            paths.any(|it| is_below(it, path)) || it.footprint.fills(path)
        })
    };
    let declared = declared.filter(|path| !(is_of_job(path) && is_server()));
    // `state-in-role` has those in `/var/lib`, but for the targets of links, which it does not see.
    let paths = named
        .filter(|path| !is_below(path, STATE))
        .map(|path| (split.behind_links(path), true))
        .chain(declared.map(|path| (path.clone(), false)));

    let writer = |(path, names_it): (String, bool)| {
        let mut trees = PASSING.iter().chain([&"/nix/store", &"/nix/var", &"/dev"]);
        // `needs-machine` reports a unit that looks for the sources of binds.
        let mut sources = system.mounts.iter().filter_map(|it| it.source.as_ref());
        if trees.any(|tree| is_below(&path, tree))
            || is_in_memory(&path) == Some(true)
            || sources.any(|it| is_below(it, &path))
        {
            return None;
        }
        let lacks = |pod: &&&str| !split.is_on_volume(&path, pod) && !split.has_secret(&path, pod);
        let lacking: Vec<_> = member.pods.iter().filter(lacks).collect();
        let loses_it = lacking
            .iter()
            .any(|pod| !split.lasts_by_default(&path, pod));
        let directory = match preparation.owned_directory(&path) {
            Some((directory, _)) => directory.to_owned(),
            None => split.directory_for(&path).unwrap_or(path.clone()),
        };
        let writer = Writer {
            member,
            loses_it,
            names_it,
        };
        (!lacking.is_empty()).then_some((directory, writer))
    };
    paths.filter_map(writer).collect()
}

fn report(split: &Split, directory: &str, writers: &[&Writer]) -> Option<Finding> {
    let losing = writers.iter().filter(|it| it.loses_it);
    let member = losing
        .min_by_key(|it| (!it.names_it, it.member.rank()))?
        .member;
    let pods = writers.iter().flat_map(|it| it.member.pods.iter().copied());
    let message = format!(
        "`{}` {} keeps data in {directory}, which is on no volume: each new pod starts without it",
        member.name,
        member.in_pods()
    );
    let advice = "give the directory a volume, and copy the machine's data into it";
    let finding = Finding::error(Code::StateOffVolume, member.name, message).mended_by(
        split,
        advice,
        vec![Remedy::volume(directory, pods)],
    );
    Some(member.label(
        finding.about(directory),
        format!("keeps data in {directory}"),
    ))
}

/// Whether `entry` accepts the loss of a directory that the main claim now holds. Such an entry was
/// right when it was written, so it is not reported as unused.
pub fn is_mended_by_default(split: &Split, entry: &Acknowledgement) -> bool {
    let codes = [Code::StateOffVolume, Code::MissingFile];
    let system = split.node.system().into_iter();
    let written = system
        .filter_map(|it| it.written.get(&entry.unit))
        .flatten();
    let mut paths = entry
        .about
        .iter()
        .chain(written.filter(|_| entry.about.is_none()));
    codes.iter().any(|code| entry.code == code.to_string())
        && paths.any(|path| split.lasts_by_default(path, MAIN))
}

/// The main pod keeps its host keys on its volume. Each pod of a role would invent its own.
fn host_keys(split: &Split, members: &[&Member]) -> Option<Finding> {
    let server = members
        .iter()
        .find(|member| !member.facts.host_keys.is_empty())?;
    let lacks = |path: &&str| {
        let mut roles = server.pods.iter().filter(|pod| **pod != MAIN);
        roles.any(|pod| !split.lasts(path, pod) && !split.has_secret(path, pod))
    };
    let keys = server.facts.host_keys.iter().map(String::as_str);
    let keys: Vec<_> = keys.filter(lacks).collect();
    let first = *keys.first()?;
    let message = format!(
        "`{}` {} has its host keys on no volume ({}): each new pod has other keys, and clients refuse it",
        server.name,
        server.in_pods(),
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
    let finding = Finding::error(Code::StateOffVolume, server.name, message)
        .mended_by_lines(
            "make keys for the pods with `ssh-keygen`, put them into a Secret, and add",
            lines,
        )
        .about(first);
    Some(server.label(finding, "needs host keys that last"))
}
