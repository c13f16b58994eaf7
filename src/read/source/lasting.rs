//! Whether the text may declare a directory outside `/var/lib` that the main claim must hold.
//!
//! Only evaluation tells which those are, and manifests that lacked one would lose its data.

use anyhow::Result;
use nix_source::{Definitions, Files, Gap};

use super::unit::words;

/// The trees that are made anew in each pod, or that last anyway.
const SETTLED: [&str; 6] = ["/etc", "/run", "/tmp", "/var/cache", "/var/lib", "/var/tmp"];

/// The first definition that may declare such a directory.
pub fn first(files: &Files, config: Definitions) -> Result<Option<Gap>> {
    let is_elsewhere = |word: &str| {
        let path = std::path::Path::new(word.trim_start_matches(['-', '+', '"', '\'']));
        word.contains('%') || path.is_absolute() && !SETTLED.iter().any(|it| path.starts_with(it))
    };
    let may_be_elsewhere = |given: &Definitions| {
        let mut words = words(files, given.clone()).into_iter();
        words.any(|(word, _)| word.as_deref().is_none_or(is_elsewhere))
    };
    let below = |path: &[&str]| config.clone().below(files, path);

    let mut declarations = vec![below(&["systemd", "tmpfiles", "settings"])?];
    let mut paths = vec![below(&["systemd", "tmpfiles", "rules"])?];
    let services = below(&["systemd", "services"])?.children(files)?;
    for name in services.named.keys() {
        let settings = services.get(name).below(files, &["serviceConfig"])?;
        let settings = settings.children(files)?;
        declarations.push(settings.get("LogsDirectory"));
        paths.extend(["ReadWritePaths", "ReadWriteDirectories"].map(|key| settings.get(key)));
    }
    let users = below(&["users", "users"])?.children(files)?;
    for name in users.named.keys() {
        let user = users.get(name).children(files)?;
        let home = user.get("home");
        if home.seen.is_empty() || may_be_elsewhere(&home) {
            declarations.extend(["createHome", "isNormalUser"].map(|key| user.get(key)));
        }
    }
    declarations.extend(paths.into_iter().filter(may_be_elsewhere));
    let found = declarations.iter().find_map(|it| it.seen.first());
    let reason = "this may declare a directory outside /var/lib that must last";
    Ok(found.map(|it| Gap::clone(&files.gap(it.key, reason.into()))))
}
