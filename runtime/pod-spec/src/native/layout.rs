//! Which containers a native pod has, and what keeps it from running.
//!
//! The tool makes the manifests from the layout, and `pod-init` runs it, so the two cannot differ.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use systemd_unit::{Body, Graph, Host, Name, Relation, Service, Step, Treatment, Unit, closure};

use super::identity::{foreign_file, own_need_of_root};
use super::path_rules::shared_directory;
use super::{Identity, NativePod};

/// Kubernetes's limit on the name of a container.
const LONGEST_NAME: usize = 63;
/// What counts for a unit that may take for ever to stop.
const LONGEST_STOP: Duration = Duration::from_secs(3600);
/// Instances that name further instances could go on without end.
const MOST_UNITS: usize = 1000;
/// With this line a family says that a program with the prefix `+` needs no root.
const WITHOUT_ROOT: &str = "X-WithoutRoot=";
/// With this line a unit to which we gave `DynamicUser=` keeps the paths that it had.
const ONLY_A_USER: &str = "X-OnlyAUser=true";

#[derive(Clone, Debug)]
pub struct Layout {
    /// One for each service that has a command, in the order of the units' names.
    pub containers: Vec<Container>,
    pub problems: Vec<Problem>,
    /// By full name. It has the instances that some unit names.
    pub units: BTreeMap<String, Unit>,
    pub graph: Graph,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Container {
    pub name: String,
    /// The full name of its service.
    pub unit: String,
    /// The timers, sockets and paths that live in it.
    pub triggers: Vec<String>,
    /// The ids with which the container starts: those of `identity`, or 0 if it needs root.
    pub uid: u32,
    pub gid: u32,
    pub identity: Identity,
    /// The reason, as a clause about the unit.
    pub needs_root: Option<String>,
    /// Containers with the same key share `/tmp` and `/var/tmp`. Those with none share the pod's.
    pub private_tmp: Option<String>,
    /// Whether its service is a template, of which each connection gets an instance.
    pub is_per_connection: bool,
    /// Whether a setuid program gains its rights in it.
    pub allows_setuid: bool,
    /// How long it may take to turn ready, with the units that it waits for. `None` has no limit.
    pub start_seconds: Option<u64>,
    /// How long it may take to stop, with the units that stop before it.
    pub stop_seconds: u64,
}

/// A setting whose meaning a native pod cannot keep.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub unit: String,
    /// The key, without its `=`.
    pub setting: String,
    pub reason: String,
}

impl Problem {
    pub(super) fn new(unit: &str, setting: &str, reason: impl Into<String>) -> Self {
        Self {
            unit: unit.into(),
            setting: setting.into(),
            reason: reason.into(),
        }
    }
}

impl Layout {
    pub fn of(pod: &NativePod) -> Self {
        let units = load(pod);
        let mut layout = Self {
            containers: Vec::new(),
            problems: Vec::new(),
            graph: graph(pod, &units),
            units,
        };
        layout.add_containers(pod);
        layout.add_needs_of_others();
        layout.add_problems();
        layout
    }

    /// The container of this name, or the one in which the unit of this full name lives.
    pub fn container(&self, name: &str) -> Option<&Container> {
        let named = self.containers.iter().find(|it| it.name == name);
        named.or_else(|| self.container_of(name))
    }

    /// The container in which the unit of this full name lives.
    pub fn container_of(&self, unit: &str) -> Option<&Container> {
        let unit = self.graph.resolve(unit);
        let mut containers = self.containers.iter();
        containers.find(|it| it.units().any(|other| other == unit))
    }

    pub fn service(&self, container: &Container) -> &Service {
        let service = self.units[&container.unit].service();
        service.expect("each container is made from a service")
    }

    fn services(&self) -> impl Iterator<Item = (&str, &Service)> {
        let units = self.units.iter();
        let services = units.filter_map(|(name, unit)| Some((name.as_str(), unit.service()?)));
        services.filter(|(_, service)| service.has_commands())
    }

    /// The service in whose container a timer, socket or path lives.
    fn host_of(&self, trigger: &Unit) -> Option<&str> {
        let triggered = trigger.triggers()?;
        let triggered = self.graph.resolve(&triggered);
        let started = match Name::new(triggered).kind {
            "target" => self.graph.pulled_in(triggered),
            _ => BTreeSet::from([triggered.to_owned()]),
        };
        self.services()
            .map(|(name, _)| name)
            .find(|name| started.contains(*name))
    }

