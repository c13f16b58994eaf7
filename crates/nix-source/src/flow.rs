//! What may flow into an expression, whatever its conditions and functions do.
//!
//! This is the counterpart of `literal`, which tells what an expression certainly is. A function
//! whose text is out of sight is taken to pass on its arguments.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use crate::expr::{Id, Kind};
use crate::files::Files;

/// The way from the argument of a module to its units.
const WAY_TO_UNITS: [&str; 3] = ["config", "systemd", "services"];
/// How many calls inside each other are followed.
const MAX_CALLS: usize = 10;

/// The call inside which an expression is looked at: an index of [`Flow::calls`].
type Inside = Option<usize>;

#[derive(Clone, Copy, Eq, Hash, PartialEq)]
struct Call {
    function: Id,
    argument: Option<(Id, Inside)>,
    outer: Inside,
    depth: usize,
}

/// One thing that may flow into an expression.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub enum Inflow {
    /// This many steps along [`WAY_TO_UNITS`].
    Config(usize),
    /// Anything made from `config.systemd.services`, which this expression reads.
    Units(Id),
    /// A set, with the expression by which its presence depends on the units.
    Set(Id, Inside, Option<Id>),
    Function(Id, Inside),
    /// A string, or a list of nothing but literal strings.
    Text(Id),
}

pub type Inflows = Rc<[Inflow]>;

/// An attribute: its first name in the text, and what flows into it.
pub type Attribute = (Id, Vec<Inflow>);

#[derive(Default)]
pub struct Flow {
    calls: Vec<Call>,
    known: HashMap<(Id, Inside), Inflows>,
}

/// The first expression among `values` that reads the units.
pub fn reader(values: &[Inflow]) -> Option<Id> {
    values.iter().find_map(|value| match value {
        Inflow::Units(id) => Some(*id),
        _ => None,
    })
}

/// Marks the sets among `values` as present only under a condition that reads the units.
fn guarded(values: &[Inflow], by: Option<Id>) -> impl Iterator<Item = Inflow> {
    values.iter().map(move |value| match *value {
        Inflow::Set(id, inside, guard) => Inflow::Set(id, inside, guard.or(by)),
        other => other,
    })
}

impl Flow {
    /// The sets of a file that may be the configuration of a module. A module inside another
    /// expression, as in a flake, is recognised by having the attribute `marker`.
    pub fn configurations(&mut self, files: &Files, root: Id, marker: &str) -> Vec<Inflow> {
        let mut body = root;
        while let Kind::Function { body: inner, .. } = files.kind(body) {
            body = *inner;
        }
        let mut sets = self.of(files, body, None).to_vec();
        sets.extend(self.select(files, &sets, Some("config"), root));
        for (index, expr) in files.file(root).exprs.iter().enumerate() {
            if matches!(&expr.kind, Kind::Set(set) if set.named.contains_key(marker)) {
                sets.push(Inflow::Set(Id { index, ..root }, None, None));
            }
        }
        sets
    }

    pub fn of(&mut self, files: &Files, id: Id, inside: Inside) -> Inflows {
        if let Some(values) = self.known.get(&(id, inside)) {
            return values.clone();
        }
        // An expression that refers to itself adds nothing to itself.
        self.known.insert((id, inside), Rc::new([]));
        let values = files.descend(|| Some(self.find(files, id, inside)));
        let mut values = values.unwrap_or_default();
        files.spend(values.len());
        let mut seen = HashSet::new();
        values.retain(|&value| seen.insert(value));
        let values = Inflows::from(values);
        self.known.insert((id, inside), values.clone());
        values
    }

    fn all(&mut self, files: &Files, ids: &[Id], inside: Inside) -> Vec<Inflow> {
        ids.iter()
            .flat_map(|&id| self.of(files, id, inside).to_vec())
            .collect()
    }

