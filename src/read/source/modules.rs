//! The modules of a node: some files, and what their `imports` reach.

use std::collections::{HashMap, HashSet, VecDeque};

use anyhow::Result;

use super::definitions::{Definition, Definitions, Presence};
use super::expr::{Id, Kind};
use super::files::{Files, shown};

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
    pub imports_k8s_pod: bool,
    /// Whether a module may add to the options of this project.
    pub extends_options: bool,
}

struct Collector<'a> {
    files: &'a Files,
    modules: Modules,
    keys: HashSet<String>,
    /// For each module, the entries of its `imports` and the modules that they name.
    edges: HashMap<Id, Vec<(Id, Id)>>,
    disabled: Option<Id>,
}

impl Modules {
    pub fn collect(files: &Files, roots: &[Id]) -> Result<Self> {
        let mut collector = Collector {
            files,
            modules: Self::default(),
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
                None | Some("a set" | "a function" | "a string" | "a path") => {}
                Some(other) => return Err(files.error(body, format!("{other} is not a module"))),
            }
            self.unreadable(body);
            return Ok(Vec::new());
        };
        let get = |name: &str| members.get(name).map(|member| member.value);
        match get("key").and_then(|key| files.string(key)) {
            // The reader knows the project's own modules without reading them.
            Some(key) if key == "pod-roles/pod-roles" || key == "pod-roles/k8s-pod" => {
                self.modules.imports_k8s_pod |= key == "pod-roles/k8s-pod";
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
        if let Some(options) = get("options") {
            self.declare(options);
        }
        let disabled = get("disabledModules").filter(|&list| files.items(list) != (vec![], None));
        self.disabled = self.disabled.or(disabled);
        let mut imports = Vec::new();
        for list in [get("require"), get("imports")].into_iter().flatten() {
            let (items, unknown) = files.items(list);
            imports.extend(items);
            if let Some(unknown) = unknown {
                files.check_import(unknown)?;
                if let Some(found) = files.type_of(unknown).filter(|&found| found != "a list") {
                    return Err(files.error(unknown, format!("`imports` is {found}, not a list")));
                }
                self.unreadable(unknown);
            }
        }
        Ok(imports)
    }

    /// A declaration can add to the type of an option, and so change all its values.
    fn declare(&mut self, options: Id) {
        let lacks = |path: &[&str]| {
            let mut set = options;
            for name in path {
                match self.files.member(set, name) {
                    Some(Some(member)) => set = member,
                    absent => return absent.is_some(),
                }
            }
            false
        };
        let ours = lacks(&["fediversity", "podRoles"]) && lacks(&["fediversity", "k8s"]);
        self.modules.extends_options |= !ours;
        if !(ours && lacks(&["systemd"]) && lacks(&["system"]) && lacks(&["networking"])) {
            let reason = "these `options` may extend options that the rules read".into();
            let gap = self.files.gap(options, reason);
            self.modules.config.add_unseen(gap, false);
        }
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
