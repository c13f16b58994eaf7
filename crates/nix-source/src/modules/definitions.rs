//! The definitions of an option, and which of them count: `mkMerge`, `mkIf` and priorities.

use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::Result;

use super::gaps::Gap;
use crate::expr::{Id, Kind};
use crate::files::Files;

const PLAIN_PRIORITY: i64 = 100;
/// From here on, a definition competes with the default of the option.
const OPTION_DEFAULT_PRIORITY: i64 = 1500;
const PLAIN_ORDER: i64 = 1000;

#[derive(Clone)]
pub enum Presence {
    Sure,
    Maybe(Rc<Gap>),
    /// Under `mkIf false`. The module system still wants the option to exist.
    Never,
}

#[derive(Clone)]
pub struct Definition {
    /// The name before the `=`.
    pub key: Id,
    pub value: Id,
    pub presence: Presence,
    priority: Option<i64>,
    order: Option<i64>,
}

impl Definition {
    pub fn new(key: Id, value: Id, presence: Presence) -> Self {
        Self {
            key,
            value,
            presence,
            priority: None,
            order: None,
        }
    }

    pub fn is_sure(&self) -> bool {
        matches!(self.presence, Presence::Sure)
    }

    pub fn may_count(&self) -> bool {
        !matches!(self.presence, Presence::Never)
    }

    /// Whether it has a priority or an order.
    pub fn is_ranked(&self) -> bool {
        self.priority.is_some() || self.order.is_some()
    }

    fn rank(&self) -> i64 {
        self.priority.unwrap_or(PLAIN_PRIORITY)
    }

    fn with_value(&self, value: Id) -> Self {
        Self {
            value,
            ..self.clone()
        }
    }

    fn doubted(mut self, gap: &Rc<Gap>) -> Self {
        if self.is_sure() {
            self.presence = Presence::Maybe(gap.clone());
        }
        self
    }
}

/// Code that may define an option, and all below it, in a way that the text does not show.
#[derive(Clone)]
pub struct Unseen {
    pub gap: Rc<Gap>,
    /// Whether it may replace plain definitions, and not only add to them.
    pub forces: bool,
}

#[derive(Clone, Default)]
pub struct Definitions {
    pub seen: Vec<Definition>,
    pub unseen: Option<Unseen>,
}

/// The definitions of the names directly below an option.
pub struct Children {
    pub named: BTreeMap<String, Vec<Definition>>,
    pub unseen: Option<Unseen>,
}

impl Children {
    pub fn get(&self, name: &str) -> Definitions {
        Definitions {
            seen: self.named.get(name).cloned().unwrap_or_default(),
            unseen: self.unseen.clone(),
        }
    }
}

impl Files {
    pub fn gap(&self, at: Id, reason: String) -> Rc<Gap> {
        let at = Some(self.first_line(at));
        Rc::new(Gap { reason, at })
    }

    pub fn computed(&self, id: Id) -> Rc<Gap> {
        self.gap(id, format!("{} is computed", self.excerpt(id)))
    }
}

impl Definitions {
    pub fn add_unseen(&mut self, gap: Rc<Gap>, forces: bool) {
        self.unseen.get_or_insert(Unseen { gap, forces }).forces |= forces;
    }

    pub fn sure(&self) -> impl Iterator<Item = &Definition> {
        self.seen.iter().filter(|definition| definition.is_sure())
    }

    /// Why there may be more definitions than the sure ones.
    pub fn doubt(&self) -> Option<Rc<Gap>> {
        let maybe = self.seen.iter().find_map(|seen| match &seen.presence {
            Presence::Maybe(gap) => Some(gap),
            _ => None,
        });
        maybe
            .or(self.unseen.as_ref().map(|unseen| &unseen.gap))
            .cloned()
    }

    fn add_computed(&mut self, files: &Files, definition: &Definition) -> Result<()> {
        match definition.presence {
            Presence::Never => return Ok(()),
            Presence::Sure => files.check_import(definition.value)?,
            Presence::Maybe(_) => {}
        }
        let forces = definition.rank() < PLAIN_PRIORITY || files.may_force(definition.value);
        self.add_unseen(files.computed(definition.value), forces);
        Ok(())
    }

    /// Takes the properties off the values. A property is a call such as `mkIf` or `mkForce`.
    pub fn unwrapped(mut self, files: &Files) -> Self {
        let mut pending = std::mem::take(&mut self.seen);
        pending.reverse();
        while let Some(mut definition) = pending.pop() {
            definition.value = files.follow(definition.value);
            match files.spend(4).and_then(|()| unwrap(files, &definition)) {
                Some(inner) => pending.extend(inner.into_iter().rev()),
                None => self.seen.push(definition),
            }
        }
        self
    }

