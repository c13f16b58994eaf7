//! The requests and limits of a pod, or of one container.

use super::Values;
use super::formats::{AMOUNT, Format, is_qualified_name};
use crate::node::Amounts;
use crate::node::quantity;

const RESOURCE: Format = Format {
    name: "a resource of a container",
    help: "use `cpu`, `memory`, `ephemeral-storage`, `hugepages-SIZE`, or a name with a domain such as `nvidia.com/gpu`",
    accepts: |name| {
        let is_known = ["cpu", "memory", "ephemeral-storage"].contains(&name)
            || page_size(name).is_some()
            || name.contains('/') && !name.starts_with("requests.");
        is_known && is_qualified_name(name)
    },
};

fn page_size(resource: &str) -> Option<f64> {
    let size = quantity::parse(resource.strip_prefix("hugepages-")?)?;
    (size >= 1.0 && size.fract() == 0.0).then_some(size)
}

/// The unit of a resource that a pod gets whole and for itself: a device, or a huge page.
fn unit_of(resource: &str) -> Option<f64> {
    let is_device = resource.contains('/') && !resource.contains("kubernetes.io/");
    page_size(resource).or(is_device.then_some(1.0))
}

pub(super) fn check(values: &mut Values, group: &[&str], amounts: &Amounts) {
    let Amounts { requests, limits } = amounts;
    let owner = group[group.len() - 1];
    let mut names = requests.keys().chain(limits.keys());
    let has_compute = names.any(|name| name == "cpu" || name == "memory");
    for (kind, amounts) in [("requests", requests), ("limits", limits)] {
        for (name, text) in amounts {
            let option = [group, &[kind, name]].concat();
            if !(values.key(&option, &RESOURCE) && values.text(&option, text, &AMOUNT)) {
                continue;
            }
            let amount = quantity::parse(text).unwrap_or_default();
            let limit = limits.get(name).map(|limit| quantity::parse(limit));
            let unit = unit_of(name);
            let (fault, help) = if unit.is_some_and(|unit| amount % unit != 0.0) {
                ("is not a whole number of devices or pages", "round it up")
            } else if unit.is_some() && limit.is_none_or(|it| it.is_some_and(|it| it != amount)) {
                (
                    "has no equal limit, and pods cannot share this resource",
                    "set the limit to the same amount",
                )
            } else if limit.flatten().is_some_and(|limit| limit < amount) {
                (
                    "is above the limit",
                    "lower the request, or raise the limit",
                )
            } else if page_size(name).is_some() && !has_compute {
                (
                    "stands alone",
                    "huge pages need `cpu` or `memory` beside them",
                )
            } else {
                continue;
            };
            let message = format!("`{text}` of `{name}` for `{owner}` {fault}");
            values.refuse_given(group, &option, text, message, help);
        }
    }
}
