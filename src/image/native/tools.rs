//! The programs of systemd that the scripts of a native pod call, which evaluation cannot always see.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use pod_spec::names::{MACHINE_TOOLS, POD_INIT, SYSTEMD_TOOLS};

use crate::analysis::shell;
use crate::image::Closure;
use crate::image::absent::written_by_nixos;
use crate::image::contents::Contents;

fn real_ones(closure: &Closure, tool: &str) -> impl Iterator<Item = PathBuf> {
    let packages = closure
        .paths()
        .filter(|it| it.name().starts_with("systemd"));
    let programs = packages.map(move |it| Path::new(&it.path).join("bin").join(tool));
    programs.filter(|it| it.symlink_metadata().is_ok())
}

/// A script that calls a tool by its store path brings the real one along, which would find no
/// systemd to talk to. The last layer of the image puts the stand-in over it.
pub fn replace(contents: &mut Contents, closure: &Closure) {
    for tool in SYSTEMD_TOOLS.iter().chain(&MACHINE_TOOLS) {
        for program in real_ones(closure, tool) {
            if program.parent().is_some_and(|it| !it.is_symlink()) {
                contents.put_symlink(&program, Path::new(POD_INIT));
            }
        }
    }
}

/// A shell goes on after most commands that fail, so such a call must stop the build.
pub fn ensure_none_is_missing(closure: &Closure, document: &str) -> Result<()> {
    for file in closure
        .without_system_path(document)
        .filter_map(written_by_nixos)
    {
        let script = fs::read_to_string(&file).unwrap_or_default();
        for (has_directory, tool) in calls(&script) {
            let (file, tool) = (file.display(), tool.as_str());
            ensure!(
                !MACHINE_TOOLS.contains(&tool),
                "{file} calls `{tool}`, which needs the daemons of systemd: do without the call, \
                 or let the pod boot systemd"
            );
            let is_missing = tool.starts_with("systemd-")
                && !has_directory
                && !SYSTEMD_TOOLS.contains(&tool)
                && real_ones(closure, tool).next().is_none();
            ensure!(
                !is_missing,
                "{file} calls `{tool}`, which the image lacks: add `\"${{config.systemd.package}}/.\"` \
                 to the `path` of the unit that runs it"
            );
        }
    }
    Ok(())
}

/// The commands of a shell script, each with whether it is named with its directory.
fn calls(script: &str) -> Vec<(bool, String)> {
    let first = script.lines().next().unwrap_or_default();
    if !first.starts_with("#!") || !first.split(' ').any(|it| it.ends_with("sh")) {
        return Vec::new();
    }
    let call = |command: &Vec<String>| {
        let (name, _) = shell::program(command)?;
        let has_directory = command.iter().any(|it| it.ends_with(&format!("/{name}")));
        Some((has_directory, name.to_owned()))
    };
    let commands = shell::commands(script, &BTreeMap::new());
    commands.iter().filter_map(call).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_words_in_the_place_of_a_command_are_calls() {
        let script = "#!/bin/sh -e\n# udevadm\necho see journalctl \"$(systemd-id128 new)\"\n\
                      if ! /x/bin/busctl list; then exec systemd-run x; fi\n";
        let mut found = super::calls(script);
        found.retain(|it| it.1 != "echo");
        found.sort();
        let wanted = [
            (false, "systemd-id128"),
            (false, "systemd-run"),
            (true, "busctl"),
        ];
        assert_eq!(found, wanted.map(|it| (it.0, it.1.to_owned())));
        assert_eq!(super::calls("journalctl -f\n"), []);
    }
}
