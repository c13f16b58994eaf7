//! On which claim each lasting directory of a node belongs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use pod_spec::handover::{Layout, Need, Store, overlap, owner_of, public_path};
use pod_spec::names::STATE;
use pod_spec::native::{self, PathRules};

use super::pods::{Pod, PodKind};

/// The stores of a node, and what the units of each pod need of them.
pub struct Stores {
    pub all: Vec<Store>,
    /// Each need, with the pods that have it.
    pub needs: Vec<(Need, BTreeSet<String>)>,
    /// The needs of the pods that start. A role with no replica would never fetch its directory.
    pub active: Vec<Need>,
}

/// The store of each entry of `volumes` that some pod mounts, by the entry's name.
pub fn of_volumes(pods: &[Pod]) -> BTreeMap<String, Store> {
    let mut stores = BTreeMap::new();
    for pod in pods {
        for volume in pod.files.volumes.iter().filter(|it| !it.on_main_claim) {
            let path = public_path(&volume.path);
            let store = stores.entry(volume.name.clone()).or_insert(Store {
                claim: pod.node.claim_of(&volume.name),
                sub_path: volume.sub_path.clone(),
                path: path.clone(),
                owner: 0,
                units: BTreeSet::new(),
            });
            let units = pod.links.units.iter();
            let users = units.filter(|(_, it)| it.iter().any(|it| overlap(it, &path).is_some()));
            store.units.extend(users.map(|(unit, _)| unit.clone()));
            if let PodKind::Native(native) = pod.kind {
                // If no directory has an owner, the user who makes the top is the one to ask.
                let maker = || {
                    let path_rules = PathRules::of(native, &native::Layout::of(native));
                    path_rules.directory(&volume.path).map(|it| it.maker)
                };
                let earlier = Some(store.owner).filter(|&it| it != 0);
                let owner = owner_of(native, &path).or(earlier).or_else(maker);
                store.owner = owner.unwrap_or_default();
            }
        }
    }
    stores
}

impl Stores {
    pub fn of(pods: &[Pod]) -> Self {
        let volumes = of_volumes(pods);
        let mut stores = Self {
            all: volumes.values().cloned().collect(),
            needs: Vec::new(),
            active: Vec::new(),
        };
        for (name, store) in &volumes {
            let mounts = |pod: &&Pod| pod.files.volumes.iter().any(|it| it.name == *name);
            let users = pods.iter().filter(mounts).map(|pod| pod.name.into());
            stores.add(store, store.path.clone(), users.collect(), &volumes);
        }
        if let Some(main) = pods.iter().find(|pod| pod.files.state) {
            stores.add_main(main, &volumes);
        }
        // Two pods may each have a directory of their own at one path.
        let needs: Vec<_> = stores.needs.iter().map(|it| it.0.clone()).collect();
        for (need, _) in &mut stores.needs {
            let twins = needs.iter().filter(|it| it.path == need.path);
            need.beside.extend(twins.map(|it| it.store.clone()));
            need.beside.remove(&need.store);
        }
        let starts = |pod: &&Pod| pod.request.replicas > 0 || pod.settings.autoscale.is_some();
        let starting: BTreeSet<_> = pods
            .iter()
            .filter(starts)
            .map(|it| it.name.into())
            .collect();
        let active = stores
            .needs
            .iter()
            .filter(|it| !it.1.is_disjoint(&starting));
        stores.active = active.map(|(need, _)| need.clone()).collect();
        stores
    }

    fn add(
        &mut self,
        store: &Store,
        path: PathBuf,
        pods: BTreeSet<String>,
        volumes: &BTreeMap<String, Store>,
    ) {
        let inner = volumes.values().map(|it| it.path.clone());
        let need = Need {
            store: store.name(),
            except: inner
                .filter(|it| *it != path && it.starts_with(&path))
                .collect(),
            path,
            beside: BTreeSet::new(),
            only_for: None,
        };
        self.needs.push((need, pods));
    }

    fn add_main(&mut self, main: &Pod, volumes: &BTreeMap<String, Store>) {
        let (store, first) = (Store::main(&main.node.name), self.needs.len());
        let outside = main.files.volumes.iter().filter(|it| it.on_main_claim);
        let mut paths = BTreeSet::from([PathBuf::from(STATE)]);
        paths.extend(outside.map(|it| it.path.clone()));
        // A unit of the main pod keeps its directory when only roles have a volume there.
        let is_on_main = |path: &Path| {
            let volume = main.files.volume_at(path);
            volume.map_or(path.starts_with(STATE), |it| it.on_main_claim)
        };
        let declared = || main.links.units.values().flatten();
        let of_volumes = volumes.values().map(|it| &it.path);
        let kept = of_volumes.filter(|path| {
            let is_mounted = |it: &pod_spec::Volume| public_path(&it.path) == **path;
            !main.files.volumes.iter().any(is_mounted)
                && is_on_main(path)
                && declared().any(|it| it.starts_with(path))
        });
        paths.extend(kept.cloned());
        for path in paths {
            self.add(&store, path, [main.name.into()].into(), volumes);
        }
        for (need, _) in &mut self.needs[first..] {
            let for_any_unit = need.clone();
            need.only_for = Some(main.links.units.clone());
            let is_unwanted = |it: &&Store| for_any_unit.part_of(it) != need.part_of(it);
            let unwanted: Vec<_> = volumes.values().filter(is_unwanted).collect();
            need.beside.extend(unwanted.into_iter().map(Store::name));
        }
        self.all.push(store);
    }

    /// The needs of the units of this pod.
    pub fn needs_of(&self, pod: &str) -> Vec<Need> {
        let needs = self.needs.iter().filter(|(_, pods)| pods.contains(pod));
        needs.map(|(need, _)| need.clone()).collect()
    }

    pub fn store(&self, need: &Need) -> &Store {
        let found = self.all.iter().find(|it| it.name() == need.store);
        found.expect("each need is made from a store")
    }

    pub fn layout(&self, pods: &[Pod]) -> Layout {
        Layout {
            pods: pods.iter().map(|pod| pod.name.into()).collect(),
            stores: self.all.clone(),
            needs: self.active.clone(),
        }
    }
}
