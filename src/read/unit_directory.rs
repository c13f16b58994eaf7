//! Reads a unit directory such as `/etc/systemd/system`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::node::units::{Name, NodeUnit, Relation, UnitOrigin, Units};

/// The directories of links, with the dependency that each link states.
const LINKS: [(&str, Relation); 3] = [
    ("wants", Relation::Wants),
    ("requires", Relation::Requires),
    ("upholds", Relation::Upholds),
];
const MAX_FILE_BYTES: u64 = 4 << 20;
/// Templates can name ever longer instances of each other.
const MAX_UNITS: usize = 20_000;

pub fn read_directory(path: &Path) -> Result<Units> {
    let units = UnitDirectory::open(path).and_then(|directory| directory.units());
    units.with_context(|| format!("cannot read the units in {}", path.display()))
}

struct UnitDirectory {
    root: PathBuf,
    entries: BTreeMap<String, PathBuf>,
    aliases: BTreeMap<String, String>,
    /// The aliases of each real name.
    other_names: BTreeMap<String, Vec<String>>,
}

impl UnitDirectory {
    fn open(path: &Path) -> Result<Self> {
        let mut directory = Self {
            root: path.canonicalize()?,
            entries: entries(path)?,
            aliases: BTreeMap::new(),
            other_names: BTreeMap::new(),
        };
        directory.aliases = directory
            .entries
            .keys()
            .filter_map(|name| Some((name.clone(), directory.real_name(name)?)))
            .collect();
        for (alias, real) in &directory.aliases {
            directory
                .other_names
                .entry(real.clone())
                .or_default()
                .push(alias.clone());
        }
        Ok(directory)
    }

    /// The unit for which `alias` is a link. A link to a file elsewhere is a unit of its own.
    fn real_name(&self, alias: &str) -> Option<String> {
        let path = self.entries.get(alias).filter(|path| path.is_symlink())?;
        let file = path.canonicalize().ok()?;
        let target = file.file_name()?.to_str()?;
        let (from, to) = (Name::new(alias), Name::new(target));
        let real = match (from.instance, to.instance) {
            (Some(instance), Some("")) => to.with_instance(instance),
            _ => target.to_owned(),
        };
        let is_here = self.entries.get(target)?.canonicalize().ok()? == file;
        (is_here && from.is_valid() && from.kind == to.kind && real != alias).then_some(real)
    }

    /// Every unit that an entry names, and every instance that one of them starts.
    fn units(&self) -> Result<Units> {
        let mut queue: Vec<_> = self
            .entries
            .keys()
            .map(|entry| owner(entry).to_owned())
            .filter(|name| Name::new(name).is_valid() && !Name::new(name).stem.ends_with('-'))
            .collect();
        let mut aliases = self.aliases.clone();
        let mut units = BTreeMap::new();
        while let Some(name) = queue.pop() {
            let real = self.resolve(&name);
            if real != name {
                aliases.insert(name, real.clone());
            }
            if units.contains_key(&real) {
                continue;
            }
            let unit = self.unit(&real)?;
            let started = unit
                .related(&Relation::PULLS)
                .map(String::from)
                .chain(unit.triggers());
            queue.extend(started.filter(|name| self.template_file(name).is_some()));
            units.insert(real, unit);
            let count = units.len();
            ensure!(count <= MAX_UNITS, "it has more than {MAX_UNITS} units");
        }
        let has_files = units
            .values()
            .any(|unit| unit.origin != UnitOrigin::Missing);
        ensure!(
            has_files,
            "it holds no unit file, or only links whose targets are missing"
        );
        Ok(Units::new(units, aliases))
    }

    /// The real name. An alias of a template is an alias of each instance too.
    fn resolve(&self, name: &str) -> String {
        let parts = Name::new(name);
        let by_template = || {
            let template = self.aliases.get(&parts.template()?)?;
            Some(Name::new(template).with_instance(parts.instance?))
        };
        self.aliases
            .get(name)
            .cloned()
            .or_else(by_template)
            .unwrap_or_else(|| name.to_owned())
    }

    fn file(&self, name: &str) -> Option<PathBuf> {
        let file = self.entries.get(name)?.canonicalize().ok()?;
        (!file.is_dir()).then_some(file)
    }

