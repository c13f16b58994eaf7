//! A strategic merge, as far as a pod's identity and security depend on it.

use serde_json::Value;

/// The lists whose entries merge by `name`. A patch replaces the other lists that the rules read.
const BY_NAME: [&str; 3] = ["containers", "initContainers", "volumes"];
const DIRECTIVE: &str = "$patch";

/// Applies `patch` to `value`, which is the field `key` of its parent.
pub fn apply(value: &mut Value, patch: &Value, key: &str) {
    match patch {
        Value::Object(_) if patch[DIRECTIVE] == "delete" => *value = Value::Null,
        Value::Object(fields) => {
            if !value.is_object() || patch[DIRECTIVE] == "replace" {
                *value = Value::Object(Default::default());
            }
            for (key, patch) in fields.iter().filter(|(key, _)| *key != DIRECTIVE) {
                apply(&mut value[key], patch, key);
            }
        }
        Value::Array(patches) if BY_NAME.contains(&key) => {
            let mut entries = value.as_array().cloned().unwrap_or_default();
            let replaces = |patch: &Value| patch[DIRECTIVE] == "replace" && patch["name"].is_null();
            if patches.iter().any(replaces) {
                entries.clear();
            }
            for patch in patches.iter().filter(|patch| !replaces(patch)) {
                let same = entries.iter().position(|it| it["name"] == patch["name"]);
                let mut entry = same.map_or(Value::Null, |index| entries.remove(index));
                apply(&mut entry, patch, "");
                entries.extend(Some(entry).filter(|entry| !entry.is_null()));
            }
            *value = entries.into();
        }
        _ => *value = patch.clone(),
    }
}
