//! Containers that run `pod-init` with no privilege, and their access to the Kubernetes API.

use k8s_openapi::api::core::v1::{
    Capabilities, ConfigMapProjection, Container, EnvVar, EnvVarSource, ExecAction, KeyToPath,
    ObjectFieldSelector, PodSpec, Probe, ProjectedVolumeSource, ResourceRequirements,
    SeccompProfile, SecurityContext, ServiceAccountTokenProjection, Volume, VolumeMount,
    VolumeProjection,
};
use k8s_openapi::api::rbac::v1::{self as rbac, PolicyRule, RoleBinding, RoleRef, Subject};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;

use super::object::{Object, metadata, mount};
use crate::plan::{Plan, Role};

/// The user and group of `modules/k8s/service-images.nix`.
pub const USER: i64 = 65532;

pub fn pod_init(arguments: &[impl AsRef<str>]) -> Option<Vec<String>> {
    let words = ["/bin/pod-init"].into_iter();
    let words = words.chain(arguments.iter().map(AsRef::as_ref));
    Some(words.map(String::from).collect())
}

/// A container of the role's image that Pod Security calls "restricted".
pub fn container(name: &str, role: &Role, arguments: &[impl AsRef<str>]) -> Container {
    let requests = [("cpu", "10m"), ("memory", "32Mi")];
    let requests = requests.map(|(name, amount)| (name.into(), Quantity(amount.into())));
    Container {
        name: name.into(),
        image: Some(role.image.clone()),
        command: pod_init(arguments),
        // An autoscaler that goes by utilisation needs a request of each container.
        resources: Some(ResourceRequirements {
            requests: Some(requests.into()),
            ..Default::default()
        }),
        security_context: Some(SecurityContext {
            allow_privilege_escalation: Some(false),
            capabilities: Some(Capabilities {
                add: None,
                drop: Some(vec!["ALL".into()]),
            }),
            run_as_non_root: Some(true),
            run_as_user: Some(USER),
            run_as_group: Some(USER),
            seccomp_profile: Some(SeccompProfile {
                type_: "RuntimeDefault".into(),
                localhost_profile: None,
            }),
            ..Default::default()
        }),
        termination_message_policy: Some("FallbackToLogsOnError".into()),
        ..Default::default()
    }
}

/// Adds a native sidecar: it starts before the containers, and stops after them.
pub fn add(spec: &mut PodSpec, mut sidecar: Container) {
    sidecar.restart_policy = Some("Always".into());
    let security = sidecar.security_context.get_or_insert_default();
    security.read_only_root_filesystem = Some(true);
    spec.init_containers.get_or_insert_default().push(sidecar);
}

/// Adds a sidecar that calls the Kubernetes API. No other container mounts its token.
pub fn add_with_api(plan: &Plan, spec: &mut PodSpec, mut sidecar: Container) {
    let authority = VolumeProjection {
        config_map: Some(ConfigMapProjection {
            name: "kube-root-ca.crt".into(),
            items: Some(vec![KeyToPath {
                key: "ca.crt".into(),
                path: "ca.crt".into(),
                mode: None,
            }]),
            optional: None,
        }),
        ..Default::default()
    };
    let volume = projected("kubernetes", vec![token(None), authority]);
    let volumes = spec.volumes.get_or_insert_default();
    if !volumes.contains(&volume) {
        volumes.push(volume);
    }
    let mounts = sidecar.volume_mounts.get_or_insert_default();
    mounts.push(read_only("kubernetes", "/run/kubernetes"));
    let command = sidecar.command.get_or_insert_default();
    command.push(format!("--namespace={}", plan.k8s.namespace));
    sidecar.env = Some(vec![pod_field("POD_NAME", "metadata.name")]);
    add(spec, sidecar);
}

/// Gives the role's ServiceAccount one right, by a Role and a RoleBinding named after its purpose.
pub fn grant(plan: &Plan, role: &str, purpose: &str, rule: PolicyRule) -> Vec<Object> {
    // No name of a node or a role has a dot, so this one meets no other.
    let name = format!("{}.{purpose}", plan.object_name(role));
    let metadata = metadata(plan, role, name.clone());
    let binding = RoleBinding {
        metadata: metadata.clone(),
        role_ref: RoleRef {
            api_group: "rbac.authorization.k8s.io".into(),
            kind: "Role".into(),
            name,
        },
        subjects: Some(vec![Subject {
            kind: "ServiceAccount".into(),
            name: plan.object_name(role),
            namespace: Some(plan.k8s.namespace.clone()),
            api_group: None,
        }]),
    };
    let rules = Some(vec![rule]);
    vec![
        Object::new(&rbac::Role { metadata, rules }),
        Object::new(&binding),
    ]
}

/// A token of the pod's ServiceAccount. With no audience, it is for the API server.
pub fn token(audience: Option<String>) -> VolumeProjection {
    VolumeProjection {
        service_account_token: Some(ServiceAccountTokenProjection {
            audience,
            expiration_seconds: Some(3600),
            path: "token".into(),
        }),
        ..Default::default()
    }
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

pub fn read_only(volume: &str, path: &str) -> VolumeMount {
    VolumeMount {
        read_only: Some(true),
        ..mount(volume, path)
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

pub fn probe(arguments: &[impl AsRef<str>], period_seconds: i32, failures: i32) -> Probe {
    Probe {
        exec: Some(ExecAction {
            command: pod_init(arguments),
        }),
        period_seconds: Some(period_seconds),
        timeout_seconds: Some(10),
        failure_threshold: Some(failures),
        ..Default::default()
    }
}
