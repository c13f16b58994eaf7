//! As whom a unit runs, and whether its container must start as root.

use std::path::Path;

use systemd_unit::{Address, Body, CredentialSource, Name, Service, Socket, Step, Unit};

use super::{Layout, Level, NativePod, Problem};

/// The user and groups of a unit's processes.
#[derive(Clone, Debug, PartialEq)]
pub struct Identity {
    pub user: String,
    pub uid: u32,
    pub gid: u32,
    /// The supplementary groups.
    pub groups: Vec<u32>,
}

impl Identity {
    pub fn root() -> Self {
        Self {
            user: "root".into(),
            uid: 0,
            gid: 0,
            groups: Vec::new(),
        }
    }

    pub(super) fn of(pod: &NativePod, unit: &str, service: &Service) -> Result<Self, Problem> {
        let unknown = |setting: &str, kind: &str, name: &str| {
            Problem::new(unit, setting, format!("the pod has no {kind} `{name}`"))
        };
        let gid =
            |setting, name: &str| pod.gid(name).ok_or_else(|| unknown(setting, "group", name));
        let dynamic = service.dynamic_user.then(|| Name::new(unit).prefix);
        let mut identity = Self::root();
        if let Some(name) = service.user.as_deref().or(dynamic) {
            identity.uid = pod.uid(name).ok_or_else(|| unknown("User", "user", name))?;
            // A number that is no user's must not be left with root's group.
            identity.gid = identity.uid;
            identity.user = name.into();
            let by_number = || pod.users.iter().find(|(_, user)| user.uid == identity.uid);
            if let Some((name, user)) = pod.users.get_key_value(name).or_else(by_number) {
                identity.user = name.clone();
                identity.gid = gid("User", &user.group)?;
                identity.groups = user
                    .extra_groups
                    .iter()
                    .filter_map(|it| pod.gid(it))
                    .collect();
            }
        }
        if let Some(group) = &service.group {
            // The group of a dynamic user has the user's number, whatever its name is.
            if !service.dynamic_user || pod.gid(group).is_some() {
                identity.gid = gid("Group", group)?;
            }
        }
        for group in &service.groups {
            identity.groups.push(gid("SupplementaryGroups", group)?);
        }
        if identity.gid != 0 {
            identity.groups.push(identity.gid);
        }
        identity.groups.sort_unstable();
        identity.groups.dedup();
        Ok(identity)
    }

    /// Whether a socket that this user makes admits the same clients as one that root makes.
    fn can_own(&self, pod: &NativePod, socket: &Socket) -> bool {
        let has_file = socket
            .listeners
            .iter()
            .any(|it| matches!(it.1, Address::Path(_)));
        let mode = socket.mode.unwrap_or(0o666);
        let uid = socket.user.as_deref().and_then(|it| pod.uid(it));
        let gid = socket.group.as_deref().and_then(|it| pod.gid(it));
        let has_user = uid.is_none_or(|uid| uid == 0 || uid == self.uid);
        let has_group = gid.is_none_or(|gid| gid == 0 || self.groups.contains(&gid));
        !has_file || mode & 0o006 == 0o006 || (has_user && has_group)
    }
}

impl NativePod {
    /// The number of a user that is given by name or by number.
    pub fn uid(&self, user: &str) -> Option<u32> {
        let known = self.users.get(user).map(|user| user.uid);
        known
            .or(user.parse().ok())
            .or((user == "root").then_some(0))
    }

    /// The number of a group that is given by name or by number.
    pub fn gid(&self, group: &str) -> Option<u32> {
        let known = self.groups.get(group).copied();
        known
            .or(group.parse().ok())
            .or((group == "root").then_some(0))
    }
}

/// The reason that lies in the unit itself, or in its sockets.
pub(super) fn own_need_of_root(
    pod: &NativePod,
    service: &Service,
    identity: &Identity,
    triggers: &[&Unit],
) -> Option<String> {
    if identity.uid == 0 {
        return Some(match service.user {
            Some(_) => "it runs as root".into(),
            None => "it has no User=, so it runs as root".into(),
        });
    }
    let is_privileged = |step: &Step| service.commands(*step).iter().any(|it| it.privileged);
    if let Some(step) = Step::ALL.into_iter().find(is_privileged) {
        return Some(format!(
            "its {}= runs as root, by the prefix + or !, or by PermissionsStartOnly=",
            step.key()
        ));
    }
    // A sysctl lets every user of the pod ping, which is what most ask for raw sockets for.
    let is_replaced = |it: &str| it == "NET_RAW" && pod.level == Level::Restricted;
    if let Some(capability) = service.capabilities.iter().find(|it| !is_replaced(it)) {
        return Some(format!(
            "only root can pass on CAP_{capability}, which its AmbientCapabilities= names"
        ));
    }
    triggers.iter().find_map(|unit| match &unit.body {
        Body::Socket(socket) if !identity.can_own(pod, socket) => Some(format!(
            "{} gives its socket to another user or group",
            unit.name
        )),
        _ => None,
    })
}

/// systemd reads credentials and environment files as root. A container needs root for that where
/// the file is another user's: it lies in that user's directory, or a unit of root may write it.
pub(super) fn foreign_file<'a>(layout: &'a Layout, unit: &str) -> Option<(&'a Path, &'a str)> {
    let container = layout.container(unit)?;
    let service = layout.service(container);
    let credentials = service
        .credentials
        .iter()
        .filter_map(|it| match &it.source {
            CredentialSource::File(path) => Some(path.as_path()),
            _ => None,
        });
    let files = service.environment_files.iter().map(|it| it.path.as_path());
    let holds = |service: &Service, file: &Path| {
        service
            .directories
            .iter()
            .any(|it| file.starts_with(it.path()))
    };
    let mut files = files
        .chain(credentials)
        .filter(|it| it.is_absolute() && !it.starts_with("/nix/store"));
    files.find_map(|file| {
        let mut others = layout.containers.iter();
        let owner = others.find(|other| {
            let is_earlier = layout.graph.earlier(unit).any(|it| it == other.unit);
            other.identity.uid != container.identity.uid
                && (holds(layout.service(other), file) && !holds(service, file)
                    || other.identity.uid == 0 && is_earlier)
        })?;
        Some((file, owner.unit.as_str()))
    })
}
