//! The small parts of a pod: its containers, their variables and probes, and its volumes.

use k8s_openapi::api::core::v1::{
    Capabilities, Container, EmptyDirVolumeSource, EnvVar, EnvVarSource, ExecAction, HTTPGetAction,
    Lifecycle, LifecycleHandler, ObjectFieldSelector, Probe, ProjectedVolumeSource, SeccompProfile,
    SecurityContext, ServiceAccountTokenProjection, SleepAction, Sysctl, Volume, VolumeMount,
    VolumeProjection,
};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use pod_spec::names::{POD_INIT, PROBE_PORT, SIDECAR_ID, TOKEN};

use crate::analysis::pods::Pod;

pub fn pod_init(arguments: &[impl AsRef<str>]) -> Option<Vec<String>> {
    let words = std::iter::once(POD_INIT).chain(arguments.iter().map(AsRef::as_ref));
    Some(words.map(String::from).collect())
}

/// A container that runs `pod-init` from the pod's image, and that Pod Security calls "restricted".
pub fn restricted(name: &str, pod: &Pod, arguments: &[impl AsRef<str>]) -> Container {
    Container {
        name: name.into(),
        image: Some(pod.image()),
        command: pod_init(arguments),
        security_context: Some(SecurityContext {
            allow_privilege_escalation: Some(false),
            capabilities: Some(Capabilities {
                add: None,
                drop: Some(vec!["ALL".into()]),
            }),
            run_as_non_root: Some(true),
            run_as_user: Some(SIDECAR_ID.into()),
            run_as_group: Some(SIDECAR_ID.into()),
            seccomp_profile: Some(default_seccomp()),
            ..Default::default()
        }),
        termination_message_policy: Some("FallbackToLogsOnError".into()),
        ..Default::default()
    }
}

/// Gives a container of [`restricted`] these ids and a read-only root.
///
/// Root keeps the runtime's default capabilities, with which it changes owners and users. Such a
/// container meets "baseline".
pub fn as_user(mut container: Container, uid: u32, gid: u32) -> Container {
    let security = container.security_context.get_or_insert_default();
    security.run_as_user = Some(uid.into());
    security.run_as_group = Some(gid.into());
    security.read_only_root_filesystem = Some(true);
    if uid == 0 {
        security.run_as_non_root = None;
        security.capabilities = None;
    }
    container
}

/// Delays a container's SIGTERM, so that the pod leaves its Service first.
pub fn drain(seconds: i64) -> Option<Lifecycle> {
    (seconds > 0).then(|| Lifecycle {
        pre_stop: Some(LifecycleHandler {
            sleep: Some(SleepAction { seconds }),
            ..Default::default()
        }),
        ..Default::default()
    })
}

/// The container counts as started when this command of `pod-init` has ended.
pub fn after_start(arguments: &[&str]) -> Lifecycle {
    let command = pod_init(arguments);
    Lifecycle {
        post_start: Some(LifecycleHandler {
            exec: Some(ExecAction { command }),
            ..Default::default()
        }),
        ..Default::default()
    }
}

pub fn default_seccomp() -> SeccompProfile {
    SeccompProfile {
        type_: "RuntimeDefault".into(),
        localhost_profile: None,
    }
}

/// Lets any user of the pod bind a port below 1024. Every level of Pod Security allows it.
pub fn low_ports() -> Sysctl {
    Sysctl {
        name: "net.ipv4.ip_unprivileged_port_start".into(),
        value: "0".into(),
    }
}

/// Lets any user of the pod send a ping. Every level of Pod Security allows it.
pub fn ping() -> Sysctl {
    Sysctl {
        name: "net.ipv4.ping_group_range".into(),
        value: "0 2147483647".into(),
    }
}

/// Asks the first sidecar of a native pod, which answers for all containers.
pub fn ask_sidecar(path: &str, period_seconds: i32, failures: i32) -> Probe {
    http_probe(PROBE_PORT, path, period_seconds, failures)
}

pub fn http_probe(port: u16, path: &str, period_seconds: i32, failures: i32) -> Probe {
    Probe {
        http_get: Some(HTTPGetAction {
            path: Some(path.into()),
            port: IntOrString::Int(port.into()),
            ..Default::default()
        }),
        ..timing(period_seconds, failures)
    }
}

pub fn probe(arguments: &[impl AsRef<str>], period_seconds: i32, failures: i32) -> Probe {
    Probe {
        exec: Some(ExecAction {
            command: pod_init(arguments),
        }),
        ..timing(period_seconds, failures)
    }
}

fn timing(period_seconds: i32, failures: i32) -> Probe {
    Probe {
        period_seconds: Some(period_seconds),
        timeout_seconds: Some(10),
        failure_threshold: Some(failures),
        ..Default::default()
    }
}

pub fn env(name: &str, value: &str) -> EnvVar {
    EnvVar {
        name: name.into(),
        value: Some(value.into()),
        ..Default::default()
    }
}

pub fn pod_field(variable: &str, field: &str) -> EnvVar {
    EnvVar {
        name: variable.into(),
        value: None,
        value_from: Some(EnvVarSource {
            field_ref: Some(ObjectFieldSelector {
                field_path: field.into(),
                api_version: None,
            }),
            ..Default::default()
        }),
    }
}

/// In these fields the kubelet replaces `$(NAME)` by a variable, and `$$` by `$`.
pub fn escape_references(container: &mut Container) {
    let probes = [
        &mut container.startup_probe,
        &mut container.readiness_probe,
        &mut container.liveness_probe,
    ];
    let probes = probes
        .into_iter()
        .flatten()
        .filter_map(|probe| probe.exec.as_mut());
    let words = [&mut container.command, &mut container.args]
        .into_iter()
        .chain(probes.map(|exec| &mut exec.command));
    let values = container
        .env
        .iter_mut()
        .flatten()
        .filter_map(|env| env.value.as_mut());
    for text in words.flatten().flatten().chain(values) {
        *text = text.replace('$', "$$");
    }
}

pub fn mount(volume: &str, path: &str) -> VolumeMount {
    VolumeMount {
        name: volume.into(),
        mount_path: path.into(),
        ..Default::default()
    }
}

pub fn read_only(volume: &str, path: &str) -> VolumeMount {
    VolumeMount {
        read_only: Some(true),
        ..mount(volume, path)
    }
}

/// An empty directory on the disk of the pod's host.
pub fn disk_volume(name: &str) -> Volume {
    Volume {
        name: name.into(),
        empty_dir: Some(EmptyDirVolumeSource::default()),
        ..Default::default()
    }
}

pub fn memory_volume(name: &str) -> Volume {
    let mut volume = disk_volume(name);
    volume.empty_dir.get_or_insert_default().medium = Some("Memory".into());
    volume
}

pub fn projected(name: &str, sources: Vec<VolumeProjection>) -> Volume {
    Volume {
        name: name.into(),
        projected: Some(ProjectedVolumeSource {
            sources: Some(sources),
            default_mode: None,
        }),
        ..Default::default()
    }
}

/// A token of the pod's ServiceAccount. With no audience, it is for the API server.
pub fn token(audience: Option<String>) -> VolumeProjection {
    VolumeProjection {
        service_account_token: Some(ServiceAccountTokenProjection {
            audience,
            expiration_seconds: Some(3600),
            path: TOKEN.into(),
        }),
        ..Default::default()
    }
}