    /// The definitions that a plain one does not replace.
    pub fn without_weak(self, files: &Files) -> Self {
        let mut this = self.unwrapped(files);
        this.seen.retain(|it| it.rank() <= PLAIN_PRIORITY);
        this
    }

    /// The definitions of an option that its priorities leave, in the order of their merge.
    pub fn settled(self, files: &Files) -> Result<Self> {
        let mut this = self.unwrapped(files);
        for definition in std::mem::take(&mut this.seen) {
            let value = definition.value;
            if !definition.is_ranked()
                && files.type_of(value).is_none()
                && files.members(value).is_none()
            {
                this.add_computed(files, &definition)?;
            } else if definition.may_count() {
                this.seen.push(definition);
            }
        }
        let best = this.sure().map(Definition::rank).min().unwrap_or(i64::MAX);
        this.seen.retain(|definition| definition.rank() <= best);
        let unseen = this.unseen.as_ref();
        let beaten = this.seen.iter().any(|rival| rival.rank() < best)
            || unseen.is_some_and(|unseen| unseen.forces || PLAIN_PRIORITY < best);
        if let Some(gap) = this.doubt().filter(|_| beaten) {
            this.seen = this.seen.into_iter().map(|d| d.doubted(&gap)).collect();
        }
        this.seen.sort_by_key(|d| d.order.unwrap_or(PLAIN_ORDER));
        for definition in &mut this.seen {
            (definition.priority, definition.order) = (None, None);
        }
        Ok(this)
    }

    /// Splits by name. The properties of a group of options pass down to each of them.
    pub fn children(self, files: &Files) -> Result<Children> {
        self.unwrapped(files).entries(files)
    }

    /// Splits by name, and takes off no property. This suits the settled definitions of a set
    /// with free names.
    pub fn entries(mut self, files: &Files) -> Result<Children> {
        let mut named = BTreeMap::<_, Vec<_>>::new();
        for definition in std::mem::take(&mut self.seen) {
            let members = files
                .members(definition.value)
                .filter(|set| definition.order.is_none() && !set.named.contains_key("_type"));
            let Some(members) = members else {
                self.add_computed(files, &definition)?;
                continue;
            };
            for member in members.unnamed {
                let forces = definition.rank() < PLAIN_PRIORITY || files.may_force(member.value);
                if definition.may_count() {
                    self.add_unseen(files.computed(member.key), forces);
                }
            }
            for (name, member) in members.named {
                named.entry(name).or_default().push(Definition {
                    key: member.key,
                    ..definition.with_value(member.value)
                });
            }
        }
        let unseen = self.unseen;
        Ok(Children { named, unseen })
    }

    /// The definitions at `path`, which passes only through groups of options.
    pub fn below(self, files: &Files, path: &[&str]) -> Result<Self> {
        path.iter()
            .try_fold(self, |group, name| Ok(group.children(files)?.get(name)))
    }
}

/// The definitions inside the outermost property of a value, if it has one.
///
/// The module system takes off conditions and merges, then one priority, then one order.
fn unwrap(files: &Files, outer: &Definition) -> Option<Vec<Definition>> {
    if let &Kind::If(condition, yes, no) = files.kind(outer.value) {
        let gap = files.computed(condition);
        let live = outer.may_count();
        let branches = [yes, no].into_iter().filter(|_| live);
        return Some(
            branches
                .map(|value| outer.with_value(value).doubted(&gap))
                .collect(),
        );
    }
    let (name, arguments) = files
        .lib_call(outer.value)
        .filter(|_| outer.order.is_none())?;
    let (&content, parameters) = arguments.split_last()?;
    let mut inner = outer.with_value(content);
    match (name.as_str(), parameters) {
        ("mkBefore", []) => inner.order = Some(500),
        ("mkAfter", []) => inner.order = Some(1500),
        ("mkOrder", &[order]) => inner.order = Some(files.int(order)?),
        _ if outer.priority.is_some() => return None,
        ("mkForce", []) => inner.priority = Some(50),
        ("mkDefault", []) => inner.priority = Some(1000),
        ("mkOverride", &[priority]) => {
            inner.priority = Some(
                files
                    .int(priority)
                    .filter(|&p| p < OPTION_DEFAULT_PRIORITY)?,
            );
        }
        ("mkIf", &[condition]) => match files.boolean(condition) {
            Some(true) => {}
            Some(false) => inner.presence = Presence::Never,
            None => inner = inner.doubted(&files.computed(condition)),
        },
        ("mkMerge", []) => {
            let (mut parts, unknown) = files.items(content);
            if let Some(unknown) = unknown {
                // What is unknown of the list stands for the definitions in it.
                if files.type_of(unknown).is_some() {
                    return None;
                }
                parts.push(unknown);
            }
            return Some(
                parts
                    .into_iter()
                    .map(|part| outer.with_value(part))
                    .collect(),
            );
        }
        _ => return None,
    }
    Some(vec![inner])
}
