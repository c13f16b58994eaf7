//! The files that a pod has although none of its units makes them.

use std::collections::{BTreeMap, BTreeSet};

use pod_spec::names::{IDENTITY, SECRETS, STATE};

use super::{Split, ancestors, created_by, is_below, normal_path, shell};
use crate::node::units::words;
use crate::node::{MAIN, System, Volume};

impl Split<'_> {
    /// The innermost entry of `volumes` that holds `path`, whichever pods mount it.
    pub fn volume_with(&self, path: &str) -> Option<(&String, &Volume)> {
        let path = normal_path(path)?;
        let volumes = self.node.k8s.volumes.iter();
        let holding = volumes.filter(|(_, volume)| is_below(&path, &mount_point(volume)));
        holding.max_by_key(|(_, volume)| volume.path.len())
    }

    /// Whether what `pod` writes at `path` outlasts it.
    pub fn lasts(&self, path: &str, pod: &str) -> bool {
        self.is_on_volume(path, pod) || self.lasts_by_default(path, pod)
    }

    /// Whether `path` lies in a directory outside `/var/lib` that the main claim holds.
    pub fn lasts_by_default(&self, path: &str, pod: &str) -> bool {
        let path = self.behind_links(path);
        let volumes = self.node.pods.get(pod).map(|it| &it.files.volumes);
        let defaults = volumes.into_iter().flatten().filter(|it| it.on_main_claim);
        let mut directories = defaults.filter_map(|it| normal_path(it.path.to_str()?));
        // A draft of `split` may have a volume that evaluation has not seen yet.
        directories.any(|it| is_below(&path, &it) && self.volume_with(&it).is_none())
    }

    /// Whether `pod` has `path` on the volume at `/var/lib`, or on an entry of `volumes`.
    pub fn is_on_volume(&self, path: &str, pod: &str) -> bool {
        let path = &self.behind_links(path);
        let holds = |volume: &Volume| mounts(volume, pod) && is_below(path, &mount_point(volume));
        (pod == MAIN && is_below(path, STATE)) || self.node.k8s.volumes.values().any(holds)
    }

    /// Where `path` leads. The count ends a circle of links.
    pub fn behind_links(&self, path: &str) -> String {
        let follow = |path: &String| {
            let links = &self.node.system()?.links;
            let (link, target) = ancestors(path).find_map(|it| links.get_key_value(it))?;
            let path = format!("{target}{}", &path[link.len()..]);
            Some(normal_path(&path).unwrap_or(path))
        };
        let steps = std::iter::successors(Some(path.to_owned()), follow);
        steps.take(9).last().unwrap_or_default()
    }

    /// Where a volume must be mounted to hold `path`: there, or for a file at its directory. A file
    /// directly in a top such as `/` or `/var/lib` can have none.
    pub fn directory_for(&self, path: &str) -> Option<String> {
        let kinds = self.path_kinds.get_or_init(|| path_kinds(self));
        match kinds.get(path).copied().unwrap_or_else(|| by_ending(path)) {
            PathKind::Directory => Some(path.to_owned()),
            PathKind::File => normal_path(path.rsplit_once('/')?.0),
        }
    }

    /// Whether each of `pods` mounts the same volume at `path`.
    pub fn is_shared_volume<'p>(
        &self,
        path: &str,
        mut pods: impl Iterator<Item = &'p str>,
    ) -> bool {
        let volume = self.volume_with(path);
        volume.is_some_and(|(_, volume)| pods.all(|pod| mounts(volume, pod)))
    }

    /// Whether `pod` mounts a volume somewhere inside `directory`.
    pub fn has_volume_in(&self, directory: &str, pod: &str) -> bool {
        let mut volumes = self.node.k8s.volumes.values();
        volumes.any(|volume| mounts(volume, pod) && is_below(&mount_point(volume), directory))
    }

    /// Whether `pod` gets a secret at `path` or, for a directory, in it.
    pub fn has_secret(&self, path: &str, pod: &str) -> bool {
        let is_at = |file: &String| is_below(&normal_path(file).unwrap_or_default(), path);
        let contents = self.node.pods.get(pod);
        let is_from_cluster = contents.is_some_and(|it| it.secret_files.iter().any(is_at));
        let role = self.node.roles.get(pod);
        let mut from_openbao = role.iter().flat_map(|role| role.secrets.keys());
        is_from_cluster
            || is_below(path, IDENTITY)
            || from_openbao.any(|name| is_at(&format!("{SECRETS}/{name}")))
    }
}

#[derive(Clone, Copy)]
pub(super) enum PathKind {
    File,
    Directory,
}

