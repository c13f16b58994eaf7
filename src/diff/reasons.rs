//! Why the Deployment of a pod differs.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Snapshot, entries, paired, text};
use crate::diff::inventory::{Part, Parts};

pub fn of(pod: &str, old: &Snapshot, new: &Snapshot) -> Vec<String> {
    let (before, after) = (old.deployments()[pod], new.deployments()[pod]);
    let mut reasons = Vec::new();
    let runtimes = [old, new].map(|it| it.plan.k8s.runtime_of(pod));
    if runtimes[0] != runtimes[1] {
        return vec![format!(
            "its runtime changes from {} to {}",
            runtimes[0], runtimes[1]
        )];
    }
    let [old_secrets, new_secrets] = [before, after].map(secret_keys);
    for (secret, key) in new_secrets.difference(&old_secrets) {
        reasons.push(format!(
            "it now reads the key `{key}` of the Secret `{secret}`"
        ));
    }
    for (secret, key) in old_secrets.difference(&new_secrets) {
        reasons.push(format!(
            "it no longer reads the key `{key}` of the Secret `{secret}`"
        ));
    }
    if old.plan.image_of(pod) != new.plan.image_of(pod) {
        match (old.parts(pod), new.parts(pod)) {
            (Some(before), Some(after)) => reasons.extend(of_image(before, after)),
            _ => reasons.push("its image is another; no record tells what is in both".into()),
        }
        if reasons.is_empty() {
            reasons.push(OTHER_PART.into());
        }
    }
    let mut fields = Vec::new();
    changed_fields("", &before["spec"], &after["spec"], &mut fields);
    changed_fields(
        "metadata",
        &before["metadata"],
        &after["metadata"],
        &mut fields,
    );
    let field = |path: &String| format!("`{path}` of its Deployment changes");
    reasons.extend(fields.iter().map(field));
    reasons
}

const OTHER_PART: &str = "its image changes outside its units and files, as it does for its \
    registry, ports, volumes or secrets, for a unit of NixOS, and for a new `pod-init`";

/// The Secrets and keys that the pod mounts.
fn secret_keys(deployment: &Value) -> BTreeSet<(&str, &str)> {
    let volumes = entries(&deployment["spec"]["template"]["spec"]["volumes"]);
    let sources = volumes.flat_map(|volume| entries(&volume["projected"]["sources"]));
    let secrets = sources.map(|source| &source["secret"]);
    let keys = secrets.flat_map(|secret| {
        entries(&secret["items"]).map(|item| (text(&secret["name"]), text(&item["key"])))
    });
    keys.collect()
}

/// New versions come first, then settings, and last what was only built anew.
fn of_image(old: &Parts, new: &Parts) -> Vec<String> {
    let (mut versions, mut settings, mut builds) = (BTreeSet::new(), Vec::new(), Vec::new());
    for (name, before, after) in paired(old, new) {
        let (before, after) = match (before, after) {
            (Some(before), Some(after)) => (before, after),
            (_, after) => {
                let verb = if after.is_some() { "new" } else { "gone" };
                settings.push(format!("`{name}` is {verb}"));
                continue;
            }
        };
        let changed = changed_settings(name, before, after);
        let mut rebuilt = Vec::new();
        for (package, a, b) in paired(&before.uses, &after.uses) {
            match a.zip(b) {
                Some((a, b)) if a.version != b.version => {
                    versions.insert(format!(
                        "{package} goes from {} to {}",
                        a.version, b.version
                    ));
                }
                // The script itself is among the settings.
                Some((a, b)) if a != b && !package.starts_with("unit-script-") => {
                    rebuilt.push(package.as_str());
                }
                _ => {}
            }
        }
        settings.extend(changed);
        if !rebuilt.is_empty() {
            builds.push(format!(
                "`{name}` gets another build of {}",
                rebuilt.join(", ")
            ));
        }
    }
    versions.into_iter().chain(settings).chain(builds).collect()
}

fn changed_settings(name: &str, old: &Part, new: &Part) -> Vec<String> {
    let changed = paired(&old.settings, &new.settings).filter(|(_, a, b)| a != b);
    let reason = |(key, before, after): (&String, Option<_>, Option<_>)| match (before, after) {
        _ if key == "content" => format!("`{name}` changes"),
        (None, _) => format!("`{key}` of `{name}` is new"),
        (_, None) => format!("`{key}` of `{name}` is gone"),
        _ => format!("`{key}` of `{name}` changes"),
    };
    changed.map(reason).collect()
}

/// The paths at which two values differ. An entry of a list goes by its name, if all have one.
fn changed_fields(path: &str, old: &Value, new: &Value, found: &mut Vec<String>) {
    let by_name = |value: &Value| match value {
        Value::Object(fields) => Some(fields.clone().into_iter().collect()),
        Value::Array(items) if !path.ends_with("Mounts") => {
            let named = |it: &Value| Some((it["name"].as_str()?.to_owned(), it.clone()));
            items.iter().map(named).collect()
        }
        _ => None,
    };
    // The other reasons cover the image and the keys of Secrets.
    if old == new || path.ends_with(".image") || path.ends_with(".projected") {
        return;
    }
    let Some((old, new)) = by_name(old).zip(by_name(new)) else {
        return found.push(path.trim_start_matches("template.spec.").into());
    };
    for (key, before, after) in paired(&old, &new) {
        let inner = format!("{path}.{key}");
        let [before, after] = [before, after].map(|it| it.unwrap_or(&Value::Null));
        changed_fields(inner.trim_start_matches('.'), before, after, found);
    }
}
