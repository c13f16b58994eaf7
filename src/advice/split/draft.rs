//! The decisions of a split, each with its reason.

use std::collections::{BTreeMap, BTreeSet};

use pod_spec::native::Level;

use super::containers::neighbours;
use super::hidden;
use super::module::NO_PATH;
use super::owners::Owners;
use super::scaling::{Scale, immovable, verdict};
use crate::analysis::{Copies, Member, Split, machine_need, user_of};
use crate::finding::{Code, Finding, Remedy, Severity};
use crate::node::{
    Bridge, MAIN, Node, Placement, Placements, RoleRequest, Runtime, Volume, template_of,
};
use crate::rules::definitions::paste;
use crate::rules::{self, suggest};

/// What the operator asks of a split.
#[derive(clap::Args)]
pub struct Wishes {
    /// Give this unit N pods of its own; without it, the units that can scale are listed
    #[arg(long, value_name = "UNIT=N", num_args = 1..)]
    pub scale: Vec<Scale>,
    /// Give each service a pod of its own, with its steps, its timers and a claim for its state
    #[arg(long)]
    pub apart: bool,
    /// Need no ReadWriteMany storage, by keeping the pods that share files on one host
    #[arg(long)]
    pub one_host: bool,
    /// Hand TLS to the cluster, with an Ingress of this class for each virtual host
    #[arg(long, value_name = "CLASS")]
    pub ingress: Option<String>,
    /// The ClusterIssuer of cert-manager that provides the certificates of those
    #[arg(long, value_name = "NAME", requires = "ingress")]
    pub issuer: Option<String>,
    /// Let a pod that cannot be native boot systemd, which makes it root on its host
    #[arg(long)]
    pub allow_privileged: bool,
}

/// Something that the module sets, and why.
#[derive(Clone, PartialEq)]
pub struct Reasoned<T> {
    pub value: T,
    pub reason: String,
}

#[derive(Clone, Default, PartialEq)]
pub struct Draft {
    /// Whether the node's own modules leave each of the two to the draft.
    pub(super) sets_runtime: bool,
    pub(super) sets_level: bool,
    /// Whether the operator allows pods that boot systemd.
    may_boot: bool,
    pub(super) wants_one_host: bool,
    /// Whether every pod is native. A namespace can enforce a level only then.
    pub(super) is_all_native: bool,
    /// Why "restricted" does not fit.
    pub(super) needs_root: Option<String>,
    /// The pods that must boot systemd, with the reasons.
    pub(super) booting: BTreeMap<String, String>,
    /// The replicas and units of each role.
    pub(super) roles: BTreeMap<String, (u32, Vec<String>)>,
    /// Why each of them exists that `--scale` did not ask for.
    pub(super) role_reasons: BTreeMap<String, String>,
    /// The directories of the databases in those roles, with the one pod that may mount each.
    pub(super) private: BTreeMap<String, String>,
    /// The units that get several pods although nothing tells whether they can scale.
    pub doubted: Vec<String>,
    pub(super) main_units: BTreeSet<String>,
    /// By unit, with the reasons.
    pub(super) shared_units: BTreeMap<String, String>,
    pub(super) machine_units: BTreeMap<String, String>,
    pub(super) bridges: BTreeMap<String, Reasoned<Bridge>>,
    pub(super) volumes: BTreeMap<String, Reasoned<Volume>>,
    /// The other definitions: their values, by the path of their option.
    pub(super) lines: BTreeMap<String, Reasoned<String>>,
}

