//! How much of a unit's sandbox holds in its container, and by which means.

mod volumes;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use systemd_unit::tmpfiles::Action;
use systemd_unit::{PathAccess, Relation, Sandbox};

pub use volumes::VolumeAccess;

use super::{Container, Layout, Level, NativePod, PathRules};
use crate::names::POD_INIT;

/// What `pod-init` confines one command with.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Confinement {
    pub sandbox: Sandbox,
    /// Whether it may open no socket of the network.
    pub is_offline: bool,
    /// The innermost of these paths decides. An empty map restricts nothing.
    pub access: BTreeMap<PathBuf, PathAccess>,
    pub execution: BTreeMap<PathBuf, bool>,
    /// See [`PathRules::common`]. Without those that hold only this user's own paths.
    pub common: BTreeSet<PathBuf>,
    /// The directories whose files are replaced when a secret changes.
    pub of_secrets: BTreeSet<PathBuf>,
    /// The named pipes that tmpfiles makes.
    pub pipes: Vec<PathBuf>,
    pub is_restricted: bool,
    /// Linux confines an unprivileged process only if it can no longer gain privileges.
    pub needs_setuid: bool,
}

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Enforcement {
    Enforced,
    /// Every container of a native pod is confined so.
    ByContainer,
    /// The purpose is met in part, or by other means.
    Approximated,
    Left,
}

/// Each needs seccomp or Landlock.
const FILTERED: &str = "ExecPaths InaccessibleDirectories InaccessiblePaths LockPersonality \
    MemoryDenyWriteExecute NoExecPaths ProtectHome ProtectSystem ReadOnlyDirectories ReadOnlyPaths \
    ReadWriteDirectories ReadWritePaths RestrictAddressFamilies RestrictRealtime RestrictSUIDSGID \
    SystemCallArchitectures SystemCallErrorNumber SystemCallFilter";
const OF_CONTAINERS: &str = "DeviceAllow DevicePolicy KeyringMode MountAPIVFS MountFlags \
    PrivateBPF PrivateDevices PrivateMounts PrivatePIDs ProtectClock ProtectControlGroups \
    ProtectHostname ProtectKernelLogs ProtectKernelModules ProtectKernelTunables ProtectProc";
const APPROXIMATED: &str = "BindPaths BindReadOnlyPaths RemoveIPC RootDirectory";

impl Layout {
    /// What becomes of a setting of the container's service that is part of its sandbox.
    pub fn enforcement(&self, container: &Container, key: &str) -> Enforcement {
        let sandbox = &self.service(container).sandbox;
        let is_in = |list: &str| list.split(' ').any(|it| it == key);
        let has_no_root = container.identity.uid != 0 && !self.needs_setuid(container);
        match key {
            "CapabilityBoundingSet" | "NoNewPrivileges" => Enforcement::Enforced,
            _ if is_in(OF_CONTAINERS) => Enforcement::ByContainer,
            "RestrictNamespaces" if self.needs_setuid(container) => Enforcement::ByContainer,
            // The process has no capability, as in a namespace of its own, but it sees all users.
            "PrivateUsers" if has_no_root => Enforcement::Approximated,
            _ if is_in(APPROXIMATED) => Enforcement::Approximated,
            _ if self.needs_setuid(container) => Enforcement::Left,
            "RestrictNamespaces" => Enforcement::Enforced,
            _ if is_in(FILTERED) => Enforcement::Enforced,
            "PrivateNetwork" | "IPAddressDeny" if self.is_offline(container, sandbox) => {
                Enforcement::Enforced
            }
            "SocketBindAllow" | "SocketBindDeny" => Enforcement::Approximated,
            _ => Enforcement::Left,
        }
    }

    /// Whether the service may call a setuid program of the pod.
    pub fn needs_setuid(&self, container: &Container) -> bool {
        container.allows_setuid && !self.service(container).sandbox.no_new_privileges
    }

    /// Units that share a private network talk to each other over it, and the pod has only one.
    fn is_offline(&self, container: &Container, sandbox: &Sandbox) -> bool {
        let (graph, unit) = (&self.graph, &container.unit);
        let mut joined = graph.relating(unit, Relation::JoinsNamespaceOf);
        joined.extend(graph.related(unit, Relation::JoinsNamespaceOf));
        let mut joined = joined.into_iter().filter_map(|it| self.container(it));
        let is_shared = joined.any(|it| self.service(it).sandbox.private_network);
        sandbox.denies_all_addresses() || sandbox.private_network && !is_shared
    }
}

impl Confinement {
    /// `is_sandboxed` is false for a command with the prefix `+`.
    pub fn of(pod: &NativePod, layout: &Layout, container: &Container, is_sandboxed: bool) -> Self {
        let (service, path_rules) = (layout.service(container), PathRules::of(pod, layout));
        let sandbox = match is_sandboxed {
            true => service.sandbox.clone(),
            false => service.sandbox.of_cgroup(),
        };
        let files = path_rules.secrets.iter().filter_map(|it| it.file.parent());
        let pipes = path_rules
            .list
            .iter()
            .filter(|it| it.action == Action::Pipe);
        let mut confinement = Self {
            is_offline: layout.is_offline(container, &sandbox),
            needs_setuid: container.allows_setuid && !sandbox.no_new_privileges,
            sandbox,
            access: [("/".into(), PathAccess::Write)].into(),
            execution: BTreeMap::new(),
            common: path_rules.common_for(container.identity.uid),
            of_secrets: files.map(PathBuf::from).collect(),
            pipes: pipes.map(|it| it.path.clone()).collect(),
            is_restricted: pod.level == Level::Restricted,
        };
        if is_sandboxed {
            confinement.access = service.path_access();
            confinement.execution = service.execution();
            // It stands in for systemd's tools, which a machine has in the store.
            confinement.execution.insert(POD_INIT.into(), true);
        }
        confinement
    }
}

/// The value of the innermost path that holds this one.
pub fn access_at(access: &BTreeMap<PathBuf, PathAccess>, path: &std::path::Path) -> PathAccess {
    let found = path.ancestors().find_map(|it| access.get(it));
    found.copied().unwrap_or(PathAccess::Write)
}
