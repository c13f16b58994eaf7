//! The controls of Kubernetes's Pod Security Standards.

use std::collections::BTreeSet;

use pod_spec::native::Level;
use serde_json::Value;

const BASELINE_CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];
const SAFE_SYSCTLS: [&str; 12] = [
    "kernel.shm_rmid_forced",
    "net.ipv4.ip_local_port_range",
    "net.ipv4.ip_local_reserved_ports",
    "net.ipv4.ip_unprivileged_port_start",
    "net.ipv4.ping_group_range",
    "net.ipv4.tcp_fin_timeout",
    "net.ipv4.tcp_keepalive_intvl",
    "net.ipv4.tcp_keepalive_probes",
    "net.ipv4.tcp_keepalive_time",
    "net.ipv4.tcp_rmem",
    "net.ipv4.tcp_syncookies",
    "net.ipv4.tcp_wmem",
];
const SELINUX_TYPES: [&str; 5] = [
    "",
    "container_t",
    "container_init_t",
    "container_kvm_t",
    "container_engine_t",
];
/// The fields that a volume may have under "restricted".
const RESTRICTED_VOLUMES: [&str; 10] = [
    "name",
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];
const APPARMOR_ANNOTATION: &str = "container.apparmor.security.beta.kubernetes.io/";

/// What in a pod's template breaks a level. With no level, only a privileged container does, since
/// systemd in it would rewrite the sysctls of the host.
pub fn violations(template: &Value, level: Option<Level>) -> BTreeSet<String> {
    let spec = &template["spec"];
    let mut found = BTreeSet::new();
    let mut report = |place: &str, controls: Vec<(&str, bool)>| {
        let broken = controls.into_iter().filter(|(_, is_broken)| *is_broken);
        found.extend(broken.map(|(field, _)| format!("`{field}` of {place}")));
    };
    if let Some(level) = level {
        report("the pod", of_pod(template, level));
        report("the pod", of_context(&spec["securityContext"], level));
    }
    for container in containers(spec) {
        let place = format!("the container {}", container["name"]);
        let own = &container["securityContext"];
        report(&place, vec![("privileged", own["privileged"] == true)]);
        if let Some(level) = level {
            report(&place, of_context(own, level));
            report(
                &place,
                of_container(container, &spec["securityContext"], level),
            );
        }
    }
    found
}

pub fn containers(spec: &Value) -> impl Iterator<Item = &Value> {
    entries(&spec["initContainers"]).chain(entries(&spec["containers"]))
}

fn of_pod(template: &Value, level: Level) -> Vec<(&'static str, bool)> {
    let spec = &template["spec"];
    let fields = entries(&spec["volumes"])
        .filter_map(Value::as_object)
        .flatten();
    let mut sources = fields
        .filter(|(_, value)| !value.is_null())
        .map(|(key, _)| key.as_str());
    let is_refused = |source| match level {
        Level::Baseline => source == "hostPath",
        Level::Restricted => !RESTRICTED_VOLUMES.contains(&source),
    };
    let mut sysctls = entries(&spec["securityContext"]["sysctls"]);
    let mut annotations = template["metadata"]["annotations"]
        .as_object()
        .into_iter()
        .flatten();
    vec![
        ("hostNetwork", spec["hostNetwork"] == true),
        ("hostPID", spec["hostPID"] == true),
        ("hostIPC", spec["hostIPC"] == true),
        ("volumes", sources.any(is_refused)),
        (
            "sysctls",
            sysctls.any(|it| !is_among(&it["name"], &SAFE_SYSCTLS)),
        ),
        (
            "annotations",
            annotations
                .any(|(key, value)| key.starts_with(APPARMOR_ANNOTATION) && value == "unconfined"),
        ),
    ]
}

/// The controls on the fields that a pod and a container both have.
fn of_context(context: &Value, level: Level) -> Vec<(&'static str, bool)> {
    let is_restricted = level == Level::Restricted;
    let selinux = &context["seLinuxOptions"];
    let is_set = |field: &str| !is_among(&selinux[field], &[""]);
    vec![
        (
            "appArmorProfile",
            context["appArmorProfile"]["type"] == "Unconfined",
        ),
        (
            "seccompProfile",
            context["seccompProfile"]["type"] == "Unconfined",
        ),
        (
            "seLinuxOptions",
            is_set("user") || is_set("role") || !is_among(&selinux["type"], &SELINUX_TYPES),
        ),
        (
            "windowsOptions",
            context["windowsOptions"]["hostProcess"] == true,
        ),
        ("runAsUser", is_restricted && context["runAsUser"] == 0),
        (
            "runAsNonRoot",
            is_restricted && context["runAsNonRoot"] == false,
        ),
    ]
}

fn of_container(container: &Value, of_pod: &Value, level: Level) -> Vec<(&'static str, bool)> {
    let own = &container["securityContext"];
    let is_restricted = level == Level::Restricted;
    let is_unset = |field: &str| own[field].is_null() && of_pod[field].is_null();
    let allowed: &[&str] = if is_restricted {
        &["NET_BIND_SERVICE"]
    } else {
        &BASELINE_CAPABILITIES
    };
    let drops_all = entries(&own["capabilities"]["drop"]).any(|it| it == "ALL");
    let mut handlers = ["livenessProbe", "readinessProbe", "startupProbe"]
        .map(|probe| &container[probe])
        .into_iter()
        .chain(["postStart", "preStop"].map(|hook| &container["lifecycle"][hook]));
    let has_host = |it: &Value| {
        ["httpGet", "tcpSocket"]
            .iter()
            .any(|kind| !is_among(&it[kind]["host"], &[""]))
    };
    vec![
        (
            "capabilities.add",
            entries(&own["capabilities"]["add"]).any(|it| !is_among(it, allowed)),
        ),
        (
            "hostPort",
            entries(&container["ports"]).any(|it| it["hostPort"].as_u64() > Some(0)),
        ),
        ("host", handlers.any(has_host)),
        ("procMount", !is_among(&own["procMount"], &["Default"])),
        (
            "allowPrivilegeEscalation",
            is_restricted && own["allowPrivilegeEscalation"] != false,
        ),
        ("capabilities.drop", is_restricted && !drops_all),
        ("runAsNonRoot", is_restricted && is_unset("runAsNonRoot")),
        (
            "seccompProfile",
            is_restricted && is_unset("seccompProfile"),
        ),
    ]
}

fn entries(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// A field that is not set has an allowed value.
fn is_among(value: &Value, allowed: &[&str]) -> bool {
    value.as_str().is_none_or(|text| allowed.contains(&text))
}
