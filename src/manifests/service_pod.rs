//! The pod of a role that runs the image of a modular service.
//!
//! Its containers share no process namespace: through `/proc`, the service could read the tokens
//! of the sidecars.

use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::{
    Container, EmptyDirVolumeSource, Lifecycle, LifecycleHandler, PodSecurityContext, PodSpec,
    SleepAction, Sysctl, Volume, VolumeMount,
};
use k8s_openapi::api::rbac::v1::PolicyRule;

use super::object::{Object, memory_volume, metadata, mount};
use super::sidecar::{self, USER, container, probe, projected, read_only, token};
use crate::plan::{Plan, Role, Service};

/// The time that the cluster gets to learn that a pod joined or left its Service.
const DRAIN_SECONDS: i64 = 5;
/// The time from SIGTERM to SIGKILL.
const STOP_SECONDS: i64 = 30;

pub fn spec(plan: &Plan, name: &str, role: &Role, service: &Service) -> PodSpec {
    let scratch = Volume {
        name: "state".into(),
        empty_dir: Some(EmptyDirVolumeSource::default()),
        ..Default::default()
    };
    let mut volumes = vec![scratch, memory_volume("supervisor")];
    let mut shared = vec![mount("state", "/var/lib")];
    let mut spec = PodSpec {
        security_context: Some(security_context(role)),
        termination_grace_period_seconds: Some(DRAIN_SECONDS + STOP_SECONDS),
        ..Default::default()
    };

    if !service.secrets.is_empty() {
        let audience = plan.k8s.openbao.audience.clone();
        volumes.push(projected("identity", vec![token(Some(audience))]));
        volumes.extend(["openbao", "secrets"].map(memory_volume));
        shared.push(read_only("secrets", "/run/secrets"));
        let mut openbao = container("openbao", role, &["secrets"]);
        openbao.volume_mounts = Some(vec![
            read_only("identity", "/run/pod-identity"),
            mount("openbao", "/run/openbao"),
            mount("secrets", "/run/secrets"),
        ]);
        sidecar::add(&mut spec, openbao);
    }
    spec.volumes = Some(volumes);
    if let Some(lease) = lease_name(plan, name, service) {
        let settle = format!("--settle-seconds={}", drain_seconds(role));
        let arguments = ["restarts", &format!("--lease={lease}"), &settle];
        let mut restarts = container("restarts", role, &arguments);
        restarts.volume_mounts = Some(vec![supervisor_mount()]);
        sidecar::add_with_api(plan, &mut spec, restarts);
    }

    spec.containers.push(supervisor(role, shared.clone()));
    if service.companion {
        let mut companion = container("companion", role, &["companion"]);
        companion.volume_mounts = Some(shared);
        spec.containers.push(companion);
    }
    spec
}

fn supervisor(role: &Role, mut mounts: Vec<VolumeMount>) -> Container {
    let seconds = drain_seconds(role);
    let drain = format!("--drain-seconds={seconds}");
    let stop = format!("--stop-seconds={STOP_SECONDS}");
    let mut ready = vec!["ready".to_owned()];
    ready.extend(
        (role.ports.values())
            .map(|port| format!("--{}={}", port.protocol.as_str().to_lowercase(), port.port)),
    );
    mounts.push(supervisor_mount());
    Container {
        volume_mounts: Some(mounts),
        // The supervisor counts on one failure to take the pod out of its Service.
        readiness_probe: Some(probe(&ready, 3, 1)),
        lifecycle: (seconds > 0).then(|| Lifecycle {
            pre_stop: Some(LifecycleHandler {
                sleep: Some(SleepAction { seconds }),
                ..Default::default()
            }),
            ..Default::default()
        }),
        ..container("service", role, &["supervise", &drain, &stop])
    }
}

fn supervisor_mount() -> VolumeMount {
    mount("supervisor", "/run/supervisor")
}

fn drain_seconds(role: &Role) -> i64 {
    if role.ports.is_empty() {
        0
    } else {
        DRAIN_SECONDS
    }
}

fn security_context(role: &Role) -> PodSecurityContext {
    let ports = role.ports.values().map(|port| port.port);
    let mut ports = ports.chain(role.metrics.iter().map(|metrics| metrics.port));
    let low_ports = Sysctl {
        name: "net.ipv4.ip_unprivileged_port_start".into(),
        value: "0".into(),
    };
    PodSecurityContext {
        fs_group: Some(USER),
        sysctls: ports.any(|port| port < 1024).then(|| vec![low_ports]),
        ..Default::default()
    }
}

/// The Lease by which the replicas take turns, if a secret can restart them.
fn lease_name(plan: &Plan, name: &str, service: &Service) -> Option<String> {
    let restarts = service.secrets.values().any(|secret| secret.restart);
    restarts.then(|| format!("{}-restart", plan.object_name(name)))
}

pub fn objects(plan: &Plan, name: &str, service: &Service) -> Vec<Object> {
    let Some(lease) = lease_name(plan, name, service) else {
        return Vec::new();
    };
    let hold_lease = PolicyRule {
        api_groups: Some(vec!["coordination.k8s.io".into()]),
        resources: Some(vec!["leases".into()]),
        resource_names: Some(vec![lease.clone()]),
        verbs: vec!["get".into(), "update".into()],
        non_resource_urls: None,
    };
    let mut objects = sidecar::grant(plan, name, "restarts", hold_lease);
    objects.push(Object::new(&Lease {
        metadata: metadata(plan, name, lease),
        spec: None,
    }));
    objects
}
