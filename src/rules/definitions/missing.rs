//! `missing-file`: a unit reads what someone put on the machine by hand.

use std::collections::{BTreeMap, BTreeSet};

use super::paste;
use crate::analysis::{Member, PathUse, Preparation, Resource, Split, UnitPart, Use};
use crate::analysis::{ancestors, is_below, normal_path};
use crate::finding::{Code, Finding, Remedy, Site};
use crate::node::{Decryption, System};

/// What the container runtime, NixOS's activation or systemd makes in each pod.
const ALWAYS: [&str; 19] = [
    "/bin",
    "/usr/bin",
    "/tmp",
    "/var/tmp",
    "/var/log",
    "/var/cache",
    "/var/empty",
    "/etc/hosts",
    "/etc/hostname",
    "/etc/resolv.conf",
    "/etc/passwd",
    "/etc/group",
    "/etc/shadow",
    "/etc/machine-id",
    "/etc/localtime",
    "/etc/static",
    "/etc/ssl/certs",
    "/run/dbus",
    "/run/nscd",
];

/// `lost` are the directories that `state-off-volume` reports. A volume there mends their files too.
pub fn check(
    split: &Split,
    system: &System,
    preparation: &Preparation,
    members: &[&Member],
    lost: &BTreeSet<&str>,
) -> Vec<Finding> {
    // A script that looks for a file goes on to make it, or does without it.
    let tested: BTreeSet<_> = members.iter().flat_map(|it| &it.footprint.tests).collect();
    let is_made_by_server = |path: &str| {
        let mut keys = members.iter().flat_map(|it| &it.facts.host_keys);
        keys.any(|key| path.starts_with(key))
    };
    let mut readers = BTreeMap::<_, Vec<_>>::new();
    for &member in members {
        for (path, used) in member.footprint.used_paths() {
            let is_setting = matches!(used.source, UnitPart::Setting(_));
            let may_be_absent = !is_setting && tested.contains(&path.to_owned());
            if is_missing(split, preparation, member, path, used)
                && !may_be_absent
                && !is_made_by_server(path)
                && !ancestors(path).any(|above| lost.contains(above))
            {
                readers.entry(path).or_default().push((member, used));
            }
        }
    }
    let files = readers
        .iter()
        .filter_map(|(path, readers)| report(split, path, readers));
    let identities = system
        .decryptions
        .iter()
        .filter_map(|it| identity(split, it));
    let withheld = members.iter().flat_map(|it| withheld(split, it));
    files.chain(withheld).chain(identities).collect()
}

/// Evaluation decides what a native pod gets, and cannot read the files that a unit names. The rules
/// can, so they report a file that such a text needs and the pod does not get.
fn withheld(split: &Split, member: &Member) -> Vec<Finding> {
    let pods = member
        .pods
        .iter()
        .filter_map(|pod| split.node.pods.get(*pod));
    let report = |(path, reason): (&String, &String)| {
        let mut uses = member.footprint.used_paths();
        let (_, used) =
            uses.find(|(it, used)| is_below(it, path) && used.access == PathUse::Needs)?;
        let message = format!(
            "`{}` {} reads {path} (from {}), which its pod does not get: {reason}",
            member.name,
            member.in_pods(),
            used.source
        );
        let option = ["systemd", "services", member.name, "restartTriggers"];
        let line = paste::definition(&option, &paste::strings([path.as_str()]));
        let finding = Finding::error(Code::MissingFile, member.name, message).mended_by(
            split,
            "name the path in the unit",
            vec![Remedy::Line(line)],
        );
        Some(member.label(finding.about(path), format!("reads {path}")))
    };
    pods.flat_map(|it| &it.withheld)
        .filter_map(report)
        .collect()
}

/// Whether `member` needs `path`, and some pod of it has no source for it.
pub fn is_missing(
    split: &Split,
    preparation: &Preparation,
    member: &Member,
    path: &str,
    used: &Use,
) -> bool {
    let lacks = |pod: &&str| !split.lasts(path, pod) && !split.has_secret(path, pod);
    // A directory below /var/lib is a matter of `state-in-role`, and a file of a unit in another pod
    // is one of `shared-local-path`.
    let is_read = match used.access {
        PathUse::Needs => true,
        PathUse::Browses => !is_below(path, "/var/lib") && !is_below(path, "/run"),
        PathUse::Stores | PathUse::Unknown => false,
    };
    is_read
        && !ALWAYS.iter().any(|tree| is_below(path, tree))
        && !preparation.makes(path)
        && !split.is_provided(&Resource::Path(path.to_owned()))
        && member.pods.iter().any(lacks)
}

