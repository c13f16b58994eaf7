//! Which pods run which unit.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::LazyLock;

use super::{MAIN, Node};

/// One of the lists that give units a class.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum List<'a> {
    Role(&'a str),
    Main,
    Shared,
    /// The units that run on a machine, and in no pod.
    Machine,
}

impl<'a> List<'a> {
    /// The options below `fediversity.podRoles` that hold lists.
    pub const OPTIONS: [&'static str; 4] = ["units", "mainUnits", "sharedUnits", "machineUnits"];

    pub fn option(self) -> Vec<&'a str> {
        match self {
            Self::Role(role) => pod_roles(&["units", role]),
            Self::Main => pod_roles(&["mainUnits"]),
            Self::Shared => pod_roles(&["sharedUnits"]),
            Self::Machine => pod_roles(&["machineUnits"]),
        }
    }
}

impl fmt::Display for List<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.option()[2..].join("."))
    }
}

/// The path of an option below `fediversity.podRoles`.
pub fn pod_roles<'a>(below: &[&'a str]) -> Vec<&'a str> {
    [&["fediversity", "podRoles"], below].concat()
}

/// The path of an option below `fediversity.k8s`.
pub fn k8s<'a>(below: &[&'a str]) -> Vec<&'a str> {
    [&["fediversity", "k8s"], below].concat()
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Placement<'a> {
    Listed(List<'a>),
    /// A unit of the modular service that this role runs. No pod of the node's image starts it.
    Service(&'a str),
    /// A unit of NixOS itself, which runs in every pod of the node's image.
    Platform,
    /// A server outside the node takes its place, or that of the server which it sets up.
    External,
    Unclassified,
}

impl<'a> Placement<'a> {
    /// The one Deployment that runs the unit: `main` or a role. `None` if all do, or none.
    pub fn pod(self) -> Option<&'a str> {
        match self {
            Self::Listed(List::Role(role)) | Self::Service(role) => Some(role),
            Self::Listed(List::Main) => Some(MAIN),
            _ => None,
        }
    }
}

/// The lists of a node, indexed by unit.
pub struct Placements<'a> {
    pub lists: BTreeMap<&'a str, BTreeSet<List<'a>>>,
    /// For a unit of a modular service, the roles that run that service.
    pub service_roles: BTreeMap<&'a str, Vec<&'a str>>,
    node: &'a Node,
}

impl<'a> Placements<'a> {
    pub fn new(node: &'a Node) -> Self {
        let mut lists = BTreeMap::<_, BTreeSet<_>>::new();
        for (list, units) in node.lists() {
            for unit in units {
                lists.entry(unit.as_str()).or_default().insert(list);
            }
        }
        let mut service_roles = BTreeMap::<_, Vec<_>>::new();
        for (name, role) in &node.roles {
            let service = role.service.as_ref();
            let units = service.and_then(|service| node.modular_services.get(service));
            for unit in units.into_iter().flatten() {
                let roles = service_roles.entry(unit.as_str()).or_default();
                roles.push(name.as_str());
            }
        }
        Self {
            lists,
            service_roles,
            node,
        }
    }

    /// The placement of a name of `systemd.services`. An instance follows its template.
    pub fn of(&self, unit: &str) -> Placement<'a> {
        let named = |name: &str| match self.service_roles.get(name) {
            Some(roles) => Some(Placement::Service(roles[0])),
            None => Some(Placement::Listed(*self.lists.get(name)?.first()?)),
        };
        let is_platform = || {
            let service = self.node.systemd_services.get(unit);
            let known = service.and_then(|service| service.platform);
            known.unwrap_or_else(|| is_platform_unit(unit))
        };
        match named(unit).or_else(|| named(template_of(unit)?)) {
            _ if self.node.is_external(unit) => Placement::External,
            Some(placement) => placement,
            None if is_platform() => Placement::Platform,
            None => Placement::Unclassified,
        }
    }
}

impl Node {
    pub fn lists(&self) -> impl Iterator<Item = (List<'_>, &Vec<String>)> {
        let roles = self.units.iter();
        let roles = roles.map(|(role, units)| (List::Role(role), units));
        roles.chain([
            (List::Main, &self.main_units),
            (List::Shared, &self.shared_units),
            (List::Machine, &self.machine_units),
        ])
    }

    fn is_external(&self, unit: &str) -> bool {
        let mut steps = self.replacements.values().flat_map(|it| &it.steps);
        self.k8s.external.contains_key(unit) || steps.any(|it| it == unit)
    }

    /// Whether some role runs the node's image, so that a unit with no gate runs in several pods.
    pub fn is_split(&self) -> bool {
        self.roles.values().any(|role| role.service.is_none())
    }
}

/// `getty@` for `getty@tty1`.
pub fn template_of(unit: &str) -> Option<&str> {
    let end = unit.find('@')? + 1;
    (end < unit.len()).then(|| &unit[..end])
}

/// Whether NixOS has a unit of this name on some nodes. A final `*` in the list stands for any ending.
pub fn is_platform_unit(unit: &str) -> bool {
    static UNITS: LazyLock<Vec<String>> = LazyLock::new(|| {
        serde_json::from_str(include_str!("../../nix/platform-units.json"))
            .expect("nix/platform-units.json is a list of strings")
    });
    let template = template_of(unit);
    UNITS.iter().any(|known| match known.strip_suffix('*') {
        Some(prefix) => unit.starts_with(prefix),
        None => known == unit || Some(known.as_str()) == template,
    })
}
