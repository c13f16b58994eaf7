//! The settings that only take rights away from a service, as `systemd.exec(5)` and
//! `systemd.resource-control(5)` have them. Like systemd, this skips a value that it cannot read.

mod bind_rules;
mod paths;
mod selection;
mod system_calls;

use serde::{Deserialize, Serialize};

pub use bind_rules::BindRules;
pub use paths::{PathAccess, PathSettings};
pub use selection::Selection;
pub use system_calls::{SystemCallFilter, Verdict, system_calls_of};

use super::{KEPT, Reading, Setting, Treatment};
use crate::value::boolean;

/// These are not read, since a container has no use for their values.
const OTHERS: &str = "AppArmorProfile BindLogSockets DeviceAllow DevicePolicy KeyringMode \
    MountAPIVFS MountFlags PrivateBPF PrivateDevices PrivateIPC PrivateMounts PrivatePIDs \
    PrivateUsers ProcSubset ProtectClock ProtectControlGroups ProtectHostname ProtectKernelLogs \
    ProtectKernelModules ProtectKernelTunables ProtectProc RemoveIPC RestrictFileSystems \
    RestrictNetworkInterfaces RootDirectoryStartOnly SELinuxContext SecureBits SmackProcessLabel \
    SystemCallLog";

/// Each field is the setting of a like name.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Sandbox {
    pub system_calls: SystemCallFilter,
    pub architectures: Vec<String>,
    pub address_families: Selection,
    pub namespaces: Selection,
    pub restrict_suid_sgid: bool,
    pub restrict_realtime: bool,
    pub deny_write_execute: bool,
    pub lock_personality: bool,
    pub no_new_privileges: bool,
    pub capabilities: Selection,
    pub private_network: bool,
    pub addresses_allowed: Vec<String>,
    pub addresses_denied: Vec<String>,
    pub binds: BindRules,
}

impl Sandbox {
    /// What is left for a command with the prefix `+`: the settings that hold for a whole cgroup.
    pub fn of_cgroup(&self) -> Self {
        Self {
            addresses_allowed: self.addresses_allowed.clone(),
            addresses_denied: self.addresses_denied.clone(),
            binds: self.binds.clone(),
            ..Self::default()
        }
    }

    /// Whether the bounding set has a capability such as `CHOWN`. As with the ambient ones, the right
    /// to write every file stands in for the right to read them.
    pub fn may_have(&self, capability: &str) -> bool {
        let has = |name| self.capabilities.allows(&format!("CAP_{name}"));
        has(capability) || capability == "DAC_OVERRIDE" && has("DAC_READ_SEARCH")
    }

    /// Whether `IPAddressDeny=` leaves no address.
    pub fn denies_all_addresses(&self) -> bool {
        let has = |it: &str| self.addresses_denied.iter().any(|denied| denied == it);
        self.addresses_allowed.is_empty() && (has("any") || has("0.0.0.0/0") && has("::/0"))
    }

    pub(super) fn read(&mut self, setting: Setting) -> Reading {
        let Setting { key, value, .. } = setting;
        let switch = |field: &mut bool| *field = boolean(value).unwrap_or(*field);
        let list = |field| setting.extend(field, || Ok(crate::syntax::words(value)));
        match key {
            "SystemCallFilter" => self.system_calls.assign(value),
            "SystemCallErrorNumber" => self.system_calls.error = value.into(),
            "SystemCallArchitectures" => list(&mut self.architectures)?,
            "RestrictAddressFamilies" => match value {
                "" => self.address_families = Selection::default(),
                "none" => self.address_families = Selection::nothing(),
                _ => (self.address_families).assign(&value.replace("AF_LOCAL", "AF_UNIX")),
            },
            "RestrictNamespaces" => match boolean(value) {
                Ok(true) => self.namespaces = Selection::nothing(),
                Err(_) if !value.is_empty() => self.namespaces.assign(value),
                _ => self.namespaces = Selection::default(),
            },
            "CapabilityBoundingSet" => match value {
                "" => self.capabilities = Selection::nothing(),
                "~" => self.capabilities = Selection::default(),
                _ => self.capabilities.assign(&value.to_ascii_uppercase()),
            },
            "RestrictSUIDSGID" => switch(&mut self.restrict_suid_sgid),
            "RestrictRealtime" => switch(&mut self.restrict_realtime),
            "MemoryDenyWriteExecute" => switch(&mut self.deny_write_execute),
            "LockPersonality" => switch(&mut self.lock_personality),
            "NoNewPrivileges" => switch(&mut self.no_new_privileges),
            "PrivateNetwork" => switch(&mut self.private_network),
            "IPAddressAllow" => list(&mut self.addresses_allowed)?,
            "IPAddressDeny" => list(&mut self.addresses_denied)?,
            "SocketBindAllow" | "SocketBindDeny" => self.binds.assign(key, value),
            _ if OTHERS.split(' ').any(|it| it == key) => {}
            _ => return Ok(None),
        }
        treatment(setting)
    }
}

/// A setting that is switched off asks for nothing.
fn treatment(Setting { key, value, .. }: Setting) -> Reading {
    let is_empty = value.is_empty() && key != "CapabilityBoundingSet";
    let is_default = matches!(
        (key, value),
        ("ProcSubset", "all") | ("ProtectProc", "default")
    );
    match is_empty || is_default || boolean(value) == Ok(false) {
        true => KEPT,
        false => Ok(Some(Treatment::Sandbox)),
    }
}