    fn add_containers(&mut self, pod: &NativePod) {
        let (mut containers, mut problems) = (Vec::new(), Vec::new());
        let mut names = container_names(self.services().map(|(unit, _)| unit).collect());
        for (unit, service) in self.services() {
            let units = self.units.values();
            let triggers: Vec<_> = units.filter(|it| self.host_of(it) == Some(unit)).collect();
            let (identity, needs_root) = match Identity::of(pod, unit, service) {
                Ok(identity) => {
                    let reason = own_need_of_root(pod, service, &identity, &triggers);
                    (identity, reason)
                }
                Err(problem) => {
                    problems.push(problem);
                    (Identity::root(), None)
                }
            };
            containers.push(Container {
                name: names.remove(unit).unwrap_or_default(),
                unit: unit.into(),
                triggers: triggers.iter().map(|it| it.name.clone()).collect(),
                uid: identity.uid,
                gid: identity.gid,
                identity,
                needs_root,
                private_tmp: None,
                is_per_connection: Name::new(unit).instance == Some(""),
                allows_setuid: pod.has_setuid
                    && (!service.sandbox.no_new_privileges
                        || service.all_commands().any(|it| !it.is_sandboxed)),
                start_seconds: None,
                stop_seconds: 0,
            });
        }
        (self.containers, self.problems) = (containers, problems);
    }

    /// Fills in what depends on the other containers.
    fn add_needs_of_others(&mut self) {
        let mut containers = self.containers.clone();
        let (mut starts, mut stops) = (BTreeMap::new(), BTreeMap::new());
        for container in &mut containers {
            if let Some((file, owner)) = foreign_file(self, &container.unit) {
                let file = file.display();
                let reason = format!("only root is sure to read {file}, which {owner} may write");
                container.needs_root.get_or_insert(reason);
            }
            if let Some((directory, other)) = shared_directory(self, container) {
                let directory = directory.display();
                let reason =
                    format!("only root can take {directory} over from the user of {other}");
                container.needs_root.get_or_insert(reason);
            }
            if container.needs_root.is_some() && container.identity.uid != 0 {
                (container.uid, container.gid) = (0, 0);
            }
            container.private_tmp = self.private_tmp(container);
            let units = container.units();
            let start = units
                .map(|unit| self.time_to_start(unit, &mut starts))
                .max();
            container.start_seconds = start.filter(|&it| it != Duration::MAX).map(whole_seconds);
            container.stop_seconds = whole_seconds(self.time_to_stop(&container.unit, &mut stops));
        }
        self.containers = containers;
    }

    fn private_tmp(&self, container: &Container) -> Option<String> {
        let joined = closure(&container.unit, |it| {
            let mut others = self.graph.relating(it, Relation::JoinsNamespaceOf);
            others.extend(self.graph.related(it, Relation::JoinsNamespaceOf));
            others
        });
        let first = joined.iter().find_map(|unit| self.container(unit))?;
        self.service(container)
            .private_tmp
            .then(|| first.name.clone())
    }

    fn time_to_start(&self, unit: &str, known: &mut BTreeMap<String, Duration>) -> Duration {
        if !self.graph.starts_at_boot(unit) {
            return Duration::ZERO;
        }
        if let Some(&time) = known.get(unit) {
            return time;
        }
        // The time-out holds for each command.
        let own = self.units[unit]
            .service()
            .map_or(Duration::ZERO, |service| {
                let steps = [
                    Step::Condition,
                    Step::StartPre,
                    Step::Start,
                    Step::StartPost,
                ];
                let commands: usize = steps.map(|step| service.commands(step).len()).iter().sum();
                let timeout = service.start_timeout.unwrap_or(Duration::MAX);
                timeout.saturating_mul(commands as u32)
            });
        let wait = self
            .graph
            .earlier(unit)
            .map(|it| self.time_to_start(it, known))
            .max();
        let time = own.saturating_add(wait.unwrap_or_default());
        known.insert(unit.into(), time);
        time
    }

    fn time_to_stop(&self, unit: &str, known: &mut BTreeMap<String, Duration>) -> Duration {
        if let Some(&time) = known.get(unit) {
            return time;
        }
        let own = self.units[unit]
            .service()
            .map_or(Duration::ZERO, |service| {
                let commands =
                    service.commands(Step::Stop).len() + service.commands(Step::StopPost).len();
                let timeout = service.stop_timeout.unwrap_or(LONGEST_STOP);
                timeout.saturating_mul(commands as u32 + 1)
            });
        let wait = self
            .graph
            .later(unit)
            .map(|it| self.time_to_stop(it, known))
            .max();
        let time = own.saturating_add(wait.unwrap_or_default());
        known.insert(unit.into(), time);
        time
    }

    fn add_problems(&mut self) {
        let mut problems = Vec::new();
        for (name, unit) in &self.units {
            let is_wanted = self.graph.starts_at_boot(name);
            let runs = match &unit.body {
                Body::Target => is_wanted,
                _ => self.container(name).is_some(),
            };
            for (key, treatment) in unit.settings.iter().filter(|_| runs) {
                if let Treatment::Unsupported(reason) = treatment {
                    problems.push(Problem::new(name, key, reason));
                }
            }
            let kind = Name::new(name).kind;
            match &unit.body {
                Body::Other if kind != "slice" => {
                    let reason = format!("only systemd runs a unit of the kind {kind}");
                    problems.push(Problem::new(name, "Type", reason));
                }
                Body::Service(_) | Body::Socket(_) if !runs && is_wanted => {
                    problems.push(why_nothing_runs(unit));
                }
                _ => {}
            }
        }
        for (unit, other) in &self.graph.circles {
            let reason = format!("it starts after {other}, which also starts after it");
            problems.push(Problem::new(unit, "After", reason));
        }
        if self.units.len() > MOST_UNITS {
            let unit = self.units.keys().next_back().map_or("", String::as_str);
            let reason = format!("a pod can have at most {MOST_UNITS} units");
            problems.push(Problem::new(unit, "Wants", reason));
        }
        self.problems.extend(problems);
    }
}

