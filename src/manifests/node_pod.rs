//! The pod that boots the node's image, as the main pod or as a role.

use k8s_openapi::api::core::v1::{
    AppArmorProfile, Capabilities, Container, ExecAction, Lifecycle, LifecycleHandler,
    PersistentVolumeClaimVolumeSource, PodSpec, SeccompProfile, SecurityContext, Volume,
    VolumeMount,
};

use super::object::{env, memory_volume, mount};
use super::sidecar::{pod_init, probe, projected, read_only, token};
use crate::node::MAIN;
use crate::plan::Plan;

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

pub fn spec(plan: &Plan, pod: &str) -> PodSpec {
    let is_main = pod == MAIN;
    let (volumes, mounts) = [
        Some((memory_volume("run"), mount("run", "/run"))),
        // The runtime's own has 64 MiB, too little for a database.
        Some((memory_volume("shm"), mount("shm", "/dev/shm"))),
        is_main.then(|| state(plan)),
        plan.k8s.openbao.address.is_some().then(|| identity(plan)),
    ]
    .into_iter()
    .flatten()
    .unzip();
    let container = Container {
        name: "node".into(),
        image: Some(plan.image.clone()),
        env: Some(vec![env("POD_ROLE", pod)]),
        security_context: Some(security_context()),
        volume_mounts: Some(mounts),
        readiness_probe: Some(probe(&["node", "ready"], 5, 2)),
        // A restart of the main pod would take all its units down for the sake of one.
        liveness_probe: (!is_main).then(|| probe(&["node", "alive"], 10, 3)),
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
        hostname: is_main.then(|| plan.node.clone()),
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
        seccomp_profile: Some(SeccompProfile {
            type_: "RuntimeDefault".into(),
            localhost_profile: None,
        }),
        // The runtime's profile forbids mounts, even with `SYS_ADMIN`.
        app_armor_profile: Some(AppArmorProfile {
            type_: "Unconfined".into(),
            localhost_profile: None,
        }),
        ..Default::default()
    }
}

fn state(plan: &Plan) -> (Volume, VolumeMount) {
    let volume = Volume {
        name: "state".into(),
        persistent_volume_claim: Some(PersistentVolumeClaimVolumeSource {
            claim_name: plan.node.clone(),
            read_only: None,
        }),
        ..Default::default()
    };
    (volume, mount("state", "/var/lib"))
}

/// The token with which root in the pod, and no other user, logs in to OpenBao.
fn identity(plan: &Plan) -> (Volume, VolumeMount) {
    let audience = plan.k8s.openbao.audience.clone();
    let mut volume = projected("identity", vec![token(Some(audience))]);
    volume.projected.get_or_insert_default().default_mode = Some(0o400);
    (volume, read_only("identity", "/run/pod-identity"))
}
