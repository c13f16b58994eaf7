//! What every format shows.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::pods::{Pod, PodKind};
use crate::analysis::{Link, Split, Via};
use crate::finding::{Code, Finding, Severity};
use crate::node::units::Units;
use crate::node::{List, MAIN, Node, Placement, Placements, Port, PortRef, template_of};
use crate::rules::definitions::{Acknowledgements, crossing, unit_warnings};

pub struct Overview {
    pub node: String,
    /// The main pod comes first.
    pub pods: Vec<PodView>,
    pub unclassified: Vec<String>,
}

pub struct PodView {
    pub name: String,
    pub replicas: u32,
    pub has_state: bool,
    /// "node image", "native", or the modular service.
    pub image: String,
    pub ports: Vec<String>,
    pub secrets: Vec<String>,
    pub units: Vec<Entry>,
}

pub struct Entry {
    pub name: String,
    pub is_shared: bool,
    pub needs: Vec<Need>,
}

/// Something that a unit needs and its own pod does not have.
pub struct Need {
    pub what: String,
    pub target: Option<Target>,
    pub verdict: Verdict,
}

#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub struct Target {
    /// An index of [`Overview::pods`].
    pub pod: usize,
    /// An index of [`PodView::units`].
    pub unit: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Fine,
    /// A dependency: the unit waits for the other, but does not stop with it.
    Awaited,
    Acknowledged(Code),
    Reported(Code),
}

impl Verdict {
    fn of(finding: Option<&Finding>, acknowledgements: &Acknowledgements) -> Self {
        match finding {
            None => Self::Fine,
            Some(finding) if acknowledgements.silence(finding) => Self::Acknowledged(finding.code),
            Some(finding) => Self::Reported(finding.code),
        }
    }

    pub fn colour(self) -> &'static str {
        match self {
            Self::Fine => "#1a7f37",
            Self::Awaited => "#818b98",
            Self::Acknowledged(_) => "#9a6700",
            Self::Reported(_) => "#cf222e",
        }
    }

    /// The finding's code, if there is one.
    pub fn remark(self) -> Option<String> {
        match self {
            Self::Fine | Self::Awaited => None,
            Self::Acknowledged(code) => Some(format!("{code}, acknowledged")),
            Self::Reported(code) => Some(code.to_string()),
        }
    }
}

impl Overview {
    pub fn new(node: &Node, units: &Units) -> Self {
        let placements = Placements::new(node);
        let services = node.systemd_services.iter();
        let enabled = services
            .filter(|(_, service)| service.enable)
            .map(|(name, _)| name.as_str());
        let names: BTreeSet<_> = enabled.chain(placements.lists.keys().copied()).collect();
        // With no role of the node's image, a unit needs no list to run in the main pod alone.
        let is_split = node.is_split();
        let mut own = BTreeMap::<_, Vec<_>>::new();
        let (mut shared, mut unclassified) = (Vec::new(), Vec::new());
        for name in names {
            let list = match (placements.of(name), placements.of(name).pod()) {
                (_, Some(pod)) => own.entry(pod).or_default(),
                (Placement::Unclassified, _) if is_split => &mut unclassified,
                (Placement::Unclassified, _) => own.entry(MAIN).or_default(),
                (Placement::Listed(List::Shared), _) => &mut shared,
                _ => continue,
            };
            list.push(name.to_owned());
        }
        let pod = |pod: &Pod| {
            let shared = shared.iter().filter(|_| pod.request.service.is_none());
            let own = own.remove(pod.name).unwrap_or_default();
            PodView::new(pod, own, shared.cloned().collect())
        };
        let mut overview = Self {
            node: node.name.clone(),
            pods: Pod::all(node).iter().map(pod).collect(),
            unclassified,
        };
        overview.add_needs(&Split::new(node, units));
        overview
    }

