//! The pods of a node. Everything that is said or rendered about a pod starts from a [`Pod`].

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use pod_spec::{Files, Links, NativePod};

use super::Split;
use super::stores::Stores;
use crate::node::{
    MAIN, Node, Placement, Placements, PodContents, PodSettings, Port, RoleRequest, SecretRequest,
};

/// The main pod, or the replicas of one role: one Deployment.
#[derive(Clone)]
pub struct Pod<'a> {
    pub node: &'a Node,
    /// `main`, or the name of the role.
    pub name: &'a str,
    pub kind: PodKind<'a>,
    /// Its replicas, ports and secrets. Its served ports are among them. The main pod has one replica.
    pub request: RoleRequest,
    pub settings: PodSettings,
    /// The pod whose image it runs.
    pub image_of: &'a str,
    pub tag: &'a str,
    /// Its volumes and secret files.
    pub files: &'a Files,
    /// Its bridges, and what it waits for in other pods.
    pub links: &'a Links,
    shared: Rc<Shared>,
}

/// What is computed once for all pods of a node.
#[derive(Default)]
struct Shared {
    with_single_unit: OnceCell<BTreeSet<String>>,
    stores: OnceCell<Stores>,
}

/// How a pod runs its programs.
#[derive(Clone, Copy)]
pub enum PodKind<'a> {
    /// It boots NixOS.
    Systemd,
    /// Each of its units is a container.
    Native(&'a NativePod),
}

impl<'a> Pod<'a> {
    /// The main pod first, and then the roles by name.
    pub fn all(node: &'a Node) -> Vec<Self> {
        let shared = Rc::default();
        let pod = |(name, contents): (&'a String, &'a PodContents)| {
            let request = RoleRequest {
                ports: node.ports_of(name),
                ..node.roles.get(name).cloned().unwrap_or_default()
            };
            Self {
                node,
                name,
                kind: contents
                    .native
                    .as_ref()
                    .map_or(PodKind::Systemd, PodKind::Native),
                request,
                settings: node.k8s.pods.get(name).cloned().unwrap_or_default(),
                image_of: &contents.image_of,
                tag: node.tags.get(&contents.image_of).map_or("", String::as_str),
                files: &contents.files,
                links: &contents.links,
                shared: Rc::clone(&shared),
            }
        };
        let mut pods: Vec<_> = node.pods.iter().map(pod).collect();
        pods.sort_by_key(|it| !it.is_main());
        pods
    }

    /// The main pod stands for the machine: it has its host name.
    pub fn is_main(&self) -> bool {
        self.name == MAIN
    }

    /// Whether a new pod must wait until the old one is gone, since only one may write its data
    /// or run one of its units.
    pub fn runs_once(&self) -> bool {
        let mut volumes = self.node.k8s.volumes.values();
        let has_single_unit = || {
            let find = || pods_with_single_unit(self.node);
            let pods = self.shared.with_single_unit.get_or_init(find);
            pods.contains(self.name)
        };
        self.is_main()
            || volumes.any(|it| it.is_in(self.name) && !self.node.shares(it))
            || has_single_unit()
    }

    /// Those of the whole node.
    pub fn stores(&self) -> &Stores {
        let stores = &self.shared.stores;
        stores.get_or_init(|| Stores::of(&Self::all(self.node)))
    }

    /// The name of its Deployment, ServiceAccount and Service.
    pub fn object_name(&self) -> String {
        object_name(self.node, self.name)
    }

    /// The reference of its image.
    pub fn image(&self) -> String {
        let repository = object_name(self.node, self.image_of);
        format!("{}/{repository}:{}", self.node.k8s.registry, self.tag)
    }

    /// The names of `systemd.services` that its own list has.
    pub fn listed_units(&self) -> BTreeSet<&'a str> {
        let list = match self.name {
            MAIN => Some(&self.node.main_units),
            role => self.node.units.get(role),
        };
        let (listed, placements) = (list.into_iter().flatten(), Placements::new(self.node));
        let own = listed.filter(|it| placements.of(it) != Placement::External);
        own.map(String::as_str).collect()
    }

    pub fn ports(&self) -> &BTreeMap<String, Port> {
        &self.request.ports
    }

    /// Its secrets from OpenBao, by the name of their file.
    pub fn secrets(&self) -> &BTreeMap<String, SecretRequest> {
        &self.request.secrets
    }
}

/// The pods that have a unit of which no two copies may overlap. A node that was read without Nix
/// has no unit files, and then only its facts tell. In a role that scales, copies overlap anyway.
fn pods_with_single_unit(node: &Node) -> BTreeSet<String> {
    let placements = Placements::new(node);
    let stated = node.facts.iter().filter(|(_, it)| it.why_once().is_some());
    let stated = stated.map(|(unit, _)| placements.of(unit));
    let units = node.unit_files().unwrap_or_default();
    let split = Split::new(node, &units);
    let in_roles = split.placed().filter(|it| {
        it.placement
            .pod()
            .is_some_and(|pod| pod != MAIN && !node.scales(pod))
    });
    let found = in_roles.filter(|it| split.forbids_overlap(it));
    let all = stated.chain(found.map(|it| it.placement));
    all.filter_map(|it| it.pod().map(String::from)).collect()
}

/// The name of the Deployment, ServiceAccount and Service of `main` or of a role.
pub fn object_name(node: &Node, pod: &str) -> String {
    match pod {
        MAIN => node.name.clone(),
        role => format!("{}-{role}", node.name),
    }
}
