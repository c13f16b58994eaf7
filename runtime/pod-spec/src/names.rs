//! The paths, ids and variables on which the modules, the manifests and `pod-init` must agree.
//!
//! `nix/model/names.nix` repeats those that Nix needs, and a test holds the two together.

/// The name of the main pod, where the name of a role can stand.
pub const MAIN: &str = "main";
/// The variable that holds the name of the pod: `main`, or a role.
pub const POD_VARIABLE: &str = "POD_ROLE";

pub const POD_INIT: &str = "/bin/pod-init";
/// The directory of an image that holds `<pod>.json` for each pod that runs the image.
pub const DOCUMENTS: &str = "/pod-roles";
/// Opens the text of a service whose command is in a unit file that a package ships, until the
/// builder of the image has read that file.
pub const UNREAD_COMMAND: &str = "[Service]\nExecStart=/bin/false\n";

/// A second copy of the `/etc` of a native pod's image, from which a volume in `/etc` is filled.
pub const ETC: &str = "/pod-etc";
/// The programs of systemd for which `pod-init` stands in.
pub const SYSTEMD_TOOLS: [&str; 7] = [
    "systemctl",
    "systemd-cat",
    "systemd-creds",
    "systemd-escape",
    "systemd-inhibit",
    "systemd-notify",
    "systemd-tmpfiles",
];
/// The programs of systemd that need the daemons of a machine. Under these names `pod-init` fails.
pub const MACHINE_TOOLS: [&str; 13] = [
    "busctl",
    "hostnamectl",
    "journalctl",
    "loginctl",
    "machinectl",
    "networkctl",
    "resolvectl",
    "systemd-ask-password",
    "systemd-mount",
    "systemd-nspawn",
    "systemd-run",
    "timedatectl",
    "udevadm",
];
/// A unit that stands for a container of another image binds that container's mounts below here.
pub const FOREIGN_MOUNTS: &str = "/pod-mounts";
/// Where a program sends a message for the log.
pub const SYSLOG: &str = "/dev/log";
/// Where a container that prepares a native pod finds whole scratch volumes.
pub const SCRATCH: &str = "/run/pod-scratch";

/// Where the main pod mounts its volume.
pub const STATE: &str = "/var/lib";
/// The directory of that volume that holds what the main pod writes outside `/var/lib`, each
/// directory under its whole path.
pub const OUTSIDE_STATE: &str = ".pod-roles.root";
/// A pod locks the file of this name on a volume, so that no second pod uses the volume with it.
pub const LOCK: &str = ".pod-roles.lock";
/// Holds the whole claim of each entry of `volumes`, by the entry's name.
pub const CLAIMS: &str = "/run/pod-claims";
/// Holds the keys of Kubernetes Secrets, from which the secret files are made.
pub const SECRET_KEYS: &str = "/run/pod-secrets";
/// Holds a directory for the credentials of each unit.
pub const CREDENTIALS: &str = "/run/credentials";
/// Holds a file for each timer with `Persistent=`. systemd keeps its own here, so they count under
/// either runtime.
pub const TIMER_STAMPS: &str = "/var/lib/systemd/timers";
/// The group of the volumes of a native pod that has no root. Each of its containers is a member.
pub const FS_GROUP: u32 = 65531;

/// The directory in which the processes of a pod tell each other their state.
pub const MARKS: &str = "/run/pod-roles";
/// The last snippet of the activation script writes this file if no snippet failed.
pub const ACTIVATED: &str = "/run/pod-roles/activated";

/// The user and group of our own sidecars.
pub const SIDECAR_ID: u32 = 65532;

/// The files that the agent makes of OpenBao's answers.
pub const SECRETS: &str = "/run/secrets";
/// Where the container that keeps the secret files of a native pod finds those of the agent.
pub const AGENT_SECRETS: &str = "/run/pod-openbao";
/// The name of the sidecar that runs a role's agent.
pub const AGENT: &str = "openbao";
/// The agent's private directory.
pub const AGENT_STATE: &str = "/run/openbao";
/// Holds the token with which a pod logs in to OpenBao.
pub const IDENTITY: &str = "/run/pod-identity";
/// Holds the token and the certificate with which a sidecar calls the Kubernetes API.
pub const KUBERNETES: &str = "/run/kubernetes";
/// The name of the token's file in both of these directories.
pub const TOKEN: &str = "token";
/// The variable that holds the pod's name in Kubernetes, for a sidecar that calls the API.
pub const POD_NAME_VARIABLE: &str = "POD_NAME";
/// The pod's own address, in the containers that move data and in those of a role with `peers`.
pub const POD_IP_VARIABLE: &str = "POD_IP";
/// Holds a replica's turn to restart.
pub const TURN: &str = "/run/supervisor";
/// Holds the reasons for which units must not start yet.
pub const HELD: &str = "/run/pod-held";
/// Holds the addresses of a role's replicas.
pub const PEERS: &str = "/run/peers";

/// What only the containers of bridges mount: their keys, and a directory for each login.
pub const BRIDGES: &str = "/pod-bridges";
/// Where such a container mounts each Secret of a server outside the node, by the Secret's name.
pub const BRIDGE_SECRETS: &str = "/pod-bridge-secrets";
/// The key of such a Secret that holds the certificates of the server's authority.
pub const AUTHORITY_KEY: &str = "ca.crt";

/// The port at which a pod tells the others whether its units are up. The ports of bridges follow
/// it. They all lie above those that Linux gives to outgoing connections.
pub const ORDER_PORT: u16 = 61000;
/// The port above those of the bridges at which the first sidecar of a native pod answers the probes.
pub const PROBE_PORT: u16 = 65000;
/// Holds, for each pod that others wait for, a file with the tag that the manifests give its image.
pub const VERSIONS: &str = "/run/pod-versions";
/// The variable that holds that tag in such a pod.
pub const VERSION_VARIABLE: &str = "POD_VERSION";
/// The variable that holds the namespace, in a pod that boots NixOS and has a bridge.
pub const NAMESPACE_VARIABLE: &str = "POD_NAMESPACE";