impl Draft {
    /// `node` was evaluated with [`super::FIRST_TRIAL`]. An error holds a line for each refusal.
    /// `earlier` is the node with the module of the last split, if there may have been one.
    pub fn new(node: &Node, wishes: &Wishes, earlier: Option<&Node>) -> Result<Self, Vec<String>> {
        let mut node = node.clone();
        node.k8s
            .volumes
            .retain(|_, it| !it.path.starts_with(NO_PATH));
        let node = &node;
        let units = node.unit_files().unwrap_or_default();
        let split = Split::new(node, &units);
        let owners = Owners::new(&split);
        let mut draft = Self {
            sets_runtime: node.k8s.runtime == Runtime::Native,
            sets_level: node.k8s.pod_security == Level::Restricted,
            may_boot: wishes.allow_privileged,
            wants_one_host: wishes.one_host,
            is_all_native: true,
            ..Self::default()
        };
        let refusals: Vec<_> = wishes
            .scale
            .iter()
            .filter_map(|it| draft.add_role(&split, &owners, it).err())
            .collect();
        if !refusals.is_empty() {
            return Err(refusals);
        }
        draft.add_container_roles(&split, &owners);
        if wishes.apart {
            draft.add_services(&split, &owners, earlier);
        }
        draft.list_the_rest(&split);
        if let Some(class) = &wishes.ingress {
            let issuer = wishes.issuer.as_deref();
            draft.add_routes(&draft.added_to(node), class, issuer)?;
        }
        draft.connect(node);
        draft.fit_claims(earlier, &draft.added_to(node));
        Ok(draft)
    }

