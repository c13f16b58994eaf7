//! The modules of a configuration: some files, and what their `imports` reach.

use std::collections::{HashMap, HashSet, VecDeque};

use anyhow::Result;

use super::definitions::{Definition, Definitions, Presence};
use crate::expr::{Id, Kind};
use crate::files::Files;
use crate::literal::Shape;
use crate::path::shown;

/// The attributes of a module that define no option.
pub const MODULE_KEYS: [&str; 7] = [
    "_class",
    "_file",
    "disabledModules",
    "imports",
    "key",
    "options",
    "require",
];

#[derive(Default)]
pub struct Modules {
    /// The configuration of each module, in the order in which the module system merges them.
    pub config: Definitions,
    /// The set of each module, the entry first.
    pub bodies: Vec<Id>,
    /// The `options` of each module that declares some.
    pub declarations: Vec<Id>,
    /// The keys of the modules that were imported and, as the caller asked, not read.
    pub skipped: Vec<String>,
}

struct Collector<'a> {
    files: &'a Files,
    modules: Modules,
    skip: &'a [&'a str],
    keys: HashSet<String>,
    /// For each module, the entries of its `imports` and the modules that they name.
    edges: HashMap<Id, Vec<(Id, Id)>>,
    disabled: Option<Id>,
}

impl Modules {
    /// Reads the files with these roots and their imports, but no module whose `key` is in `skip`.
    pub fn collect(files: &Files, roots: &[Id], skip: &[&str]) -> Result<Self> {
        let mut collector = Collector {
            files,
            modules: Self::default(),
            skip,
            keys: HashSet::new(),
            edges: HashMap::new(),
            disabled: None,
        };
        let entries = roots.iter().map(|&root| collector.resolve(root));
        let entries: Vec<_> = entries.collect::<Result<_>>()?;
        let mut queue = VecDeque::from(entries.clone());
        while let Some(module) = queue.pop_front() {
            if collector.edges.contains_key(&module) {
                continue;
            }
            let mut edges = Vec::new();
            for import in collector.read(module)? {
                edges.push((import, collector.resolve(import)?));
            }
            queue.extend(edges.iter().map(|&(_, module)| module));
            collector.edges.insert(module, edges);
        }
        for entry in entries {
            collector.refuse_cycles(entry)?;
        }
        let mut modules = collector.modules;
        modules.config.seen.reverse();
        if let Some(list) = collector.disabled {
            let gap = files.gap(list, "`disabledModules` may remove a module".into());
            modules.config.add_unseen(gap, true);
        }
        Ok(modules)
    }
}

impl Collector<'_> {
    /// The module that an entry of `imports` names.
    fn resolve(&self, import: Id) -> Result<Id> {
        let files = self.files;
        let module = match files.path(import) {
            Some(path) => match files.open(&path) {
                Ok(file) => file.root,
                Err(error) if path.exists() => return Err(error),
                Err(error) => return Err(files.error(import, error)),
            },
            None => import,
        };
        let module = files.follow(module);
        files.check_import(module)?;
        Ok(module)
    }

    fn add(&mut self, body: Id, config: Option<Id>) {
        self.modules.bodies.push(body);
        let definition = config.map(|config| Definition::new(config, config, Presence::Sure));
        self.modules.config.seen.extend(definition);
    }

    fn unreadable(&mut self, id: Id) {
        let reason = format!("only Nix can read the module {}", self.files.excerpt(id));
        let (gap, forces) = (self.files.gap(id, reason), self.files.may_force(id));
        self.modules.config.add_unseen(gap, forces);
    }

    /// Takes the configuration of a module, and returns the entries of its `imports`.
    fn read(&mut self, module: Id) -> Result<Vec<Id>> {
        let files = self.files;
        let body = match files.kind(module) {
            Kind::Function { body, open: true } => files.follow(*body),
            _ => module,
        };
        files.check_import(body)?;
        if files
            .lib_call(body)
            .is_some_and(|(name, _)| name == "mkMerge" || name == "mkIf")
        {
            self.add(body, Some(body));
            return Ok(Vec::new());
        }
        let members = files.members(body).filter(|set| set.unnamed.is_empty());
        let Some(members) = members.map(|set| set.named) else {
            match files.type_of(body) {
                None | Some(Shape::Set | Shape::Function | Shape::Str | Shape::Path) => {}
                Some(other) => return Err(files.error(body, format!("{other} is not a module"))),
            }
            self.unreadable(body);
            return Ok(Vec::new());
        };
        let get = |name: &str| members.get(name).map(|member| member.value);
        match get("key").and_then(|key| files.string(key)) {
            Some(key) if self.skip.contains(&key.as_str()) => {
                self.modules.skipped.push(key);
                return Ok(Vec::new());
            }
            Some(key) if !self.keys.insert(key.clone()) => return Ok(Vec::new()),
            _ => {}
        }
        let explicit = get("config").or(get("options")).is_some();
        let allowed = |name: &str| {
            MODULE_KEYS.contains(&name) || ["config", "meta", "freeformType"].contains(&name)
        };
        if let Some((name, member)) = members.iter().find(|(name, _)| explicit && !allowed(name)) {
            let message = format!(
                "`{name}` stands beside `config` or `options`; move it into the attribute `config`"
            );
            return Err(files.error(member.key, message));
        }
        self.add(body, if explicit { get("config") } else { Some(body) });
        self.modules.declarations.extend(get("options"));
        let disabled = get("disabledModules").filter(|&list| files.items(list) != (vec![], None));
        self.disabled = self.disabled.or(disabled);
        let mut imports = Vec::new();
        for list in [get("require"), get("imports")].into_iter().flatten() {
            let (items, unknown) = files.items(list);
            imports.extend(items);
            if let Some(unknown) = unknown {
                files.check_import(unknown)?;
                if let Some(found) = files.type_of(unknown).filter(|&found| found != Shape::List) {
                    return Err(files.error(unknown, format!("`imports` is {found}, not a list")));
                }
                self.unreadable(unknown);
            }
        }
        Ok(imports)
    }

    fn refuse_cycles(&self, entry: Id) -> Result<()> {
        let mut trail = vec![(entry, self.edges[&entry].iter())];
        let mut on_trail = HashMap::from([(entry, true)]);
        while let Some((module, edges)) = trail.last_mut() {
            let Some(&(import, next)) = edges.next() else {
                on_trail.insert(*module, false);
                trail.pop();
                continue;
            };
            match on_trail.get(&next) {
                Some(false) => {}
                Some(true) => {
                    let cycle = trail.iter().map(|step| step.0).skip_while(|&id| id != next);
                    let names = cycle
                        .chain([next])
                        .map(|id| shown(&self.files.file(id).path));
                    let names = names.collect::<Vec<_>>().join(" imports ");
                    return Err(self.files.error(import, format!("import cycle: {names}")));
                }
                None => {
                    on_trail.insert(next, true);
                    trail.push((next, self.edges[&next].iter()));
                }
            }
        }
        Ok(())
    }
}