fn report(split: &Split, path: &str, readers: &[(&Member, &Use)]) -> Option<Finding> {
    let (member, used) = readers.iter().min_by_key(|(member, _)| member.rank())?;
    let pods: BTreeSet<_> = readers
        .iter()
        .flat_map(|(it, _)| it.pods.iter().copied())
        .collect();
    let message = format!(
        "`{}` {} reads {path} (from {}), which no image, volume, secret or unit provides there",
        member.name,
        member.in_pods(),
        used.source
    );
    let (advice, remedy) = if used.access == PathUse::Browses {
        (
            "put the files into the Nix store, or on a volume",
            Remedy::volume(path, pods),
        )
    } else if split.node.k8s.secret_files.contains_key(path) {
        let evaluated = split.node.pods.keys().map(String::as_str);
        let pods: BTreeSet<_> = evaluated
            .filter(|pod| split.has_secret(path, pod))
            .chain(pods)
            .collect();
        let option = ["fediversity", "k8s", "secretFiles", path, "pods"];
        let line = paste::forced(&option, &paste::strings(pods));
        ("give the secret file to this pod too", Remedy::Line(line))
    } else {
        let line = paste::secret_file(
            path,
            member.application(),
            &file_settings(split, readers, pods),
        );
        let advice = match is_host_key(path) {
            true => {
                "make the pods a key of their own with `ssh-keygen`, have its peers accept it, put it into a Kubernetes Secret, and add"
            }
            false => "put the file into a Kubernetes Secret, and add",
        };
        (advice, Remedy::Line(line))
    };
    let finding = Finding::error(Code::MissingFile, member.name, message);
    Some(member.label(
        finding.mended_by(split, advice, vec![remedy]).about(path),
        format!("reads {path}"),
    ))
}

/// Whoever has such a key can pass for the machine.
pub fn is_host_key(path: &str) -> bool {
    path.contains("ssh_host_")
}

/// What an entry of `secretFiles` needs besides its Secret, so that `readers` can read it.
fn file_settings(split: &Split, readers: &[(&Member, &Use)], pods: BTreeSet<&str>) -> Vec<String> {
    // systemd reads the files of a unit's settings itself, as root.
    let programs = readers
        .iter()
        .filter(|(_, used)| !matches!(used.source, UnitPart::Setting(_)));
    let users: BTreeSet<_> = programs
        .filter_map(|(member, _)| match member.unit.value("User") {
            _ if member.unit.is_on("DynamicUser") => Some(None),
            user => user.filter(|user| user != "root").map(Some),
        })
        .collect();
    let mut settings = Vec::new();
    match users.first() {
        None => {}
        Some(Some(user)) if users.len() == 1 => {
            settings.push(paste::definition(&["owner"], &paste::string(user)))
        }
        // No one owner fits several users, or one that systemd makes up.
        Some(_) => settings.push(paste::definition(&["mode"], &paste::string("0444"))),
    }
    let is_in_unit = |(_, used): &(_, &Use)| {
        !matches!(
            used.source,
            UnitPart::Configuration(_) | UnitPart::File { .. }
        )
    };
    if split.node.is_split() && !readers.iter().all(is_in_unit) {
        settings.push(paste::definition(&["pods"], &paste::strings(pods)));
    }
    settings
}

/// A key that a pod generates for itself decrypts nothing, so only a secret file is an identity.
fn identity(split: &Split, decryption: &Decryption) -> Option<Finding> {
    let Decryption {
        tool,
        identities,
        option,
        new_identity,
        ..
    } = decryption;
    let is_given = |identity: &String| {
        let identity = normal_path(identity).unwrap_or_default();
        let mut files = split
            .node
            .k8s
            .secret_files
            .keys()
            .filter_map(|file| normal_path(file));
        files.any(|file| is_below(&file, &identity))
    };
    if identities.iter().any(is_given) {
        return None;
    }
    let first = identities.first().unwrap_or(new_identity);
    // A key of SSH does more than decrypt, so it never goes into the cluster.
    let own = identities.iter().find(|it| !it.contains("ssh"));
    let path = own.unwrap_or(new_identity);
    let advice = match own {
        Some(_) => "put the private key into a Kubernetes Secret, and add",
        None => {
            "make the pods a key of their own with `age-keygen`, encrypt the secrets to it too, put it into a Kubernetes Secret, and add"
        }
    };
    let line = paste::secret_file(path, &format!("{option}-identity"), &[]);
    let message = format!("{tool} decrypts its secrets with {first}, which no pod has");
    let finding = Finding::error(Code::MissingFile, tool, message)
        .mended_by_lines(advice, vec![line])
        .label(Site::option(&[option]), "needs an identity");
    Some(finding.about(first))
}
