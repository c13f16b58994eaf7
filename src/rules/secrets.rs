//! Each secret is one file, made from a field or from a template.

use super::Check;
use crate::finding::{Code, Finding, Site};
use crate::node::{RoleRequest, Runtime, SecretRequest, pod_roles};

pub(super) fn check(check: &mut Check) {
    for (role, request) in &check.node.roles {
        if !request.secrets.is_empty() {
            has_sidecar(check, role, request);
            has_server(check, role);
        }
        for (name, secret) in &request.secrets {
            let option = pod_roles(&["roles", role, "secrets", name]);
            for (fault, help) in faults(name, secret) {
                let message = format!("the secret `{name}` of the role `{role}` {fault}");
                let finding = Finding::error(Code::InvalidSecret, name, message)
                    .label(Site::option(&option), "")
                    .help(help);
                check.report_given(&[&option], finding);
            }
        }
    }
}

fn has_sidecar(check: &mut Check, role: &str, request: &RoleRequest) {
    if request.service.is_some() || check.node.k8s.runtime_of(role) == Runtime::Native {
        return;
    }
    let message = format!("the role `{role}` has secrets, and its pods boot systemd");
    let help = format!(
        "give the role a `service`, or use `fediversity.k8s.secretFiles`, or run its units as containers:\n\n\
         fediversity.k8s.pods.{role}.runtime = \"native\";"
    );
    let finding = Finding::error(Code::SecretsWithoutService, role, message)
        .label(
            Site::option(&pod_roles(&["roles", role, "secrets"])),
            "only a native pod or that of a service has the sidecar that fetches these",
        )
        .help(help);
    check.report_given(&[&pod_roles(&["roles", role, "service"])], finding);
}

fn has_server(check: &mut Check, role: &str) {
    if check.node.k8s.openbao.address.is_none() {
        let message = format!("the role `{role}` has secrets, and the node names no server");
        let finding = Finding::error(Code::InvalidSecret, role, message)
            .label(Site::option(&pod_roles(&["roles", role, "secrets"])), "")
            .help("set `fediversity.k8s.openbao.address`");
        check.report_given(&[&["fediversity", "k8s", "openbao", "address"]], finding);
    }
}

/// What is wrong with a secret, and what to do about it.
fn faults(
    name: &str,
    secret: &SecretRequest,
) -> impl Iterator<Item = (&'static str, &'static str)> {
    let has_template = secret.template.is_some();
    let has_parameters = !secret.parameters.is_empty();
    let reads_field =
        secret.field.is_some() || secret.encoding.is_some() || secret.variable.is_some();
    [
        (
            !is_file_name(name),
            "is not named like a file",
            "use 1 to 255 bytes with no `/` and no control character",
        ),
        (
            secret.path.is_empty(),
            "has an empty path",
            "give its path in the API of OpenBao",
        ),
        (
            secret.path.trim_end_matches('/').ends_with('*')
                || secret.path.split('/').any(|part| part == "+"),
            "has a path that would be a pattern in its policy",
            "a path cannot end in `*`, or have `+` as a part",
        ),
        (
            secret
                .parameters
                .keys()
                .any(|key| key.is_empty() || key.contains('=')),
            "has a parameter with an empty name, or one with `=`",
            "rename the parameter",
        ),
        (
            has_template && reads_field,
            "has a template and also a field, an encoding or a variable",
            "keep the template alone, or remove it",
        ),
        (
            !has_template && has_parameters,
            "has parameters and no template",
            "add a template for the response, or remove the parameters",
        ),
        (
            !has_template && !has_parameters && secret.field.as_deref().is_none_or(str::is_empty),
            "has no field and no template",
            "set one of them",
        ),
        (
            secret
                .variable
                .as_deref()
                .is_some_and(|name| !is_variable(name)),
            "has a variable that an environment file cannot hold",
            "use letters, digits and `_`",
        ),
    ]
    .into_iter()
    .filter_map(|(broken, fault, help)| broken.then_some((fault, help)))
}

fn is_file_name(name: &str) -> bool {
    !matches!(name, "" | "." | "..")
        && name.len() <= 255
        && !name.bytes().any(|b| b == b'/' || b.is_ascii_control())
}

fn is_variable(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_')
}