    pub(super) fn add_role<'a>(
        &mut self,
        split: &'a Split,
        owners: &Owners<'a>,
        Scale { unit, replicas }: &Scale,
    ) -> Result<(), String> {
        let node = split.node;
        let is_enabled = node.systemd_services.get(unit).is_some_and(|it| it.enable);
        let member = split
            .members
            .iter()
            .find(|it| it.name == unit && is_enabled);
        let Some(member) = member else {
            let enabled = node.systemd_services.iter().filter(|(_, it)| it.enable);
            let help = suggest(unit, enabled.map(|(name, _)| name), "");
            return Err(format!("`{unit}` is no service that the node runs; {help}"));
        };
        if self.moved().contains(unit.as_str()) {
            return Err(format!(
                "`{unit}` has a role already, from an earlier `--scale`"
            ));
        }
        let refusal = |reason| format!("`{unit}` cannot be scaled to {replicas}: {reason}");
        if let Some(reason) = immovable(split, member) {
            return Err(refusal(reason));
        }
        if *replicas > 1 {
            match verdict(split, owners, member) {
                Copies::One(reason) => return Err(refusal(reason)),
                Copies::NotKnown => self.doubted.push(unit.clone()),
                Copies::Several => {}
            }
        }
        let moved = self.moved();
        // Steps such as `postgresql-setup` ask systemd for their server, so they stay beside it.
        let is_own_step = |it: &&Member| {
            *replicas == 1
                && it.unit.is_oneshot()
                && it.placement == Placement::Unclassified
                && it
                    .name
                    .strip_prefix(unit.as_str())
                    .is_some_and(|rest| rest.starts_with('-'))
                && user_of(it) == user_of(member)
                && !moved.contains(it.name)
        };
        let steps = split.members.iter().filter(is_own_step);
        let mut role: Vec<_> = [member].into_iter().chain(steps).collect();
        role.extend(
            neighbours(split, member)
                .into_iter()
                .filter(|it| !moved.contains(it.name)),
        );
        owners.take_along(&mut role).map_err(refusal)?;
        if let Some(reason) = owners.tie(&role) {
            return Err(refusal(reason));
        }
        let container = member.facts.container.as_ref();
        let wish = paste::object_name(container.map_or(unit, |it| &it.name));
        self.insert_role(node, owners, &wish, *replicas, &role);
        Ok(())
    }

    /// Returns the name that the role has got.
    pub(super) fn insert_role(
        &mut self,
        node: &Node,
        owners: &Owners,
        wish: &str,
        replicas: u32,
        role: &[&Member],
    ) -> String {
        let is_taken = |name: &str| {
            name == MAIN || node.roles.contains_key(name) || self.roles.contains_key(name)
        };
        let name = paste::free_name(wish, is_taken);
        let directories = role.iter().flat_map(|it| owners.directories_of(it));
        self.private
            .extend(directories.map(|it| (it.clone(), name.clone())));
        let units = role.iter().map(|it| it.name.to_owned());
        self.roles.insert(name.clone(), (replicas, units.collect()));
        name
    }

    /// The units of the new roles.
    pub(super) fn moved(&self) -> BTreeSet<&str> {
        let lists = self.roles.values().flat_map(|(_, units)| units);
        lists.map(String::as_str).collect()
    }

    fn list_the_rest(&mut self, split: &Split) {
        let (node, placements) = (split.node, Placements::new(split.node));
        let needs_lists = !self.roles.is_empty() || node.is_split();
        let moved: BTreeSet<String> = self.moved().into_iter().map(String::from).collect();
        let templates: BTreeSet<_> = moved.iter().filter_map(|it| template_of(it)).collect();
        for (unit, service) in &node.systemd_services {
            if !service.enable
                || moved.contains(unit)
                || placements.of(unit) != Placement::Unclassified
            {
                continue;
            }
            // A template has a member for each of its instances.
            let is_it = |it: &&Member| it.name == unit || template_of(it.name) == Some(unit);
            let needs = split
                .members
                .iter()
                .filter(is_it)
                .map(|it| machine_need(node, it));
            if let Some(reason) = needs.reduce(Option::and).flatten() {
                self.machine_units.insert(unit.clone(), reason);
            } else if templates.contains(unit.as_str()) {
                self.shared_units.insert(
                    unit.clone(),
                    "an instance runs only where its template may".into(),
                );
            } else if needs_lists {
                self.main_units.insert(unit.clone());
            }
        }
    }

    /// Adds the bridges and volumes, which the rules can judge with no further evaluation.
    fn connect(&mut self, node: &Node) {
        let units = node.unit_files().unwrap_or_default();
        let is_plain = |it: &&Remedy| !matches!(it, Remedy::Line(_));
        loop {
            let (before, trial) = (self.clone(), self.added_to(node));
            for finding in rules::definitions::check(&trial) {
                for remedy in finding.remedies.iter().filter(is_plain) {
                    self.follow(&trial, remedy, &finding.message);
                }
            }
            if *self == before {
                for (remedy, reason) in hidden::needs(&Split::new(&trial, &units), &before.moved())
                {
                    self.follow(&trial, &remedy, &reason);
                }
            }
            if *self == before {
                return;
            }
        }
    }

    pub(super) fn added_to(&self, node: &Node) -> Node {
        let mut node = node.clone();
        for (name, (replicas, units)) in &self.roles {
            let (replicas, defaults) = (*replicas, RoleRequest::default());
            node.roles.insert(
                name.clone(),
                RoleRequest {
                    replicas,
                    ..defaults
                },
            );
            node.units.insert(name.clone(), units.clone());
        }
        node.main_units.extend(self.main_units.iter().cloned());
        node.shared_units.extend(self.shared_units.keys().cloned());
        node.machine_units
            .extend(self.machine_units.keys().cloned());
        for (name, bridge) in &self.bridges {
            let own = node
                .k8s
                .bridges
                .entry(name.clone())
                .or_insert(bridge.value.clone());
            own.pods.extend(bridge.value.pods.iter().cloned());
        }
        for (name, volume) in &self.volumes {
            node.k8s.volumes.insert(name.clone(), volume.value.clone());
        }
        node
    }

    /// Takes over the remedies of what the rules found in `node`, which has this draft. Returns
    /// whether the draft has changed.
    pub fn mend(&mut self, node: &Node, findings: &[Finding], earlier: Option<&Node>) -> bool {
        let before = self.clone();
        let of_code = |code| findings.iter().filter(move |it| it.code == code);
        // Root in one container is less than root on the host, so that way out comes first.
        let asks_for_root = |it: &&Finding| it.help.contains("podSecurity = \"baseline\"");
        let is_restricted = self.sets_level && self.needs_root.is_none();
        let obstacles =
            of_code(Code::UnsupportedSetting).filter(|it| !(is_restricted && asks_for_root(it)));
        for finding in obstacles.filter(|_| self.sets_runtime && self.may_boot) {
            let is_named = |pod: &&String| {
                finding
                    .help
                    .replace('"', "")
                    .contains(&format!(".pods.{pod}.runtime"))
            };
            let named: Vec<_> = node.pods.keys().filter(is_named).collect();
            for pod in if named.is_empty() {
                node.pods.keys().collect()
            } else {
                named
            } {
                self.booting
                    .entry(pod.clone())
                    .or_insert(finding.message.clone());
            }
        }
        // The other findings depend on the runtime.
        if *self != before {
            return true;
        }
        self.is_all_native = node.pods.values().all(|it| it.native.is_some());
        if is_restricted {
            let reasons = of_code(Code::NeedsRoot)
                .chain(of_code(Code::UnsupportedSetting).filter(asks_for_root));
            self.needs_root = reasons.map(|it| it.message.clone()).next();
        }
        // A unit may turn out to be the machine's only with this draft, as an order of ACME does.
        let units = node.unit_files().unwrap_or_default();
        let split = Split::new(node, &units);
        let is_ours = |it: &&Member| {
            it.placement == Placement::Unclassified || before.main_units.contains(it.name)
        };
        for member in split.placed().filter(is_ours) {
            if let Some(reason) = member.facts.for_machine.clone() {
                self.main_units.remove(member.name);
                self.machine_units.insert(member.name.into(), reason);
            }
        }
        // The draft may also take units away.
        let exists = |unit: &String| node.systemd_services.contains_key(unit);
        self.main_units.retain(exists);
        self.machine_units.retain(|unit, _| exists(unit));
        for finding in findings.iter().filter(|it| it.severity != Severity::Note) {
            for remedy in &finding.remedies {
                self.follow(node, remedy, &finding.message);
            }
        }
        if *self == before {
            self.fit_claims(earlier, node);
        }
        *self != before
    }

    fn follow(&mut self, node: &Node, remedy: &Remedy, reason: &str) {
        match remedy {
            Remedy::Volume { path, pods } => self.add_volume(node, path, pods, reason),
            Remedy::Bridge(bridge) => self.add_bridge(node, bridge, reason),
            Remedy::Line(line) => self.add_line(line, reason),
            Remedy::Share(unit) => {
                if self.main_units.remove(unit) {
                    self.shared_units.insert(unit.clone(), reason.into());
                }
            }
        }
    }

    /// The module system joins the `pods` of a bridge that the node's own modules have too.
    fn add_bridge(&mut self, node: &Node, bridge: &Bridge, reason: &str) {
        let ours = self.bridges.iter().map(|(name, it)| (name, &it.value));
        let mut known = ours.chain(&node.k8s.bridges);
        let name = match known.find(|(_, it)| it.leads_like(bridge)) {
            Some((name, _)) => name.clone(),
            None => paste::free_name(&paste::bridge_name(bridge), |name| {
                self.bridges.contains_key(name) || node.k8s.bridges.contains_key(name)
            }),
        };
        let entry = self.bridges.entry(name).or_insert_with(|| Reasoned {
            value: Bridge {
                pods: Vec::new(),
                ..bridge.clone()
            },
            reason: reason.into(),
        });
        join(&mut entry.value.pods, &bridge.pods);
    }

    /// A set of Nix can define an attribute once, so two lists become one.
    pub(super) fn add_line(&mut self, line: &str, reason: &str) {
        let Some((option, value)) = nix_source::split_definition(line) else {
            return;
        };
        let overlaps = |other: &String| {
            other.starts_with(&format!("{option}.")) || option.starts_with(&format!("{other}."))
        };
        if let Some(present) = self.lines.get_mut(&option) {
            present.value = nix_source::joined_lists(&present.value, &value).unwrap_or(value);
        } else if !self.lines.keys().any(overlaps) {
            self.lines.insert(
                option,
                Reasoned {
                    value,
                    reason: reason.into(),
                },
            );
        }
    }
}

pub(super) fn join(pods: &mut Vec<String>, more: &[String]) {
    pods.extend_from_slice(more);
    pods.sort();
    pods.dedup();
}
