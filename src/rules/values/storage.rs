//! Volumes and secret files.

use std::collections::BTreeMap;
use std::path::Path;

use pod_spec::names::STATE;

use super::formats::{Format, OBJECT_NAME, PATH, SECRET_KEY, SIZE, STORAGE_CLASS, is_label};
use super::{Values, k8s};
use crate::node::MAIN;

const VOLUME_NAME: Format = Format {
    name: "the name of a volume",
    help: "use at most 50 lower-case letters, digits and inner dashes",
    // A pod's name for the volume has a prefix, and must still be a DNS label.
    accepts: |name| name.len() <= 50 && is_label(name),
};

const SUB_PATH: Format = Format {
    name: "a directory of a claim",
    help: "use a relative path with no `.` or `..` as a part, such as `data`",
    accepts: |path| (PATH.accepts)(&format!("/{path}")),
};

/// What the runtime or the image provides. Nothing can be mounted at these or below them.
const PROVIDED: [&str; 7] = [
    "/dev",
    "/nix/store",
    "/nix/var",
    "/pod-roles",
    "/proc",
    "/run/pod-roles",
    "/sys",
];

/// Directories that every pod needs as they are. A volume may be below one.
const NEEDED: [&str; 5] = ["/bin", "/etc", "/nix", "/run", "/var/run"];

pub(super) fn check(values: &mut Values) {
    let settings = &values.node().k8s;
    claim(
        values,
        &["storage"],
        &settings.storage.size,
        &settings.storage.class_name,
    );

    // Who has a path of a pod, by pod and path.
    let mut mounts = BTreeMap::from([((MAIN, STATE), "`fediversity.k8s.storage`".to_owned())]);
    for (name, volume) in &settings.volumes {
        let at = |field| k8s(&["volumes", name, field]);
        values.key(&k8s(&["volumes", name]), &VOLUME_NAME);
        claim(values, &["volumes", name], &volume.size, &volume.class_name);
        values.texts(&at("existingClaim"), &volume.existing_claim, &OBJECT_NAME);
        values.texts(&at("subPath"), &volume.sub_path, &SUB_PATH);
        values.pods(&at("pods"), &volume.pods);
        if !is_free(values, &at("path"), &volume.path) {
            continue;
        }
        let owner = format!("the volume `{name}`");
        for pod in &volume.pods {
            let other = mounts.insert((pod, &volume.path), owner.clone());
            if let Some(other) = other.filter(|other| *other != owner) {
                let message = format!("`{pod}` has both {owner} and {other} at `{}`", volume.path);
                values.refuse(&at("path"), &volume.path, message, "keep one of them");
            }
        }
    }

    for (path, file) in &settings.secret_files {
        let option = k8s(&["secretFiles", path]);
        let at = |field| k8s(&["secretFiles", path, field]);
        let mut volumes = settings.volumes.iter();
        if is_free(values, &option, path)
            && let Some((name, _)) = volumes.find(|(_, it)| Path::new(&it.path).starts_with(path))
        {
            let message = format!("`{path}` is a file, and also holds the volume `{name}`");
            values.refuse(&option, path, message, "give the whole path of the file");
        }
        values.text(&at("secret"), &file.secret, &OBJECT_NAME);
        values.text(&at("key"), &file.key, &SECRET_KEY);
        values.pods(&at("pods"), file.pods.iter().flatten());
    }
}

fn claim(values: &mut Values, group: &[&str], size: &str, class: &Option<String>) {
    let at = |field| k8s(&[group, &[field]].concat());
    values.text(&at("size"), size, &SIZE);
    values.texts(&at("className"), class, &STORAGE_CLASS);
}

/// Whether a pod can have something of the operator's at `path`. If not, this is reported.
fn is_free(values: &mut Values, option: &[&str], path: &str) -> bool {
    if !values.text(option, path, &PATH) {
        return false;
    }
    let is_taken =
        NEEDED.contains(&path) || PROVIDED.iter().any(|it| Path::new(path).starts_with(it));
    if is_taken {
        let message = format!("a mount at `{path}` would hide files that the pod needs");
        values.refuse(
            option,
            path,
            message,
            "use a path such as `/srv/data` or `/run/secrets/key`",
        );
    }
    !is_taken
}
