//! What each container of a pod mounts, and the containers that tend the pod's files.
//!
//! The tool renders the manifests from this, and `pod-init` counts on finding it so.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use systemd_unit::PathAccess;

use crate::names::{
    AGENT_SECRETS, FS_GROUP, MAIN, MARKS, OUTSIDE_STATE, SCRATCH, SECRET_KEYS, SIDECAR_ID, STATE,
    SYSLOG, TURN,
};
use crate::native::{BoundPath, Container, Layout, Level, PathRules, VolumeAccess};
use crate::{Content, Files, NativePod, SecretFile, SecretKey, Volume};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mounts {
    /// The pod's `fsGroup`, whose policy must be `OnRootMismatch`.
    pub fs_group: Option<u32>,
    /// By the name of the container that runs a unit, or systemd.
    pub containers: BTreeMap<String, Vec<Mount>>,
    /// The first container of a native pod. It runs `pod-init syslog serve` for as long as the pod lives.
    pub syslog: Option<Helper>,
    /// Init containers, in their order. Each runs `pod-init files prepare`.
    pub preparers: Vec<Helper>,
    /// Containers that run `pod-init files keep` for as long as the pod lives.
    pub keepers: Vec<Helper>,
    /// Whether the pod needs the sidecar that gets its turn to restart.
    pub takes_turns: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Helper {
    pub name: String,
    pub uid: u32,
    pub gid: u32,
    pub mounts: Vec<Mount>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Mount {
    pub path: PathBuf,
    /// The name of the volume in the pod.
    pub volume: String,
    pub medium: Medium,
    pub sub_path: Option<String>,
    pub is_read_only: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Medium {
    /// An `emptyDir` in memory. Its mode is 1777.
    Memory,
    /// An `emptyDir` on the host's disk. Its mode is 0777.
    Disk,
    /// The claim of the main pod.
    State,
    /// The claim of the entry of `volumes` that has this name.
    Claim(String),
    /// Read-only files at [`SecretKey::item`].
    Keys(BTreeSet<SecretKey>),
}

impl Mount {
    /// The volume in which the sidecar `restarts` passes the turn to the pod's other containers.
    pub const TURN: &str = "supervisor";

    fn new(path: impl Into<PathBuf>, volume: impl Into<String>, medium: Medium) -> Self {
        Self {
            path: path.into(),
            volume: volume.into(),
            is_read_only: matches!(medium, Medium::Keys(_)),
            medium,
            sub_path: None,
        }
    }

    fn part(self, sub_path: impl Into<String>) -> Self {
        let sub_path = Some(sub_path.into());
        Self { sub_path, ..self }
    }

    fn read_only(self) -> Self {
        let is_read_only = true;
        Self {
            is_read_only,
            ..self
        }
    }

    /// Without the sticky bit of a volume in memory, one user can rename the file of another.
    fn turn() -> Self {
        Self::new(TURN, Self::TURN, Medium::Disk)
    }
}

impl Mounts {
    /// The name of the one container of a pod that boots NixOS.
    pub const NODE: &str = "node";

    pub fn systemd(pod: &str, files: &Files) -> Self {
        let takes_turns = takes_turns(pod, files);
        let run = Mount::new("/run", "run", Medium::Memory);
        // The runtime's own has 64 MiB, too little for a database.
        let mut node = vec![run.clone(), Mount::new("/dev/shm", "shm", Medium::Memory)];
        node.extend(state(files).into_iter().chain(volumes(files)));
        node.extend(keys("secret-files", &files.secrets));
        node.extend(takes_turns.then(Mount::turn));
        let preparer = (!files.volumes.is_empty()).then(|| Helper {
            name: "prepare".into(),
            uid: 0,
            gid: 0,
            mounts: [run]
                .into_iter()
                .chain(state(files))
                .chain(claims(files))
                .collect(),
        });
        Self {
            containers: [(Self::NODE.into(), node)].into(),
            preparers: preparer.into_iter().collect(),
            takes_turns,
            ..Self::default()
        }
    }

    pub fn native(name: &str, pod: &NativePod, layout: &Layout) -> Self {
        let (files, path_rules) = (&pod.files, PathRules::of(pod, layout));
        let run = [("/run", "run"), (MARKS, "marks")];
        let run = run.map(|(path, volume)| Mount::new(path, volume, Medium::Memory));
        let is_restricted = pod.level == Level::Restricted;
        let mut common = run.to_vec();
        common.push(Mount::new("/dev/shm", "shm", Medium::Memory));
        common.push(Mount::new("/var", "var", Medium::Disk));
        let (mut scratch, mut whole_scratch) = (Vec::new(), Vec::new());
        for (number, path) in path_rules.scratch.iter().enumerate() {
            let at = |path| Mount::new(path, format!("scratch-{number}"), Medium::Disk);
            let (of_unit, of_preparer) = match is_restricted {
                true => (
                    at(path.clone()).part(PathRules::SCRATCH_TOP),
                    at(PathRules::whole_scratch(path)),
                ),
                false => (at(path.clone()), at(path.clone())),
            };
            scratch.push(of_unit);
            whole_scratch.push(of_preparer);
        }
        common.extend(state(files));
        // A main pod with no claim declares nothing there. A write should fail, and not be lost.
        if name == MAIN
            && !files.state
            && !path_rules.list.iter().any(|it| it.path.starts_with(STATE))
        {
            common.push(empty(STATE));
        }

        let mut mounts = Self {
            fs_group: is_restricted.then_some(FS_GROUP),
            takes_turns: takes_turns(name, files),
            ..Self::default()
        };
        for container in &layout.containers {
            let mut own = [common.clone(), scratch.clone(), temporary(Some(container))].concat();
            own.push(Mount::new(SYSLOG, "marks", Medium::Memory).part(syslog_socket(container)));
            own.retain(|it| files.volumes.iter().all(|volume| volume.path != it.path));
            let access = VolumeAccess {
                pod,
                layout,
                path_rules: &path_rules,
                container,
            };
            own.extend(used_volumes(&access));
            let binds = path_rules.binds.iter();
            let binds = binds.filter(|it| it.container == container.name);
            let binds: Vec<_> = binds.filter_map(|it| bound(it, &own)).collect();
            let covers = access.covers().into_iter();
            let covers: Vec<_> = covers
                .filter_map(|(path, level)| cover(path, level, &own))
                .collect();
            for bind in covers.into_iter().chain(binds) {
                own.retain(|it| it.path != bind.path);
                own.push(bind);
            }
            mounts.containers.insert(container.name.clone(), own);
        }
        let whole = |volume| Mount::new(Path::new(SCRATCH).join(volume), volume, Medium::Disk);
        let mut of_syslog = [run.to_vec(), vec![whole("tmp"), whole("var")]].concat();
        of_syslog.extend(mounts.takes_turns.then(Mount::turn));
        mounts.syslog = Some(Helper {
            name: mounts.free_name("syslog"),
            uid: SIDECAR_ID,
            gid: SIDECAR_ID,
            mounts: of_syslog,
        });

        let mut makers = vec![0];
        if is_restricted {
            makers = path_rules.before_mounts(pod).map(|it| it.maker).collect();
            makers.dedup();
            if makers.is_empty() && !files.volumes.is_empty() {
                makers.extend(layout.containers.first().map(|it| it.identity.uid));
            }
        }
        for uid in makers {
            let mut containers = layout.containers.iter().map(|it| &it.identity);
            let identity = containers.find(|it| it.uid == uid && uid != 0);
            let mut own = [common.clone(), whole_scratch.clone(), temporary(None)].concat();
            own.extend(claims(files).chain((uid == 0).then(|| whole("tmp"))));
            mounts.preparers.push(Helper {
                name: mounts.free_name("prepare"),
                uid,
                gid: identity.map_or(0, |it| it.gid),
                mounts: own,
            });
        }

        let keepers: BTreeSet<_> = path_rules.secrets.iter().map(|it| it.keeper).collect();
        for (number, (uid, gid)) in keepers.into_iter().enumerate() {
            let copies = path_rules
                .secrets
                .iter()
                .filter(|it| it.keeper == (uid, gid));
            let secrets: Vec<_> = copies.map(|copy| copy.secret.clone()).collect();
            let mut own = run.to_vec();
            own.extend(keys(&format!("secret-files-{number}"), &secrets));
            if secrets
                .iter()
                .any(|it| matches!(it.content, Content::OpenBao(_)))
            {
                own.push(Mount::new(AGENT_SECRETS, "secrets", Medium::Memory).read_only());
            }
            // An identity of sops or age can lie on a volume.
            let mut parts = secrets.iter().flat_map(|it| it.content.parts());
            if parts.any(|it| matches!(it, Content::Output { .. })) {
                let lasting = state(files)
                    .into_iter()
                    .chain(files.volumes.iter().map(at_path));
                own.extend(lasting);
            }
            own.extend(mounts.takes_turns.then(Mount::turn));
            mounts.keepers.push(Helper {
                name: mounts.free_name("secret-files"),
                uid,
                gid,
                mounts: own,
            });
        }
        mounts
    }

    /// A unit keeps its name, so a helper gives way.
    pub fn free_name(&self, wish: &str) -> String {
        let helpers = self
            .preparers
            .iter()
            .chain(&self.keepers)
            .chain(&self.syslog)
            .map(|it| &it.name);
        let taken: BTreeSet<_> = self.containers.keys().chain(helpers).collect();
        let numbered = (2..).map(|number| format!("{wish}-{number}"));
        let mut names = std::iter::once(wish.to_owned()).chain(numbered);
        names.find(|name| !taken.contains(name)).unwrap_or_default()
    }
}

/// The main pod has one replica, so it waits for nobody.
pub fn takes_turns(pod: &str, files: &Files) -> bool {
    pod != MAIN && files.restarts_units()
}

/// The `/tmp` and `/var/tmp` of a container, or those of the pod. They are directories of the volume
/// `tmp`, since the top of a volume on disk lacks the sticky bit that programs such as Ruby demand.
pub fn temporary(container: Option<&Container>) -> Vec<Mount> {
    let key = container.and_then(|it| it.private_tmp.as_ref());
    let suffix = key.map_or(String::new(), |key| format!(".{key}"));
    let mount =
        |(path, name)| Mount::new(path, "tmp", Medium::Disk).part(format!("{name}{suffix}"));
    [("/tmp", "tmp"), ("/var/tmp", "var-tmp")].map(mount).into()
}

/// The socket that a container has at [`SYSLOG`], relative to [`MARKS`].
pub fn syslog_socket(container: &Container) -> String {
    format!("syslog/{}.log", container.name)
}

/// The mount that shows a part of one of the container's other mounts at a second path.
fn bound(bind: &BoundPath, others: &[Mount]) -> Option<Mount> {
    let mount = match &bind.copy {
        Some(name) => Mount::new("", "tmp", Medium::Disk).part(name),
        None => {
            let holders = others.iter().filter(|it| bind.source.starts_with(&it.path));
            let holder = holders.max_by_key(|it| &it.path)?;
            let rest = bind.source.strip_prefix(&holder.path).ok()?.to_str();
            let parts = holder.sub_path.as_deref().into_iter().chain(rest);
            let parts: Vec<_> = parts.filter(|it| !it.is_empty()).collect();
            Mount {
                sub_path: (!parts.is_empty()).then(|| parts.join("/")),
                ..holder.clone()
            }
        }
    };
    Some(Mount {
        path: bind.target.clone(),
        is_read_only: bind.is_read_only,
        ..mount
    })
}

/// The mount that shows a directory read-only, or an empty one in its place.
fn cover(path: PathBuf, level: PathAccess, others: &[Mount]) -> Option<Mount> {
    let same = BoundPath {
        container: String::new(),
        source: path.clone(),
        target: path,
        is_read_only: true,
        copy: None,
    };
    match level {
        PathAccess::Nothing => Some(empty(same.target)),
        _ => bound(&same, others),
    }
}

fn empty(path: impl Into<PathBuf>) -> Mount {
    Mount::new(path, "no-state", Medium::Disk).read_only()
}

fn state(files: &Files) -> Option<Mount> {
    files.state.then(main_claim)
}

fn main_claim() -> Mount {
    Mount::new(STATE, "state", Medium::State)
}

/// Each volume at its path, and the claims that hold a lock.
fn volumes(files: &Files) -> impl Iterator<Item = Mount> {
    let locked = files.volumes.iter().filter(|it| it.is_locked());
    files.volumes.iter().map(at_path).chain(locked.map(claim))
}

/// The same for one container of a native pod. Only one that may write takes the lock.
fn used_volumes(access: &VolumeAccess) -> Vec<Mount> {
    let (mut mounts, mut claims) = (Vec::new(), Vec::new());
    let mut withholds_part = false;
    for volume in &access.pod.files.volumes {
        let level = access.to(volume);
        withholds_part |= volume.on_main_claim && level != PathAccess::Write;
        match level {
            PathAccess::Nothing => {}
            PathAccess::Read => mounts.push(at_path(volume).read_only()),
            PathAccess::Write => {
                mounts.push(at_path(volume));
                claims.extend(volume.is_locked().then(|| claim(volume)));
            }
        }
    }
    // Those directories would still show below /var/lib. Without root, a runner may have to finish
    // a killed pod's work there.
    if withholds_part && access.pod.level == Level::Baseline {
        let path = Path::new(STATE).join(OUTSIDE_STATE);
        mounts.push(empty(path));
    }
    [mounts, claims].concat()
}

fn at_path(volume: &Volume) -> Mount {
    Mount {
        path: volume.path.clone(),
        sub_path: volume.sub_path.clone(),
        ..claim(volume)
    }
}

/// The whole claims beside the main one.
fn claims(files: &Files) -> impl Iterator<Item = Mount> {
    let own = files.volumes.iter().filter(|it| !it.on_main_claim);
    own.map(claim)
}

fn claim(volume: &Volume) -> Mount {
    if volume.on_main_claim {
        return main_claim();
    }
    let medium = Medium::Claim(volume.name.clone());
    Mount::new(volume.claim(), format!("v-{}", volume.name), medium)
}

fn keys(volume: &str, secrets: &[SecretFile]) -> Option<Mount> {
    let keys: BTreeSet<_> = secrets
        .iter()
        .flat_map(|it| it.content.keys())
        .cloned()
        .collect();
    (!keys.is_empty()).then(|| Mount::new(Path::new(SECRET_KEYS), volume, Medium::Keys(keys)))
}
