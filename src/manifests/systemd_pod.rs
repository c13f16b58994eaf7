//! The pod that boots the node's image, as the main pod or as a role.

use k8s_openapi::api::core::v1::{
    AppArmorProfile, Capabilities, Container, ExecAction, Lifecycle, LifecycleHandler, PodSpec,
    SecurityContext, Volume, VolumeMount,
};
use pod_spec::Mounts;
use pod_spec::names::POD_VARIABLE;

use super::agent;
use super::container::{default_seccomp, env, pod_init, probe};
use crate::analysis::pods::Pod;

/// Longer than the 90 s that systemd gives a unit to stop.
const GRACE_SECONDS: i64 = 120;

/// All capabilities of the container, so that it has the same under each runtime.
const CAPABILITIES: [&str; 17] = [
    // containerd's defaults, which hold `NET_RAW` for iptables.
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "NET_RAW",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
    // Without it, NixOS skips its firewall in silence.
    "NET_ADMIN",
    // systemd mounts file systems.
    "SYS_ADMIN",
    // Without it, no unit starts that has both `PrivateUsers=` and `ProtectProc=`.
    "SYS_PTRACE",
];

pub fn spec(pod: &Pod) -> PodSpec {
    let has_openbao = pod.node.k8s.openbao.address.is_some();
    let (volumes, mounts) = has_openbao.then(|| identity(pod)).into_iter().unzip();
    let container = Container {
        name: Mounts::NODE.into(),
        image: Some(pod.image()),
        env: Some(vec![env(POD_VARIABLE, pod.name)]),
        security_context: Some(security_context()),
        volume_mounts: Some(mounts),
        readiness_probe: Some(probe(&["node", "ready"], 5, 2)),
        // A restart of the main pod would take all its units down for the sake of one.
        liveness_probe: (!pod.is_main()).then(|| probe(&["node", "alive"], 10, 3)),
        lifecycle: Some(Lifecycle {
            pre_stop: Some(LifecycleHandler {
                exec: Some(ExecAction {
                    command: pod_init(&["node", "pre-stop"]),
                }),
                ..Default::default()
            }),
            ..Default::default()
        }),
        termination_message_policy: Some("FallbackToLogsOnError".into()),
        ..Default::default()
    };
    PodSpec {
        containers: vec![container],
        volumes: Some(volumes),
        termination_grace_period_seconds: Some(GRACE_SECONDS),
        ..Default::default()
    }
}

fn security_context() -> SecurityContext {
    SecurityContext {
        privileged: Some(false),
        capabilities: Some(Capabilities {
            add: Some(CAPABILITIES.map(String::from).into()),
            drop: Some(vec!["ALL".into()]),
        }),
        seccomp_profile: Some(default_seccomp()),
        // The runtime's profile forbids mounts, even with `SYS_ADMIN`.
        app_armor_profile: Some(AppArmorProfile {
            type_: "Unconfined".into(),
            localhost_profile: None,
        }),
        ..Default::default()
    }
}

/// The token with which root in the pod, and no other user, logs in to OpenBao.
fn identity(pod: &Pod) -> (Volume, VolumeMount) {
    let (mut volume, mount) = agent::identity(pod);
    volume.projected.get_or_insert_default().default_mode = Some(0o400);
    (volume, mount)
}
