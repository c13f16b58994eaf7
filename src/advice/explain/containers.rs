//! The containers of the native pods, and what became of the settings of their units.

use pod_spec::native::{Container, Enforcement, Layout};
use systemd_unit::{Concern, Treatment};

use crate::node::Node;

const WIDTH: usize = 100;
const INDENT: &str = "    ";

pub fn lines(node: &Node) -> Vec<String> {
    let mut lines = Vec::new();
    for (name, pod) in &node.pods {
        let Some(layout) = pod.native.as_ref().map(Layout::of) else {
            continue;
        };
        for container in &layout.containers {
            lines.push(String::new());
            lines.push(heading(name, container));
            lines.extend(
                container
                    .needs_root
                    .iter()
                    .map(|reason| format!("  root: {reason}")),
            );
            lines.extend(settings(&layout, container));
        }
    }
    lines
}

fn heading(pod: &str, container: &Container) -> String {
    let units: Vec<_> = container.units().collect();
    let user = &container.identity;
    format!(
        "{pod}/{}: {}, as {} ({}:{})",
        container.name,
        units.join(" and "),
        user.user,
        user.uid,
        user.gid
    )
}

fn settings(layout: &Layout, container: &Container) -> Vec<String> {
    let mut keys = Vec::new();
    for unit in container.units() {
        for (key, treatment) in &layout.units[unit].settings {
            let enforcement = match unit == container.unit {
                true => layout.enforcement(container, key),
                false => Enforcement::Left,
            };
            keys.push((label(treatment, enforcement), key));
        }
    }
    keys.sort();
    keys.dedup();
    let groups = keys.chunk_by(|one, next| one.0 == next.0);
    groups
        .flat_map(|group| wrapped(group[0].0, group.iter().map(|(_, key)| key.as_str())))
        .collect()
}

fn label(treatment: &Treatment, enforcement: Enforcement) -> &'static str {
    match treatment {
        Treatment::Kept => "kept",
        Treatment::Sandbox => match enforcement {
            Enforcement::Enforced => "sandbox, enforced",
            Enforcement::ByContainer => "sandbox, enforced by the container",
            Enforcement::Approximated => "sandbox, approximated",
            Enforcement::Left => "sandbox, left",
        },
        Treatment::Left(Concern::Resources) => "left to the pod's resources",
        Treatment::Left(Concern::Log) => "left to the container's log",
        Treatment::Unsupported(_) => "unsupported",
    }
}

fn wrapped<'a>(label: &str, words: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut lines = Vec::new();
    let mut line = format!("  {label}:");
    for word in words {
        if line.len() + 1 + word.len() > WIDTH {
            lines.push(std::mem::replace(&mut line, format!("{INDENT}{word}")));
        } else {
            line.extend([" ", word]);
        }
    }
    lines.push(line);
    lines
}
