//! The pod that boots the node's image, as the main pod or as a role.

use k8s_openapi::api::core::v1::{
    AppArmorProfile, Capabilities, Container, ExecAction, Lifecycle, LifecycleHandler,
    PersistentVolumeClaimVolumeSource, PodSpec, Probe, ProjectedVolumeSource, SecurityContext,
    ServiceAccountTokenProjection, Volume, VolumeMount, VolumeProjection,
};

use super::object::{env, memory_volume, mount};
use crate::node::MAIN;
use crate::plan::Plan;

/// Longer than the 90 s that systemd gives a unit to stop.
const GRACE_SECONDS: i64 = 120;

pub fn spec(plan: &Plan, pod: &str) -> PodSpec {
    let is_main = pod == MAIN;
    let (volumes, mounts) = [
        Some((memory_volume("run"), mount("run", "/run"))),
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
        readiness_probe: Some(probe("ready", 5, 2)),
        // A restart of the main pod would take all its units down for the sake of one.
        liveness_probe: (!is_main).then(|| probe("alive", 10, 3)),
        lifecycle: Some(Lifecycle {
            pre_stop: Some(LifecycleHandler {
                exec: Some(pod_init("pre-stop")),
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

/// systemd mounts file systems, which the runtime's AppArmor profile forbids even with
/// `SYS_ADMIN`. The node's firewall needs the other two capabilities.
fn security_context() -> SecurityContext {
    let capabilities = ["NET_ADMIN", "NET_RAW", "SYS_ADMIN"];
    SecurityContext {
        privileged: Some(false),
        capabilities: Some(Capabilities {
            add: Some(capabilities.map(String::from).into()),
            drop: None,
        }),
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

/// The token with which root in the pod logs in to OpenBao.
fn identity(plan: &Plan) -> (Volume, VolumeMount) {
    let token = VolumeProjection {
        service_account_token: Some(ServiceAccountTokenProjection {
            audience: Some(plan.k8s.openbao.audience.clone()),
            expiration_seconds: Some(3600),
            path: "token".into(),
        }),
        ..Default::default()
    };
    let volume = Volume {
        name: "identity".into(),
        projected: Some(ProjectedVolumeSource {
            default_mode: Some(0o400),
            sources: Some(vec![token]),
        }),
        ..Default::default()
    };
    let mount = VolumeMount {
        read_only: Some(true),
        ..mount("identity", "/run/pod-identity")
    };
    (volume, mount)
}

fn probe(command: &str, period_seconds: i32, failures: i32) -> Probe {
    Probe {
        exec: Some(pod_init(command)),
        period_seconds: Some(period_seconds),
        timeout_seconds: Some(10),
        failure_threshold: Some(failures),
        ..Default::default()
    }
}

fn pod_init(command: &str) -> ExecAction {
    ExecAction {
        command: Some(["/bin/pod-init", "node", command].map(String::from).into()),
    }
}
