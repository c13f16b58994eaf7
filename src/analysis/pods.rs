//! The pods of a node. Everything that is said or rendered about a pod starts from a [`Pod`].

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use pod_spec::{Files, Links, NativePod};

use super::Split;
use super::stores::Stores;
use crate::node::{MAIN, Node, Placements, PodSettings, Port, RoleRequest, SecretRequest};

/// The main pod, or the replicas of one role: one Deployment.
#[derive(Clone)]
pub struct Pod<'a> {
    pub node: &'a Node,
    /// `main`, or the name of the role.
    pub name: &'a str,
    pub kind: PodKind<'a>,
    /// Its replicas, ports and secrets. The main pod has one replica, and the served ports.
    pub request: RoleRequest,
    pub settings: PodSettings,
    /// The pod whose image it runs.
    pub image_of: &'a str,
    pub tag: &'a str,
    /// Its volumes and secret files.
    pub files: Files,
    /// Its bridges, and what it waits for in other pods.
    pub links: Links,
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
    /// It runs the process of the modular service of this name.
    Service(&'a str),
}

impl<'a> Pod<'a> {
    /// The main pod first, and then the roles by name.
    pub fn all(node: &'a Node) -> Vec<Self> {
        let main = RoleRequest {
            ports: node.k8s.served.main_ports(),
            ..RoleRequest::default()
        };
        // Evaluation leaves out a native main pod that would have nothing to run.
        let has_main = node.pods.is_empty() || node.pods.contains_key(MAIN);
        let main = has_main.then(|| Self::new(node, MAIN, main, None));
        let roles = node.roles.iter();
        let roles =
            roles.map(|(name, it)| Self::new(node, name, it.clone(), it.service.as_deref()));
        let shared = Rc::default();
        let sharing = |pod| Self {
            shared: Rc::clone(&shared),
            ..pod
        };
        main.into_iter().chain(roles).map(sharing).collect()
    }

    fn new(node: &'a Node, name: &'a str, request: RoleRequest, service: Option<&'a str>) -> Self {
        // The source text alone tells of no native pod, and then the defaults below hold.
        let evaluated = node.pods.get(name);
        let kind = match (service, evaluated.and_then(|pod| pod.native.as_ref())) {
            (_, Some(native)) => PodKind::Native(native),
            (Some(service), None) => PodKind::Service(service),
            (None, None) => PodKind::Systemd,
        };
        let image_of = match (evaluated, kind) {
            (Some(pod), _) => &pod.image_of,
            (None, PodKind::Systemd) => MAIN,
            (None, _) => name,
        };
        let only_state = || Files {
            state: name == MAIN,
            ..Files::default()
        };
        Self {
            node,
            name,
            kind,
            request,
            settings: node.k8s.pods.get(name).cloned().unwrap_or_default(),
            image_of,
            tag: node.tags.get(image_of).map_or("", String::as_str),
            links: evaluated.map(|pod| pod.links.clone()).unwrap_or_default(),
            files: evaluated.map_or_else(only_state, |pod| pod.files.clone()),
            shared: Rc::default(),
        }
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
        list.into_iter().flatten().map(String::as_str).collect()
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
