//! `shared-data-directory`: the files of a database are on a volume that several pods mount.

use super::paste;
use crate::analysis::{DataKind, Member, OwnData, Split, in_pod, is_below, normal_path};
use crate::finding::{Code, Finding, Site};
use crate::node::Volume;

pub fn check(split: &Split) -> Vec<Finding> {
    let volumes = &split.node.k8s.volumes;
    let shared: Vec<_> = volumes
        .iter()
        .filter(|(_, it)| split.node.shares(it))
        .collect();
    let mut findings = Vec::new();
    for member in split.placed().filter(|_| !shared.is_empty()) {
        let Some(data) = split
            .own_data(member)
            .filter(|it| it.kind != DataKind::Suspected)
        else {
            continue;
        };
        for &(name, volume) in &shared {
            let Some(pod) = member.pods.iter().find(|pod| volume.is_in(pod)) else {
                continue;
            };
            let path = mount_point(volume);
            // A volume further in hides this one from the pod.
            let is_hidden = |place: &String| {
                let mut inner = volumes.values().filter(|it| it.is_in(pod)).map(mount_point);
                inner.any(|it| it != path && is_below(&it, &path) && is_below(place, &it))
            };
            if data.is_on_volume_at(&path) && !data.exact_paths.iter().all(is_hidden) {
                findings.extend(report(split, member, pod, &data, (name, volume)));
            }
        }
    }
    findings
}

fn mount_point(volume: &Volume) -> String {
    normal_path(&volume.path).unwrap_or_else(|| volume.path.clone())
}

/// There is nothing to report if `pod` alone mounts a claim that merely could be shared.
fn report(
    split: &Split,
    member: &Member,
    pod: &str,
    data: &OwnData,
    (name, volume): (&String, &Volume),
) -> Option<Finding> {
    let (unit, path) = (member.name, mount_point(volume));
    let option = |field| ["fediversity", "k8s", "volumes", name, field];
    let (others, help) = if split.node.scales(pod) || member.pods.len() > 1 {
        let help = format!(
            "move `{unit}` to `mainUnits`, or to a role with one replica and no autoscaler"
        );
        (format!("each copy of `{unit}`"), help)
    } else {
        let other = volume.pods.iter().find(|it| *it != pod)?;
        let own = paste::pod_list([pod]);
        let mut inside = data.directories.iter();
        let help = match inside.find(|it| **it != path && is_below(it, &path)) {
            Some(directory) => {
                let is_taken = |it: &str| split.node.k8s.volumes.contains_key(it);
                let free = paste::free_name(&paste::volume_name(directory), is_taken);
                let line = paste::new_volume(&free, directory, &own);
                paste::help("give the database a volume of its own", &[line])
            }
            None => paste::help(
                &format!(
                    "let only its own pod mount the volume, and put each unit that needs these files into the list of `{unit}`. A claim cannot change its mode, so a node that already runs needs the second line too. If `pod-roles split` wrote the volume, run it again instead"
                ),
                &[
                    paste::forced(&option("pods"), &own),
                    paste::definition(&option("readWriteMany"), "true"),
                ],
            ),
        };
        (format!("each unit {}", in_pod(other)), help)
    };
    let message = format!(
        "`{unit}` {} keeps a database on the volume `{name}` at {path}, which is open to {others} too",
        member.in_pods()
    );
    let finding = Finding::error(Code::SharedDataDirectory, unit, message)
        .about(path)
        .help(help)
        .label(
            Site::option(&option("pods")),
            "several pods mount this volume",
        );
    Some(member.label(finding, "keeps a database there"))
}