    fn template_file(&self, name: &str) -> Option<PathBuf> {
        // systemd refuses a longer name.
        let template = Name::new(name).template().filter(|_| name.len() < 256)?;
        self.file(&template)
    }

    fn unit(&self, name: &str) -> Result<NodeUnit> {
        let mut unit = NodeUnit::new(name, UnitOrigin::Missing);
        if let Some(file) = self.file(name).or_else(|| self.template_file(name)) {
            let text = read(&file)?;
            unit.origin = self.origin(&file);
            unit.masked = text.is_empty();
            unit.apply(&text);
        }
        for (entry, file) in self.beside(name, "d")? {
            if entry.ends_with(".conf") && file.is_file() {
                unit.apply(&read(&file)?);
            }
        }
        for (suffix, relation) in LINKS {
            for (entry, link) in self.beside(name, suffix)? {
                let is_masked = link.metadata().is_ok_and(|target| target.len() == 0);
                if link.is_symlink() && !is_masked {
                    unit.unit.relate(relation, &entry);
                }
            }
        }
        let programs = unit.commands().into_iter().flatten().map(PathBuf::from);
        let scripts = programs.filter(|program| is_job_script(program));
        unit.scripts = scripts.map(|file| read(&file)).collect::<Result<_>>()?;
        Ok(unit)
    }

    /// The entries of all `.d` or `.wants` directories of a unit. A name counts once.
    fn beside(&self, name: &str, suffix: &str) -> Result<BTreeMap<String, PathBuf>> {
        let parts = Name::new(name);
        let aliases_of = |real: &str| self.other_names.get(real).into_iter().flatten();
        let mut aliases: BTreeSet<_> = aliases_of(name).cloned().collect();
        if let (Some(template), Some(instance)) = (parts.template(), parts.instance) {
            aliases.extend(
                aliases_of(&template).map(|alias| Name::new(alias).with_instance(instance)),
            );
        }
        let families = parts
            .families()
            .into_iter()
            .chain(aliases.iter().flat_map(|alias| Name::new(alias).families()))
            .chain([parts.kind.to_owned()]);
        let mut found = BTreeMap::new();
        for family in families.rev() {
            let directory = self.entries.get(&format!("{family}.{suffix}"));
            if let Some(directory) = directory.filter(|path| path.is_dir()) {
                found.extend(entries(directory)?);
            }
        }
        Ok(found)
    }

    fn origin(&self, file: &Path) -> UnitOrigin {
        match file.parent().unwrap_or(file) {
            parent if parent == self.root => UnitOrigin::Node,
            parent if parent.ends_with("example/systemd/system") => UnitOrigin::Systemd,
            parent if parent.ends_with("systemd/system") => UnitOrigin::Package,
            _ => UnitOrigin::Node,
        }
    }
}

/// `a.service` for `a.service.d` and `a.service.wants`.
fn owner(entry: &str) -> &str {
    match entry.rsplit_once('.') {
        Some((name, suffix)) if suffix == "d" || LINKS.iter().any(|link| link.0 == suffix) => name,
        _ => entry,
    }
}

/// Whether NixOS made this program of an option such as `script`.
fn is_job_script(program: &Path) -> bool {
    let package = program.ancestors().nth(2).and_then(Path::file_name);
    package.is_some_and(|name| name.to_string_lossy().contains("-unit-script-"))
        && program.is_file()
}

/// systemd skips hidden files.
fn entries(directory: &Path) -> Result<BTreeMap<String, PathBuf>> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        found.insert(entry.file_name().to_string_lossy().into(), entry.path());
    }
    found.retain(|name: &String, _| !name.starts_with('.'));
    Ok(found)
}

/// The text of a file. A device, such as the `/dev/null` of a mask, has none.
fn read(file: &Path) -> Result<String> {
    let text = || {
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Ok(String::new());
        }
        let limit = MAX_FILE_BYTES >> 20;
        ensure!(metadata.len() <= MAX_FILE_BYTES, "it exceeds {limit} MiB");
        Ok(String::from_utf8_lossy(&fs::read(file)?).into())
    };
    text().with_context(|| file.display().to_string())
}

#[cfg(test)]
mod tests;
