//! Each secret is one file, made from a field or from a template.

use super::Check;
use crate::finding::{Code, Finding, Site};
use crate::node::{SecretRequest, pod_roles};

pub(super) fn check(check: &mut Check) {
    for (role, request) in &check.node.roles {
        let secrets = pod_roles(&["roles", role, "secrets"]);
        check.require(Code::InvalidSecret, role, &secrets);
        if !request.secrets.is_empty() && request.service.is_none() {
            let message = format!("the role `{role}` has secrets and no service");
            let finding = Finding::error(Code::SecretsWithoutService, role, message)
                .label(
                    Site::option(&secrets),
                    "only the pods of a service have a sidecar",
                )
                .help(format!(
                    "set `roles.{role}.service`, or let its units fetch their own secrets"
                ));
            check.report_if_known(&[&pod_roles(&["roles", role, "service"])], finding);
        }
        for (name, secret) in &request.secrets {
            let option = pod_roles(&["roles", role, "secrets", name]);
            for (fault, help) in faults(name, secret) {
                let message = format!("the secret `{name}` of the role `{role}` {fault}");
                let finding = Finding::error(Code::InvalidSecret, name, message)
                    .label(Site::option(&option), "")
                    .help(help);
                check.report_if_known(&[&option], finding);
            }
        }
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
