//! The unit files that packages of `systemd.packages` ship, and that the node only amends.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use pod_spec::NativePod;
use pod_spec::names::UNREAD_COMMAND;
use pod_spec::native::{Layout, UnitFile};
use systemd_unit::{Name, Relation};

/// Where NixOS looks for units in a package.
const DIRECTORIES: [&str; 2] = ["etc/systemd/system", "lib/systemd/system"];
/// The name that NixOS gives the node's text of a unit that a package ships.
const OVERRIDES: &str = "overrides.conf";

/// The pod with the shipped files in the texts of its units.
pub fn add_to(evaluated: &NativePod) -> Result<NativePod> {
    let mut pod = evaluated.clone();
    for (name, file) in &mut pod.units {
        if let Some(packages) = evaluated.shipped.get(name) {
            let own = file.text.strip_prefix(UNREAD_COMMAND).unwrap_or(&file.text);
            file.text = whole_text(name, own, packages)?;
        }
    }
    let layout = Layout::of(&pod);
    for (name, packages) in &evaluated.shipped {
        let Some(unit) = layout.units.get(name) else {
            continue;
        };
        let wanted = unit.related(&[Relation::Wants]);
        let required: BTreeSet<_> = unit
            .related(&[Relation::Requires, Relation::BindsTo])
            .collect();
        for other in wanted.chain(required.iter().copied()) {
            if layout.units.contains_key(other) || find(other, packages).next().is_none() {
                continue;
            }
            let Name { stem, kind, .. } = Name::new(other);
            ensure!(
                kind != "service" || !required.contains(other),
                "{name} requires {other}, which a package ships and the pod does not run: \
                 define `systemd.services.\"{stem}\"`, and list it in the same pod"
            );
            if ["socket", "timer", "path"].contains(&kind) {
                let text = whole_text(other, "", packages)?;
                let file = UnitFile {
                    text,
                    ..UnitFile::default()
                };
                pod.units.insert(other.into(), file);
            }
        }
    }
    Ok(pod)
}

/// The manifests were made before the shipped files were read, and must fit them too.
pub fn ensure_same_containers(evaluated: &NativePod, pod: &NativePod) -> Result<()> {
    let (planned, needed) = (Layout::of(evaluated), Layout::of(pod));
    for container in &planned.containers {
        let unit = &container.unit;
        ensure!(
            needed.container(unit).is_some(),
            "{unit} has no command, and no package of `systemd.packages` ships one"
        );
    }
    for container in &needed.containers {
        let (unit, stem) = (&container.unit, Name::new(&container.unit).stem);
        let Some(plan) = planned.container(unit) else {
            bail!("a shipped unit starts {unit}: define `systemd.services.\"{stem}\"` too");
        };
        // A container that starts as root can become any user.
        ensure!(
            plan.uid == 0 || (plan.uid, plan.gid) == (container.uid, container.gid),
            "the part of {unit} that a package ships needs another user or group than the rest \
             ({}): repeat these settings in `systemd.services.\"{stem}\".serviceConfig`",
            container
                .needs_root
                .as_deref()
                .unwrap_or("see its User= and Group=")
        );
    }
    Ok(())
}

/// The unit file followed by its drop-ins, in the order in which systemd reads them.
fn whole_text(unit: &str, own: &str, packages: &[PathBuf]) -> Result<String> {
    let mut drop_ins = BTreeMap::new();
    for directory in find(&format!("{unit}.d"), packages) {
        for entry in fs::read_dir(directory)? {
            let entry = entry?;
            if entry.path().extension().is_some_and(|it| it == "conf") {
                drop_ins.insert(entry.file_name(), read(&entry.path())?);
            }
        }
    }
    let first = match find(unit, packages).next() {
        Some(file) => {
            drop_ins.insert(OVERRIDES.into(), own.into());
            read(&file)?
        }
        None => own.into(),
    };
    let texts: Vec<_> = [first].into_iter().chain(drop_ins.into_values()).collect();
    Ok(texts.join("\n\n"))
}

fn find(name: &str, packages: &[PathBuf]) -> impl Iterator<Item = PathBuf> {
    let places = packages
        .iter()
        .flat_map(move |package| DIRECTORIES.map(|it| package.join(it).join(name)));
    places.filter(|path| path.exists())
}

fn read(file: &Path) -> Result<String> {
    fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))
}
