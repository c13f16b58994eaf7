//! What the pods of a node need to know so that units and their data can change pods.
//!
//! The manifests hold these as JSON. They describe one output of `generate` and know nothing of
//! earlier ones: what has happened so far is in the cluster, in the ledger that the pods keep.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::names::{CLAIMS, STATE};
use crate::native::{self, NativePod, PathRules};

/// The annotation of a pod or a claim that lists its units, with spaces between them. In that of a
/// pod, `*` stands for every unit that the list does not name with a `!` in front.
pub const UNITS_ANNOTATION: &str = "pod-roles/units";
/// The annotation of a claim that gives the path of its volume, or [`NO_PATH`].
pub const PATH_ANNOTATION: &str = "pod-roles/path";
/// Says that a claim holds nothing that a unit needs.
pub const NO_PATH: &str = "none";
/// The annotations of a claim that give the other fields of its [`Store`].
pub const SUB_PATH_ANNOTATION: &str = "pod-roles/sub-path";
pub const OWNER_ANNOTATION: &str = "pod-roles/owner";
/// The component of the Jobs that bring data back. No role has a dot in its name.
pub const JOB_COMPONENT: &str = "data.return";
/// The variable that holds the [`Assignment`] of a container.
pub const ASSIGNMENT_VARIABLE: &str = "POD_DATA";
/// The directory of a claim that holds its volume, unless the operator names another.
pub const USUAL_SUB_PATH: &str = "data";

/// Whether the [`UNITS_ANNOTATION`] of a pod includes the unit.
pub fn includes(annotation: &str, unit: &str) -> bool {
    let has = |word: &str| annotation.split(' ').any(|it| it == word);
    has(unit) || has("*") && !has(&format!("!{unit}"))
}

/// The ConfigMap that holds the [`Layout`] of the manifests that were applied last.
pub fn layout_name(node: &str) -> String {
    format!("{node}.layout")
}

/// The ConfigMap in which the pods record which claim holds which directory.
pub fn ledger_name(node: &str) -> String {
    format!("{node}.data")
}

/// Where lasting files lie: the main claim, or the directory of a claim that holds one volume.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Store {
    pub claim: String,
    /// Without one, the volume is the whole claim, and we put no file of our own on it.
    pub sub_path: Option<String>,
    /// The path of the volume. It is `/` for the main claim, which can hold any directory.
    pub path: PathBuf,
    /// The user who can read its files in a pod that has no root, or 0 if that is not known.
    pub owner: u32,
    /// The units that are declared to keep data in it.
    pub units: BTreeSet<String>,
}

/// A directory that units find on one store, so that no other store may hold its files.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Need {
    /// The name of that store.
    pub store: String,
    pub path: PathBuf,
    /// The paths of the volumes that lie inside it.
    pub except: Vec<PathBuf>,
    /// The stores on which other pods keep a directory of their own there.
    pub beside: BTreeSet<String>,
    /// The units of the main pod with their directories, if the store is the main claim. That
    /// claim leaves the volume of a removed application where it is. The manifests lack this field,
    /// since the main pod has it in its document.
    #[serde(skip)]
    pub only_for: Option<UnitDirectories>,
}

/// The lasting directories of units, by their names in `systemd.services`.
pub type UnitDirectories = BTreeMap<String, BTreeSet<PathBuf>>;

/// The stores that one container mounts, and the needs that it must see to.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Assignment {
    pub stores: Vec<Store>,
    pub needs: Vec<Need>,
}

/// The whole node.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Layout {
    /// `main` and the roles.
    pub pods: BTreeSet<String>,
    pub stores: Vec<Store>,
    pub needs: Vec<Need>,
}

impl Store {
    /// The main claim has the name of the node.
    pub fn main(node: &str) -> Self {
        Self {
            claim: node.into(),
            sub_path: None,
            path: "/".into(),
            owner: 0,
            units: BTreeSet::new(),
        }
    }

    pub fn is_main(&self) -> bool {
        self.path == Path::new("/")
    }

    /// Whether it is a whole claim of the operator's, in which we rename and remove nothing.
    pub fn is_whole_claim(&self) -> bool {
        self.sub_path.is_none() && !self.is_main()
    }

    /// Several volumes can lie in one claim.
    pub fn name(&self) -> String {
        match self.sub_path.as_deref() {
            None | Some(USUAL_SUB_PATH) => self.claim.clone(),
            Some(sub_path) => format!("{}/{sub_path}", self.claim),
        }
    }

    /// Where a container that moves data mounts the whole claim.
    pub fn mount_point(&self) -> PathBuf {
        match self.is_main() {
            true => STATE.into(),
            false => Path::new(CLAIMS).join(&self.claim),
        }
    }
}

impl Need {
    /// Whether the path lies in its directory, and in no volume inside that.
    pub fn covers(&self, path: &Path) -> bool {
        path.starts_with(&self.path) && !self.except.iter().any(|it| path.starts_with(it))
    }

    /// The directory that must come from `store` if that holds it.
    pub fn part_of(&self, store: &Store) -> Option<PathBuf> {
        let name = store.name();
        let is_wanted = |units: &UnitDirectories| {
            let mut directories = units.values().flatten();
            store.units.is_empty()
                || store.units.iter().any(|it| units.contains_key(it))
                || directories.any(|it| overlap(it, &store.path).is_some())
        };
        let is_source = name != self.store
            && !self.beside.contains(&name)
            && self.only_for.as_ref().is_none_or(is_wanted);
        let part = overlap(&self.path, &store.path)?;
        (is_source && self.covers(part)).then(|| part.into())
    }
}

/// The user whom a native pod declares as the owner of the directory, of one that holds it, or else
/// of one inside it.
pub fn owner_of(pod: &NativePod, directory: &Path) -> Option<u32> {
    let path_rules = PathRules::of(pod, &native::Layout::of(pod));
    let owned = path_rules.list.iter().filter_map(|rule| {
        let path = public_path(&rule.path);
        let uid = rule.new.uid.or((!rule.is_stand_in).then_some(rule.maker));
        let distance = path.iter().count().abs_diff(directory.iter().count());
        overlap(&path, directory).filter(|_| rule.is_directory())?;
        Some((
            !directory.starts_with(&path),
            distance,
            uid.filter(|&it| it != 0)?,
        ))
    });
    owned.min().map(|(.., uid)| uid)
}

/// The inner one of two paths, if one holds the other.
pub fn overlap<'a>(a: &'a Path, b: &'a Path) -> Option<&'a Path> {
    match () {
        () if a.starts_with(b) => Some(a),
        () => b.starts_with(a).then_some(b),
    }
}

/// The path by which a unit knows its directory, whether or not it has `DynamicUser=`.
pub fn public_path(path: &Path) -> PathBuf {
    match path.strip_prefix(Path::new(STATE).join("private")) {
        Ok(rest) if rest != Path::new("") => Path::new(STATE).join(rest),
        _ => path.into(),
    }
}