    fn find(&mut self, files: &Files, id: Id, inside: Inside) -> Vec<Inflow> {
        let is_text = |&id: &Id| matches!(files.kind(id), Kind::Str(_));
        match files.kind(id) {
            Kind::Str(_) => vec![Inflow::Text(id)],
            Kind::List(items) if items.iter().all(is_text) => vec![Inflow::Text(id)],
            Kind::Join(parts) => {
                let read = reader(&self.all(files, parts, inside)).map(Inflow::Units);
                read.into_iter().chain([Inflow::Text(id)]).collect()
            }
            Kind::Set(_) => vec![Inflow::Set(id, inside, None)],
            Kind::Function { .. } => vec![Inflow::Function(id, inside)],
            Kind::Param { .. } => self.parameter(files, id, inside),
            Kind::With { name, sets } => {
                let mut values = Vec::new();
                for &set in sets {
                    let from = self.of(files, set, inside);
                    values.extend(self.select(files, &from, Some(name), id));
                    if files.member(set, name).flatten().is_some() {
                        break;
                    }
                }
                values
            }
            Kind::Select {
                from,
                keys,
                default,
            } => {
                let mut values = self.attribute(files, id, *from, keys, inside);
                values.extend(self.all(files, default.as_slice(), inside));
                values
            }
            Kind::Has { from, keys } => {
                // The last name is only looked up: its value is not read.
                let (way, last) = keys.split_at(keys.len() - 1);
                let mut values = self.attribute(files, id, *from, way, inside);
                values.extend(self.all(files, last, inside));
                reader(&values).map(Inflow::Units).into_iter().collect()
            }
            &Kind::If(condition, yes, no) => match files.boolean(condition) {
                Some(holds) => self
                    .of(files, if holds { yes } else { no }, inside)
                    .to_vec(),
                None => {
                    let read = reader(&self.of(files, condition, inside));
                    let branches = self.all(files, &[yes, no], inside);
                    guarded(&branches, read)
                        .chain(read.map(Inflow::Units))
                        .collect()
                }
            },
            Kind::Apply(function, arguments) => self.apply(files, id, *function, arguments, inside),
            other => self.all(files, &other.operands(), inside),
        }
    }

    fn parameter(&mut self, files: &Files, id: Id, mut inside: Inside) -> Vec<Inflow> {
        let Kind::Param {
            function,
            name,
            default,
        } = files.kind(id)
        else {
            return Vec::new();
        };
        while let Some(call) = inside.map(|index| self.calls[index])
            && call.function != *function
        {
            inside = call.outer;
        }
        let argument = match inside.map(|index| self.calls[index].argument) {
            Some(Some((argument, at))) => self.of(files, argument, at).to_vec(),
            Some(None) => Vec::new(),
            // Nothing in sight calls the function: the module system does.
            None => vec![Inflow::Config(0)],
        };
        let Some(name) = name else { return argument };
        let named = self.select(files, &argument, Some(name), id);
        let passed = |value: &Inflow| match *value {
            Inflow::Set(set, ..) => files.member(set, name).flatten().is_some(),
            _ => !named.is_empty(),
        };
        match default {
            Some(default) if !argument.iter().any(passed) => {
                self.of(files, *default, inside).to_vec()
            }
            _ => named,
        }
    }

    fn attribute(
        &mut self,
        files: &Files,
        at: Id,
        from: Id,
        keys: &[Id],
        inside: Inside,
    ) -> Vec<Inflow> {
        let mut values = self.of(files, from, inside).to_vec();
        for &key in keys {
            values = self.select(files, &values, files.string(key).as_deref(), at);
            values.extend(reader(&self.of(files, key, inside)).map(Inflow::Units));
        }
        values
    }