/// What the node's definitions tell of paths. Firmer evidence comes later, and wins.
fn path_kinds(split: &Split) -> BTreeMap<String, PathKind> {
    let mut kinds = BTreeMap::new();
    let file = |path: &String| (path.clone(), PathKind::File);
    let directory = |path: &String| (path.clone(), PathKind::Directory);
    let footprints = || split.members.iter().map(|member| &member.footprint);
    for footprint in footprints() {
        kinds.extend(footprint.files.iter().chain(&footprint.sockets).map(file));
    }
    for member in &split.members {
        let state = member.unit.list("StateDirectory").into_iter();
        let state =
            state.filter_map(|it| normal_path(&format!("{STATE}/{}", it.split(':').next()?)));
        let working = member.unit.value("WorkingDirectory");
        let working = working.and_then(|it| normal_path(it.trim_start_matches('-')));
        kinds.extend(state.chain(working).map(|it| directory(&it)));
    }
    if let Some(system) = split.node.system() {
        let preparation = Preparation::of(system);
        kinds.extend(preparation.files.iter().map(file));
        let written = system.written.values().flatten();
        kinds.extend(preparation.directories.keys().chain(written).map(directory));
    }
    let used = footprints().flat_map(|it| it.used_paths().map(|(path, _)| path));
    let paths: Vec<_> = used
        .map(String::from)
        .chain(kinds.keys().cloned())
        .collect();
    let parents = paths.iter().flat_map(|path| ancestors(path).skip(1));
    kinds.extend(parents.map(|it| (it.to_owned(), PathKind::Directory)));
    kinds
}

/// A name with an ending is taken for a file's. `nix/model/lasting.nix` has the same rule.
fn by_ending(path: &str) -> PathKind {
    let name = path.rsplit('/').next().unwrap_or(path);
    match name.rsplit_once('.') {
        Some((stem, ending))
            if !stem.is_empty()
                && ending.starts_with(|c: char| c.is_ascii_alphabetic())
                && !["d", "git", "com", "org", "net"].contains(&ending) =>
        {
            PathKind::File
        }
        _ => PathKind::Directory,
    }
}

fn mount_point(volume: &Volume) -> String {
    normal_path(&volume.path).unwrap_or_else(|| volume.path.clone())
}

fn mounts(volume: &Volume, pod: &str) -> bool {
    volume.pods.iter().any(|name| name == pod)
}

/// What NixOS makes in each pod before its units start.
#[derive(Default)]
pub struct Preparation {
    /// Files, and trees that come with their contents.
    filled: BTreeSet<String>,
    /// Those of them that are no directories.
    files: BTreeSet<String>,
    /// Directories that start empty, with the user who owns each.
    directories: BTreeMap<String, String>,
}

impl Preparation {
    pub fn of(system: &System) -> Self {
        let mut preparation = Self::default();
        let decrypted = system.decryptions.iter().flat_map(|it| &it.files);
        let files = system.etc.iter().chain(decrypted);
        preparation
            .filled
            .extend(files.filter_map(|path| normal_path(path)));
        for work in &system.ungated {
            for command in shell::commands(&work.text, &BTreeMap::new()) {
                preparation.filled.extend(created_by(&command));
            }
        }
        for rule in system.tmpfiles.iter().flat_map(|rules| rules.lines()) {
            let fields = words(rule);
            let Some(path) = fields.get(1).and_then(|path| normal_path(path)) else {
                continue;
            };
            match fields[0].chars().next() {
                Some('d' | 'D' | 'v' | 'q' | 'Q') => {
                    let owner = fields
                        .get(3)
                        .filter(|owner| !["-", "0"].contains(&owner.as_str()));
                    let owner = owner.map_or("root", String::as_str);
                    preparation.directories.insert(path, owner.to_owned());
                }
                Some('f' | 'F' | 'p') => {
                    preparation.files.insert(path.clone());
                    preparation.filled.insert(path);
                }
                Some('L' | 'C') => {
                    preparation.filled.insert(path);
                }
                _ => {}
            }
        }
        for (user, home) in &system.homes {
            preparation
                .directories
                .extend(normal_path(home).map(|home| (home, user.clone())));
        }
        preparation
    }

    /// Whether `path` exists when the units start.
    pub fn makes(&self, path: &str) -> bool {
        let inside = format!("{path}/");
        let mut later = self.filled.range(inside.clone()..);
        self.directories.contains_key(path)
            || ancestors(path).any(|above| self.filled.contains(above))
            || later.next().is_some_and(|file| file.starts_with(&inside))
    }

    /// The directories that are made for `user`.
    pub fn directories_of(&self, user: &str) -> impl Iterator<Item = &str> {
        let owned = self
            .directories
            .iter()
            .filter(move |(_, owner)| *owner == user);
        owned.map(|(path, _)| path.as_str())
    }

    /// The outermost directory at or above `path` that is made for a user other than root.
    pub fn owned_directory<'p>(&self, path: &'p str) -> Option<(&'p str, &str)> {
        let owned = |above| Some((above, self.directories.get(above)?.as_str()));
        let made = ancestors(path).filter_map(owned);
        made.filter(|(_, owner)| *owner != "root").last()
    }
}
