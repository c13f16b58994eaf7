//! With `BindPaths=`, a unit knows a path by another name than the rest of the node does.

use systemd_unit::syntax::literal_words;

use super::is_below;
use crate::node::units::NodeUnit;

/// The source and the target of each bind that moves a path.
pub fn of(unit: &NodeUnit) -> Vec<(String, String)> {
    let keys = ["BindPaths", "BindReadOnlyPaths"].into_iter();
    let values = keys.flat_map(|key| unit.values(key));
    let pair = |word: String| {
        let mut parts = word.trim_start_matches('-').split(':');
        let mut path = || Some(parts.next()?.trim_end_matches('/').to_owned());
        path().zip(path()).filter(|it| it.1.starts_with('/'))
    };
    values
        .flat_map(|it| literal_words(&it))
        .filter_map(pair)
        .collect()
}

/// Whether systemd reads this setting's path before it binds anything.
pub fn is_outside(key: &str) -> bool {
    [
        "Bind",
        "LoadCredential",
        "EnvironmentFile",
        "Condition",
        "Assert",
    ]
    .iter()
    .any(|it| key.starts_with(it))
}

/// Turns a path at or below a target into the one that the node has.
pub fn resolve(binds: &[(String, String)], path: &mut String) {
    let holders = binds.iter().filter(|it| is_below(path, &it.1));
    if let Some((source, target)) = holders.max_by_key(|it| it.1.len())
        && let Some(rest) = path.strip_prefix(target)
    {
        *path = format!("{source}{rest}");
    }
}
