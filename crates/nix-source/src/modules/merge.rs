//! Merges the definitions of an option by its type, and records what stays unknown.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use anyhow::{Error, Result};
use serde_json::{Map, Value};

use super::definitions::{Children, Definition, Definitions, Presence};
use super::gaps::{Gap, Gaps};
use super::types::Type;
use crate::expr::Id;
use crate::files::Files;
use crate::literal::Shape;

pub enum Merged {
    /// The option keeps its default.
    Absent,
    Unknown(Rc<Gap>),
    /// What the value certainly holds. Gaps tell where it may hold more.
    Known(Value),
}

/// What it means when a module sets a name that the types lack.
#[derive(Clone, Copy)]
pub enum OtherNames {
    /// It has no bearing on the result.
    Ignored,
    /// It is an option that only evaluation reads, and goes into [`Gaps::unread`].
    Unread,
    /// It is unread too, unless it is one letter from a known option or this function says that
    /// no declaration has it. Then it is refused as misspelt.
    Checked(fn(&str) -> bool),
}

pub struct Merger<'a> {
    pub files: &'a Files,
    pub gaps: Gaps,
    /// For each list, the values of the definitions that count.
    pub lists: HashMap<Vec<String>, Vec<Id>>,
    pub other_names: OtherNames,
    /// How many gaps were recorded.
    doubts: usize,
}

/// The path of the option `name` below `path`.
pub fn below(path: &[String], name: &str) -> Vec<String> {
    [path, &[name.to_owned()]].concat()
}

impl<'a> Merger<'a> {
    pub fn new(files: &'a Files) -> Self {
        Self {
            files,
            gaps: Gaps::default(),
            lists: HashMap::new(),
            other_names: OtherNames::Ignored,
            doubts: 0,
        }
    }

    pub fn gap(&mut self, path: &[String], gap: &Gap) {
        self.doubts += 1;
        self.gaps.insert(path.to_vec(), gap.clone());
    }

    /// Merges the definitions of the option at `path`.
    pub fn option(&mut self, path: &[String], of: &Type, given: Definitions) -> Result<Merged> {
        let merged = match of {
            Type::Ignored => Merged::Absent,
            Type::Defined(inner) => self.option(path, inner, given.without_weak(self.files))?,
            Type::Group(fields) => {
                self.refuse_other_types(path, &given, &[Shape::Set])?;
                self.fields(path, fields, given)?
            }
            _ => self.value(path, of, given.settled(self.files)?)?,
        };
        if let Merged::Unknown(gap) = &merged {
            self.gap(path, gap);
        }
        Ok(merged)
    }

    fn value(&mut self, path: &[String], of: &Type, given: Definitions) -> Result<Merged> {
        let files = self.files;
        let Some(first) = given.sure().next().cloned() else {
            return Ok(given.doubt().map_or(Merged::Absent, Merged::Unknown));
        };
        match of {
            Type::Required(inner) => self.value(path, inner, given),
            Type::NullOr(inner) => {
                let null = files.is_null(first.value);
                let typed = |other: &&Definition| files.type_of(other.value).is_some();
                let differs = |other: &&Definition| files.is_null(other.value) != null;
                let other = given.sure().filter(typed).find(differs).cloned();
                match other {
                    Some(other) if typed(&&first) => Err(self.conflict(path, &first, &other)),
                    Some(_) => Ok(Merged::Unknown(files.computed(first.value))),
                    None if null => self.scalar(path, &Type::Enum(vec![Value::Null]), &given),
                    None => self.value(path, inner, given),
                }
            }
            Type::ListOf(inner) => {
                self.refuse_other_types(path, &given, &[Shape::List])?;
                self.list(path, inner, &given)
            }
            Type::AttrsOf(inner) => {
                let children = self.entries(path, given)?;
                let mut entries = Map::new();
                for name in children.named.keys() {
                    match self.option(&below(path, name), inner, children.get(name))? {
                        Merged::Absent => {}
                        Merged::Unknown(gap) => self.gap(path, &gap),
                        Merged::Known(value) => drop(entries.insert(name.clone(), value)),
                    }
                }
                Ok(Merged::Known(entries.into()))
            }
            Type::Submodule(fields) => {
                self.refuse_non_modules(path, &given)?;
                self.fields(path, fields, given)
            }
            _ => self.scalar(path, of, &given),
        }
    }

    /// The entries of an option that is a set with free names.
    pub fn entries(&mut self, path: &[String], settled: Definitions) -> Result<Children> {
        self.refuse_other_types(path, &settled, &[Shape::Set])?;
        let children = settled.entries(self.files)?;
        if let Some(unseen) = &children.unseen {
            self.gap(path, &unseen.gap);
        }
        Ok(children)
    }

    fn fields(
        &mut self,
        path: &[String],
        fields: &BTreeMap<String, Type>,
        given: Definitions,
    ) -> Result<Merged> {
        let key = given.seen.first().map(|definition| definition.key);
        let children = given.children(self.files)?;
        if let Some(unseen) = &children.unseen {
            self.gap(path, &unseen.gap);
        }
        self.check_names(path, fields, &children)?;
        let (mut values, mut unknown) = (Map::new(), None);
        for (name, of) in fields {
            let field = below(path, name);
            match (self.option(&field, of, children.get(name))?, of, key) {
                (Merged::Known(value), ..) => drop(values.insert(name.clone(), value)),
                (Merged::Unknown(gap), Type::Required(_), _) => unknown = Some(gap),
                (Merged::Absent, Type::Required(_), Some(key)) => {
                    let message = format!("`{}` needs a value: {of}", field.join("."));
                    return Err(self.files.error(key, message));
                }
                _ => {}
            }
        }
        Ok(unknown.map_or(Merged::Known(values.into()), Merged::Unknown))
    }