    fn add_needs(&mut self, split: &Split) {
        let acknowledgements = Acknowledgements::new(&split.node.acknowledged);
        let pods: BTreeMap<_, _> = self
            .pods
            .iter()
            .map(|pod| pod.name.clone())
            .zip(0..)
            .collect();
        // For the name of a unit, its index in each pod that has it.
        let mut entries = BTreeMap::<_, BTreeMap<_, _>>::new();
        for (pod, PodView { units, .. }) in self.pods.iter().enumerate() {
            for (at, unit) in units.iter().enumerate() {
                entries
                    .entry(unit.name.clone())
                    .or_default()
                    .insert(pod, at);
            }
        }
        // An instance stands at its template, unless it is listed itself.
        let entries_of = |unit: &str| {
            entries
                .get(unit)
                .or_else(|| entries.get(template_of(unit)?))
        };

        let links = split.links();
        let mut needs = Vec::new();
        for link in &links {
            let verdict = match link.via {
                Via::Requirement => Verdict::Awaited,
                _ => Verdict::of(crossing(split, link).as_ref(), &acknowledgements),
            };
            let target = pods.get(link.pod).map(|&pod| {
                let unit = link
                    .to
                    .and_then(|to| entries_of(to.name)?.get(&pod).copied());
                Target { pod, unit }
            });
            needs.push((link.from.name.to_owned(), describe(link), target, verdict));
        }
        // In the order of their targets, the arrows of one unit do not cross.
        needs.sort_by_key(|(_, _, target, _)| *target);
        for finding in unit_warnings(split, &links) {
            let what = match (finding.code, &finding.about) {
                _ if finding.severity == Severity::Note => continue,
                (Code::StateInRole, Some(directory)) => format!("{directory} has no volume"),
                _ => "must run once".into(),
            };
            let verdict = Verdict::of(Some(&finding), &acknowledgements);
            needs.push((finding.subject, what, None, verdict));
        }
        for (unit, what, target, verdict) in needs {
            for (&pod, &at) in entries_of(&unit).into_iter().flatten() {
                let entry = &mut self.pods[pod].units[at];
                // A shared unit has what it needs in the pod of its target, and a volume in the main pod.
                if !entry.is_shared || pod != target.map_or(0, |to| to.pod) {
                    let what = what.clone();
                    entry.needs.push(Need {
                        what,
                        target,
                        verdict,
                    });
                }
            }
        }
    }

    /// Each need with the indices of its pod and unit.
    pub fn needs(&self) -> impl Iterator<Item = (usize, usize, &Need)> {
        self.pods.iter().enumerate().flat_map(|(index, pod)| {
            let units = pod.units.iter().enumerate();
            units.flat_map(move |(at, unit)| unit.needs.iter().map(move |need| (index, at, need)))
        })
    }
}

impl PodView {
    fn new(pod: &Pod, own: Vec<String>, shared: Vec<String>) -> Self {
        let role = &pod.request;
        let entry = |is_shared| {
            move |name| Entry {
                name,
                is_shared,
                needs: Vec::new(),
            }
        };
        let units = own
            .into_iter()
            .map(entry(false))
            .chain(shared.into_iter().map(entry(true)));
        let image = match (&role.service, pod.kind) {
            (Some(service), _) if role.companion => format!("service {service} and companion"),
            (Some(service), _) => format!("service {service}"),
            (None, PodKind::Native(_)) => "native".into(),
            (None, PodKind::Systemd) => "node image".into(),
        };
        let metrics = role
            .metrics
            .iter()
            .map(|metrics| format!("metrics {}{}", metrics.port, metrics.path));
        let peers = role.peers.iter().map(|peers| match &peers.port {
            PortRef::Number(number) => format!("peers at {number}"),
            PortRef::Name(name) => format!("peers at {name}"),
        });
        Self {
            name: pod.name.to_owned(),
            has_state: pod.files.state,
            replicas: role.replicas,
            image,
            ports: ports(&role.ports).chain(metrics).chain(peers).collect(),
            secrets: role.secrets.keys().cloned().collect(),
            units: units.collect(),
        }
    }

    /// "2 replicas, node image".
    pub fn summary(&self) -> String {
        let plural = if self.replicas == 1 { "" } else { "s" };
        let volume = if self.has_state {
            ", /var/lib on a volume"
        } else {
            ""
        };
        format!("{} replica{plural}, {}{volume}", self.replicas, self.image)
    }

    /// A line for each port and each secret.
    pub fn details(&self) -> impl Iterator<Item = String> {
        let ports = self.ports.iter().map(|port| format!("port {port}"));
        ports.chain(self.secrets.iter().map(|name| format!("secret {name}")))
    }
}

impl Entry {
    pub fn label(&self) -> String {
        let shared = if self.is_shared { " (shared)" } else { "" };
        format!("{}{shared}", self.name)
    }
}

fn ports(ports: &BTreeMap<String, Port>) -> impl Iterator<Item = String> {
    ports
        .iter()
        .map(|(name, port)| format!("{name} {}/{}", port.port, port.protocol.as_str()))
}

fn describe(link: &Link) -> String {
    match &link.via {
        Via::Binding(key) => format!("{key:?}="),
        Via::Local { used, .. } => used.resource.to_string(),
        Via::Unseen(_) => "probably a local connection".into(),
        Via::Network {
            host,
            port: Some(port),
        } => format!("{host}:{port}"),
        Via::Network { host, port: None } => host.to_string(),
        Via::Requirement => "waits for it".into(),
        Via::Bridge(name) => format!("the bridge `{name}`"),
    }
}