    /// What flows into the attribute `name`, or into any, as the expression `at` selects it.
    fn select(
        &mut self,
        files: &Files,
        from: &[Inflow],
        name: Option<&str>,
        at: Id,
    ) -> Vec<Inflow> {
        let mut values = Vec::new();
        for &value in from {
            match value {
                Inflow::Config(steps) if name == Some(WAY_TO_UNITS[steps]) => {
                    let arrived = steps + 1 == WAY_TO_UNITS.len();
                    values.push(if arrived {
                        Inflow::Units(at)
                    } else {
                        Inflow::Config(steps + 1)
                    });
                }
                Inflow::Units(_) => values.push(value),
                Inflow::Set(set, inside, guard) => {
                    let members = match name.map(|name| files.member(set, name)) {
                        Some(Some(member)) => member.into_iter().collect(),
                        _ => files.kind(set).operands(),
                    };
                    values.extend(guarded(&self.all(files, &members, inside), guard));
                }
                _ => {}
            }
        }
        values
    }

    fn apply(
        &mut self,
        files: &Files,
        id: Id,
        function: Id,
        mut arguments: &[Id],
        inside: Inside,
    ) -> Vec<Inflow> {
        if let Some((name, arguments)) = files.lib_call(id)
            && ["mkIf", "optional", "optionals", "optionalAttrs"].contains(&name.as_str())
            && files.boolean(arguments[0]) == Some(false)
        {
            return Vec::new();
        }
        let mut values = self.of(files, function, inside).to_vec();
        if files.is_import(function)
            && let Some(Ok(file)) = files.path(arguments[0]).map(|path| files.open(&path))
        {
            (values, arguments) = (self.of(files, file.root, None).to_vec(), &arguments[1..]);
        }
        for &argument in arguments {
            if values
                .iter()
                .any(|value| matches!(value, Inflow::Function(..)))
            {
                values = self.call(files, &values, Some((argument, inside)));
                continue;
            }
            let mut passed = self.of(files, argument, inside).to_vec();
            for _ in 0..MAX_CALLS {
                passed = self.call(files, &passed, None);
            }
            passed.retain(|value| !matches!(value, Inflow::Config(_) | Inflow::Function(..)));
            let condition = reader(&values);
            values.extend(guarded(&passed, condition));
        }
        values
    }

    /// Replaces each function by what it returns.
    fn call(
        &mut self,
        files: &Files,
        values: &[Inflow],
        argument: Option<(Id, Inside)>,
    ) -> Vec<Inflow> {
        let mut results = Vec::new();
        for &value in values {
            let Inflow::Function(function, outer) = value else {
                results.push(value);
                continue;
            };
            let caller = argument.map_or(outer, |(_, inside)| inside);
            let depth = caller.map_or(0, |index| self.calls[index].depth) + 1;
            if depth <= MAX_CALLS {
                self.calls.push(Call {
                    function,
                    argument,
                    outer,
                    depth,
                });
                let inside = Some(self.calls.len() - 1);
                results.extend(self.all(files, &files.kind(function).operands(), inside));
            }
        }
        results
    }

    /// The attributes of the sets among `values`, as far as they have literal names.
    pub fn attributes(&mut self, files: &Files, values: &[Inflow]) -> BTreeMap<String, Attribute> {
        let mut attributes = BTreeMap::<_, Attribute>::new();
        for &value in values {
            let Inflow::Set(set, inside, guard) = value else {
                continue;
            };
            for (name, member) in files.members(set).unwrap_or_default().named {
                let values = self.of(files, member.value, inside);
                let (_, all) = attributes.entry(name).or_insert((member.key, Vec::new()));
                all.extend(guarded(&values, guard).chain(guard.map(Inflow::Units)));
            }
        }
        attributes
    }

    /// `values`, and all that flows into the names and attributes of its sets, outermost first.
    pub fn deep(&mut self, files: &Files, values: &[Inflow]) -> Vec<Inflow> {
        let mut all = values.to_vec();
        let mut seen: HashSet<_> = all.iter().copied().collect();
        let mut next = 0;
        while let Some(&value) = all.get(next) {
            next += 1;
            if let Inflow::Set(set, inside, _) = value {
                let inner = self.all(files, &files.kind(set).operands(), inside);
                all.extend(inner.into_iter().filter(|&value| seen.insert(value)));
            }
        }
        all
    }
}