impl Container {
    /// The service, and then its triggers.
    pub fn units(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.unit)
            .chain(&self.triggers)
            .map(String::as_str)
    }
}

fn why_nothing_runs(unit: &Unit) -> Problem {
    let refused = unit
        .settings
        .iter()
        .find_map(|(key, treatment)| match treatment {
            Treatment::Unsupported(reason) => Some(Problem::new(&unit.name, key, reason)),
            _ => None,
        });
    refused.unwrap_or_else(|| match unit.triggers() {
        Some(service) => Problem::new(
            &unit.name,
            "Service",
            format!("the pod cannot run {service}"),
        ),
        None => Problem::new(
            &unit.name,
            "ExecStart",
            "the unit is wanted, but has no command",
        ),
    })
}

fn whole_seconds(time: Duration) -> u64 {
    time.as_secs()
        .saturating_add(u64::from(time.subsec_nanos() > 0))
}

/// Reads the units, the instances of templates that they name, and the templates of sockets that
/// have `Accept=`.
fn load(pod: &NativePod) -> BTreeMap<String, Unit> {
    let host = Host {
        name: &pod.host_name,
    };
    let mut units = BTreeMap::new();
    let is_template = |name: &str| Name::new(name).instance == Some("");
    let names = pod.units.keys().filter(|it| !is_template(it));
    let mut open: Vec<String> = names.cloned().collect();
    while let Some(name) = open.pop().filter(|_| units.len() <= MOST_UNITS) {
        let parts = Name::new(&name);
        let files = [parts.template(), Some(name.clone())];
        let texts = files.iter().flatten().filter_map(|it| pod.units.get(it));
        let texts: Vec<_> = texts.map(|file| file.text.as_str()).collect();
        if texts.is_empty() || units.contains_key(&name) {
            continue;
        }
        let text = texts.join("\n\n");
        let mut unit = Unit::parse(&name, &text, host);
        if let Body::Service(service) = &mut unit.body {
            let programs = text.lines().filter_map(|it| it.strip_prefix(WITHOUT_ROOT));
            programs.for_each(|it| service.do_without_root(it));
            service.paths.are_implied &= !text.lines().any(|it| it == ONLY_A_USER);
        }
        let starts = [
            &Relation::PULLS[..],
            &[Relation::OnFailure, Relation::OnSuccess],
        ]
        .concat();
        let started = unit.related(&starts).filter(|it| !is_template(it));
        open.extend(started.map(String::from));
        open.extend(unit.triggers());
        units.insert(name, unit);
    }
    units
}

/// A unit whose name Kubernetes takes keeps it. The others get the nearest one that is free.
fn container_names(mut units: Vec<&str>) -> BTreeMap<String, String> {
    let label = |unit: &str, suffix: &str| {
        let stem = Name::new(unit).stem.to_ascii_lowercase();
        let stem = stem.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let stem = stem.trim_matches('-');
        let stem = stem[..stem.len().min(LONGEST_NAME - suffix.len())].trim_end_matches('-');
        format!("{}{suffix}", if stem.is_empty() { "unit" } else { stem })
    };
    units.sort_by_key(|unit| label(unit, "") != Name::new(unit).stem);
    let mut names = BTreeMap::new();
    for unit in units {
        let suffixes = std::iter::once(String::new()).chain((2..).map(|n| format!("-{n}")));
        let mut labels = suffixes.map(|suffix| label(unit, &suffix));
        let name = labels.find(|label| names.values().all(|taken| taken != label));
        names.insert(unit.to_owned(), name.unwrap_or_default());
    }
    names
}

fn graph(pod: &NativePod, units: &BTreeMap<String, Unit>) -> Graph {
    let aliases = pod.units.iter().flat_map(|(name, file)| {
        let aliases = file.aliases.iter();
        aliases.map(|alias| (alias.clone(), name.clone()))
    });
    let mut graph = Graph::new(units.values(), aliases.collect());
    for (name, file) in pod.units.iter().filter(|it| units.contains_key(it.0)) {
        for (relation, others) in [
            (Relation::Wants, &file.wanted_by),
            (Relation::Requires, &file.required_by),
            (Relation::Upholds, &file.upheld_by),
        ] {
            for other in others {
                graph.add(other, relation, name);
            }
        }
    }
    graph.booted(units)
}
