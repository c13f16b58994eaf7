//! The containers of `virtualisation.oci-containers`, each beside the unit that stands for it.

use k8s_openapi::api::core::v1::{
    Capabilities, Container, EnvFromSource, EnvVar, EnvVarSource, HostAlias, PodSpec, Secret,
    SecretEnvSource, SecretKeySelector, SecurityContext, VolumeMount,
};
use k8s_openapi::api::rbac::v1::PolicyRule;
use pod_spec::names::{FOREIGN_MOUNTS, VERSION_VARIABLE};
use pod_spec::native::{Layout, Level};

use super::container::{default_seccomp, env};
use super::object::{Object, metadata, non_empty, object};
use super::sidecar;
use crate::analysis::pods::{Pod, PodKind};
use crate::node::ForeignContainer;

/// Each with the name of its unit's container.
fn containers<'a>(pod: &Pod<'a>) -> Vec<(String, &'a ForeignContainer)> {
    let PodKind::Native(native) = pod.kind else {
        return Vec::new();
    };
    let facts = pod.node.facts.iter();
    let found = facts.filter_map(|(unit, facts)| {
        let foreign = facts.container.as_ref()?;
        let layout = Layout::of(native);
        let own = layout.container_of(&format!("{unit}.service"))?;
        Some((own.name.clone(), foreign))
    });
    found.collect()
}

pub fn attach(pod: &Pod, spec: &mut PodSpec) {
    for (name, foreign) in containers(pod) {
        let Some(at) = spec.containers.iter().position(|it| it.name == name) else {
            continue;
        };
        let mut unit = spec.containers.remove(at);
        let mut container = container(pod, foreign);
        let own = unit.volume_mounts.get_or_insert_default();
        let is_foreign = |it: &mut _| path_of(it).is_some();
        let mut mounts: Vec<_> = own.extract_if(.., is_foreign).collect();
        for mount in &mut mounts {
            mount.mount_path = path_of(mount).unwrap_or_default();
        }
        // The runtime's own has 64 MiB, too little for a database.
        mounts.extend(own.iter().find(|it| it.mount_path == "/dev/shm").cloned());
        container.volume_mounts = Some(mounts);
        container.lifecycle.clone_from(&unit.lifecycle);
        if foreign.has_variable_files {
            sidecar::mount_token(spec, &mut unit, "kubernetes", None);
            unit.env
                .get_or_insert_default()
                .push(env(VERSION_VARIABLE, pod.tag));
            read_variables(&mut container, &secret_name(pod, foreign), pod.tag);
        }
        spec.containers.insert(at, unit);
        container.name = sidecar::free_name(spec, &container.name);
        spec.containers.push(container);
        spec.host_aliases.get_or_insert_default().push(HostAlias {
            ip: "127.0.0.1".into(),
            hostnames: non_empty(
                foreign
                    .aliases
                    .iter()
                    .filter(|it| **it != pod.node.name)
                    .cloned(),
            ),
        });
    }
}

fn path_of(mount: &VolumeMount) -> Option<String> {
    Some(mount.mount_path.strip_prefix(FOREIGN_MOUNTS)?.into())
}

fn container(pod: &Pod, foreign: &ForeignContainer) -> Container {
    let is_restricted = pod.node.k8s.pod_security == Level::Restricted;
    let dropped = match is_restricted {
        true => Some(vec!["ALL".into()]),
        false => non_empty(foreign.dropped.iter().cloned()),
    };
    let variables = foreign.variables.iter();
    Container {
        name: foreign
            .name
            .chars()
            .take(60)
            .collect::<String>()
            .trim_end_matches('-')
            .into(),
        image: Some(foreign.image.clone()),
        command: non_empty(foreign.command.iter().cloned()),
        args: non_empty(foreign.arguments.iter().cloned()),
        env: non_empty(variables.map(|(name, value)| env(name, value))),
        working_dir: foreign.working_directory.clone(),
        security_context: Some(SecurityContext {
            allow_privilege_escalation: Some(foreign.may_gain_privileges && !is_restricted),
            capabilities: dropped.map(|it| Capabilities {
                add: None,
                drop: Some(it),
            }),
            read_only_root_filesystem: foreign.is_read_only.then_some(true),
            run_as_non_root: is_restricted.then_some(true),
            run_as_user: foreign.uid.map(i64::from),
            run_as_group: foreign.gid.map(i64::from),
            seccomp_profile: Some(default_seccomp()),
            ..Default::default()
        }),
        termination_message_policy: Some("FallbackToLogsOnError".into()),
        ..Default::default()
    }
}

/// The kubelet starts the container only once the Secret has a key for this version of the pod, which
/// the unit writes with the variables. So the container never starts with none, or with old ones.
fn read_variables(container: &mut Container, secret: &str, tag: &str) {
    container.env_from = Some(vec![EnvFromSource {
        secret_ref: Some(SecretEnvSource {
            name: secret.into(),
            optional: None,
        }),
        ..Default::default()
    }]);
    let key = format!("{VERSION_VARIABLE}_{tag}");
    container.env.get_or_insert_default().push(EnvVar {
        name: key.clone(),
        value: None,
        value_from: Some(EnvVarSource {
            secret_key_ref: Some(SecretKeySelector {
                name: secret.into(),
                key,
                optional: None,
            }),
            ..Default::default()
        }),
    });
}

fn secret_name(pod: &Pod, foreign: &ForeignContainer) -> String {
    format!("{}.variables-{}", pod.node.name, foreign.name)
}

/// The empty Secrets for the variables, and the right to fill them.
pub fn objects(pod: &Pod) -> Vec<Object> {
    let with_files = containers(pod)
        .into_iter()
        .filter(|(_, it)| it.has_variable_files);
    let Some(names) = non_empty(with_files.map(|(_, it)| secret_name(pod, it))) else {
        return Vec::new();
    };
    let fill = PolicyRule {
        api_groups: Some(vec![String::new()]),
        resources: Some(vec!["secrets".into()]),
        resource_names: Some(names.clone()),
        verbs: vec!["get".into(), "update".into()],
        non_resource_urls: None,
    };
    let secrets = names.into_iter().map(|name| {
        object(&Secret {
            metadata: metadata(pod, name),
            ..Default::default()
        })
    });
    secrets
        .chain(sidecar::grant(pod, "variables", vec![fill]))
        .collect()
}
