//! What the cluster brings into a pod: volumes and secrets.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::names::{CLAIMS, MARKS, SECRET_KEYS, STATE};

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Files {
    /// Whether the pod mounts the main volume at `/var/lib`.
    pub state: bool,
    pub volumes: Vec<Volume>,
    pub secrets: Vec<SecretFile>,
}

/// An entry of `fediversity.k8s.volumes`, or a directory that the main claim holds by default.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Volume {
    /// The name of the entry. A directory on the main claim goes by its path.
    pub name: String,
    pub path: PathBuf,
    /// The directory of the claim that appears at `path`. Without one, the whole claim does, and
    /// `pod-init` keeps no files of its own on it.
    #[serde(deserialize_with = "crate::nullable")]
    pub sub_path: Option<String>,
    /// Whether several pods or replicas mount it at once.
    pub shared: bool,
    /// Whether the main pod makes `sub_path`, since it may have data to move there.
    pub awaits_main: bool,
    /// Whether it has no claim of its own. `sub_path` is then `path` below
    /// [`OUTSIDE_STATE`](crate::names::OUTSIDE_STATE), on the claim at `/var/lib`.
    #[serde(default)]
    pub on_main_claim: bool,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct SecretFile {
    pub path: PathBuf,
    /// A name or a number, as `group` is.
    pub owner: String,
    pub group: String,
    pub mode: u32,
    /// The full names of the units that restart when the value changes.
    pub restart_units: Vec<String>,
    pub content: Content,
}

/// Where the content of a secret file comes from.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub enum Content {
    Key(SecretKey),
    /// The file of this name that the agent makes of OpenBao's answers.
    OpenBao(String),
    /// What a program such as `sops` prints. It reads its identity from the files of these keys.
    Output {
        argv: Vec<String>,
        keys: Vec<SecretKey>,
    },
    /// A file in which each placeholder is replaced by another content.
    Template {
        file: PathBuf,
        placeholders: BTreeMap<String, Content>,
    },
}

/// A key of a Kubernetes Secret.
#[derive(Clone, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(deny_unknown_fields)]
pub struct SecretKey {
    pub secret: String,
    pub key: String,
}

/// The numbers that users and groups have in every native pod, for those that NixOS would number
/// at boot. A pod that boots NixOS adopts them when it shares files with other pods.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
pub struct StableIds {
    pub users: BTreeMap<String, u32>,
    pub groups: BTreeMap<String, u32>,
}

/// A directory on a volume to which a unit writes. On a machine its administrator would make it.
#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
pub struct Written {
    pub path: PathBuf,
    pub user: String,
}

impl Files {
    /// The innermost volume that holds the path.
    pub fn volume_at(&self, path: &Path) -> Option<&Volume> {
        let volumes = self.volumes.iter();
        // The main volume covers a part of one at `/var`.
        let is_on_state = self.state && path.starts_with(STATE);
        volumes
            .filter(|volume| path.starts_with(&volume.path))
            .filter(|volume| !is_on_state || volume.path.starts_with(STATE))
            .max_by_key(|volume| &volume.path)
    }

    /// Where a container that prepares the pod finds a path. It mounts no volume at its own path,
    /// so that it sees what the volume would hide.
    pub fn on_claim(&self, path: &Path) -> PathBuf {
        let Some(volume) = self.volume_at(path) else {
            return path.into();
        };
        let rest = path.components().skip(volume.path.components().count());
        volume.top().components().chain(rest).collect()
    }

    pub fn restarts_units(&self) -> bool {
        self.secrets.iter().any(|it| !it.restart_units.is_empty())
    }
}

impl Volume {
    /// Where the whole claim is mounted.
    pub fn claim(&self) -> PathBuf {
        match self.on_main_claim {
            true => STATE.into(),
            false => Path::new(CLAIMS).join(&self.name),
        }
    }

    /// The directory below [`Self::claim`] that appears at `path`.
    pub fn top(&self) -> PathBuf {
        self.claim()
            .components()
            .chain(
                self.sub_path
                    .iter()
                    .flat_map(|it| Path::new(it).components()),
            )
            .collect()
    }

    /// Whether a pod locks the claim, so that its successor waits for it. The main claim has its
    /// lock already.
    pub fn is_locked(&self) -> bool {
        !self.shared && !self.on_main_claim && self.sub_path.is_some()
    }
}

impl SecretFile {
    /// The file in memory to which `path` is a link, where `path` itself cannot hold the value.
    /// `nix/files/image-contents.nix` has the same rule.
    pub fn in_memory(&self) -> PathBuf {
        Self::flat("secret", &self.path)
    }

    /// The copy from which a unit of this user reads a secret that systemd would read as root.
    pub fn copy_for(uid: u32, path: &Path) -> PathBuf {
        Self::flat(&format!("secret-{uid}"), path)
    }

    fn flat(prefix: &str, path: &Path) -> PathBuf {
        let name = path
            .to_string_lossy()
            .replace('%', "%25")
            .replace('/', "%2F");
        format!("{MARKS}/{prefix}{name}").into()
    }
}

impl Content {
    /// The content itself, and those that fill its placeholders.
    pub fn parts(&self) -> Vec<&Self> {
        match self {
            Self::Template { placeholders, .. } => {
                let inner = placeholders.values().flat_map(Self::parts);
                std::iter::once(self).chain(inner).collect()
            }
            _ => vec![self],
        }
    }

    /// The keys that a container must mount to make this content.
    pub fn keys(&self) -> impl Iterator<Item = &SecretKey> {
        self.parts().into_iter().flat_map(|part| match part {
            Self::Key(key) => std::slice::from_ref(key),
            Self::Output { keys, .. } => keys,
            Self::OpenBao(_) | Self::Template { .. } => &[],
        })
    }
}

impl SecretKey {
    /// Its file, relative to [`SECRET_KEYS`].
    pub fn item(&self) -> String {
        format!("{}/{}", self.secret, self.key)
    }

    pub fn file(&self) -> PathBuf {
        Path::new(SECRET_KEYS).join(self.item())
    }
}