    fn list(&mut self, path: &[String], of: &Type, given: &Definitions) -> Result<Merged> {
        if let Some(gap) = given.doubt() {
            self.gap(path, &gap);
        }
        let lists = given.sure().map(|definition| definition.value);
        self.lists.insert(path.to_vec(), lists.collect());
        let mut values = Vec::new();
        for definition in given.sure() {
            let (items, unknown) = self.files.items(definition.value);
            if let Some(unknown) = unknown {
                self.files.check_import(unknown)?;
                if self
                    .files
                    .type_of(unknown)
                    .is_some_and(|found| found != Shape::List)
                {
                    return Err(self.mismatch(path, Shape::List, unknown));
                }
                self.gap(path, &self.files.computed(unknown));
            }
            for item in items {
                let seen = vec![Definition::new(item, item, Presence::Sure)];
                let doubts = self.doubts;
                match self.option(path, of, Definitions { seen, unseen: None })? {
                    Merged::Known(value) if self.doubts == doubts => values.push(value),
                    _ => {}
                }
            }
        }
        Ok(Merged::Known(values.into()))
    }

    fn scalar(&mut self, path: &[String], of: &Type, given: &Definitions) -> Result<Merged> {
        let files = self.files;
        let mut doubt = given.doubt();
        let mut known: Option<(&Definition, Value)> = None;
        for definition in given.sure() {
            let id = definition.value;
            let as_path = || files.path(id).filter(|_| matches!(of, Type::Path));
            let value = files
                .string(id)
                .map(Value::from)
                .or_else(|| files.int(id).map(Value::from))
                .or_else(|| files.boolean(id).map(Value::from))
                .or_else(|| files.is_null(id).then_some(Value::Null))
                .or_else(|| as_path().map(|path| path.to_string_lossy().into()));
            match (value, &known) {
                (Some(value), _) if !of.accepts(&value) => return Err(self.mismatch(path, of, id)),
                (Some(value), Some((first, other))) if value != *other => {
                    return Err(self.conflict(path, first, definition));
                }
                (Some(value), _) => known = Some((definition, value)),
                (None, _) => match (files.type_of(id), of) {
                    (Some(Shape::Str), Type::Int(..) | Type::Bool) => {
                        return Err(self.mismatch(path, of, id));
                    }
                    (None | Some(Shape::Str | Shape::Int), _)
                    | (Some(Shape::Path | Shape::Set), Type::Path) => {
                        doubt = Some(files.computed(id))
                    }
                    _ => return Err(self.mismatch(path, of, id)),
                },
            }
        }
        if let Some(gap) = &doubt {
            self.gap(path, gap);
        }
        let known = known.map(|(_, value)| Merged::Known(value));
        Ok(known
            .or(doubt.map(Merged::Unknown))
            .unwrap_or(Merged::Absent))
    }

    pub fn refuse_non_modules(&self, path: &[String], given: &Definitions) -> Result<()> {
        self.refuse_other_types(path, given, &[Shape::Set, Shape::Function, Shape::Path])
    }

    fn refuse_other_types(
        &self,
        path: &[String],
        given: &Definitions,
        allowed: &[Shape],
    ) -> Result<()> {
        let wrong = |found| !allowed.contains(&found);
        match given
            .sure()
            .find(|other| self.files.type_of(other.value).is_some_and(wrong))
        {
            Some(definition) => Err(self.mismatch(path, allowed[0], definition.value)),
            None => Ok(()),
        }
    }

    fn check_names(
        &mut self,
        path: &[String],
        fields: &BTreeMap<String, Type>,
        children: &Children,
    ) -> Result<()> {
        for (name, given) in &children.named {
            if fields.contains_key(name) || name == "_module" {
                continue;
            }
            let option = below(path, name);
            let is_near = |field: &String| strsim::osa_distance(name, field) <= 1;
            let may_exist = match self.other_names {
                OtherNames::Ignored => return Ok(()),
                OtherNames::Unread => true,
                OtherNames::Checked(declared) => declared(name) && !fields.keys().any(is_near),
            };
            if may_exist {
                let reason = format!("only evaluation reads `{}`", option.join("."));
                let gap = self.files.gap(given[0].key, reason);
                self.gaps.unread.insert(option, Gap::clone(&gap));
                continue;
            }
            let certain = |d: &&Definition| !matches!(d.presence, Presence::Maybe(_));
            let Some(definition) = given.iter().find(certain) else {
                let reason = format!("`{name}` is no option, and may be defined");
                self.gap(path, &self.files.gap(given[0].key, reason));
                continue;
            };
            let likeness = |field: &&String| (strsim::jaro_winkler(name, field) * 1000.0) as u32;
            let nearest = fields.keys().max_by_key(likeness).unwrap_or(name);
            let option = option.join(".");
            let message = format!("there is no option `{option}`; the nearest is `{nearest}`");
            return Err(self.files.error(definition.key, message));
        }
        Ok(())
    }

    fn mismatch(&self, path: &[String], wanted: impl std::fmt::Display, value: Id) -> Error {
        let (option, found) = (path.join("."), self.files.excerpt(value));
        self.files.error(
            value,
            format!("`{option}` needs {wanted} here, not {found}"),
        )
    }

    fn conflict(&self, path: &[String], one: &Definition, other: &Definition) -> Error {
        let files = self.files;
        let message = format!(
            "`{}` has conflicting definitions: {} here, and {} at {}; \
             remove one, or use `lib.mkForce` or `lib.mkDefault`",
            path.join("."),
            files.excerpt(other.value),
            files.excerpt(one.value),
            files.position(one.value),
        );
        files.error(other.value, message)
    }
}
