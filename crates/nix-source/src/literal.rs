//! What an expression certainly is. No function is ever called; `None` means unknown.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::path::PathBuf;

use anyhow::Result;

use crate::expr::{Id, Kind, Member};
use crate::files::Files;
use crate::path::{normalize, shown};

const MAX_HOPS: usize = 1000;

/// The attributes of a set.
#[derive(Default)]
pub struct Members {
    pub named: BTreeMap<String, Member>,
    /// Those whose names are unknown.
    pub unnamed: Vec<Member>,
}

/// The type of a Nix value.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Int,
    Float,
    Str,
    Path,
    Set,
    List,
    Function,
    Bool,
    Null,
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Int => "an integer",
            Self::Float => "a float",
            Self::Str => "a string",
            Self::Path => "a path",
            Self::Set => "a set",
            Self::List => "a list",
            Self::Function => "a function",
            Self::Bool => "a Boolean",
            Self::Null => "null",
        })
    }
}

impl Files {
    /// Follows variables, attributes of literal sets and `import`s as far as they go.
    pub(crate) fn follow(&self, mut id: Id) -> Id {
        for _ in 0..MAX_HOPS {
            match self.descend(|| self.step(id)) {
                Some(next) => id = next,
                None => break,
            }
        }
        id
    }

    fn step(&self, id: Id) -> Option<Id> {
        match self.kind(id) {
            Kind::Alias(bound) => Some(*bound),
            Kind::With { name, sets } => {
                let mut members = sets.iter().map(|&set| self.member(set, name));
                members.find(|member| *member != Some(None))??
            }
            Kind::Select {
                from,
                keys,
                default,
            } => {
                let mut value = *from;
                for &key in keys {
                    match self.member(value, &self.string(key)?)? {
                        Some(member) => value = member,
                        None => return *default,
                    }
                }
                Some(value)
            }
            Kind::If(condition, yes, no) => Some(*if self.boolean(*condition)? { yes } else { no }),
            _ => Some(self.open(&self.imported(id)?).ok()?.root),
        }
    }

    /// The path of `import path`.
    fn imported(&self, id: Id) -> Option<PathBuf> {
        match self.kind(id) {
            Kind::Apply(function, arguments) if arguments.len() == 1 => {
                self.is_import(*function).then(|| self.path(arguments[0]))?
            }
            _ => None,
        }
    }

    pub(crate) fn is_import(&self, id: Id) -> bool {
        matches!(self.kind(id), Kind::Global(name) if name == "import")
    }

    /// Fails if [`Self::follow`] stopped at `id` because an `import` cannot work.
    pub(crate) fn check_import(&self, id: Id) -> Result<()> {
        let Some(path) = self.imported(id) else {
            return Ok(());
        };
        let file = self.open(&path).map_err(|error| self.error(id, error))?;
        let mut hops = std::iter::successors(Some(file.root), |&id| self.step(id)).take(MAX_HOPS);
        if hops.any(|hop| hop == id) {
            let name = shown(&file.path);
            return Err(self.error(id, format!("import cycle: {name} leads back here")));
        }
        Ok(())
    }

    /// The value of an attribute, or `Some(None)` if the set certainly lacks it.
    pub fn member(&self, set: Id, name: &str) -> Option<Option<Id>> {
        let set = self.follow(set);
        if let Kind::Set(set) = self.kind(set) {
            let member = set.named.get(name);
            if member.is_some() || set.computed.is_empty() {
                return Some(member.map(|member| member.value));
            }
        }
        let members = self.members(set)?;
        let member = members.named.get(name).map(|member| member.value);
        (member.is_some() || members.unnamed.is_empty()).then_some(member)
    }

    /// Whether `set` certainly has nothing at `path`.
    pub fn lacks(&self, set: Id, path: &[&str]) -> bool {
        path.split_first().is_some_and(|(name, rest)| {
            let member = self.member(set, name);
            member.is_some_and(|member| member.is_none_or(|inner| self.lacks(inner, rest)))
        })
    }

    pub fn members(&self, id: Id) -> Option<Members> {
        let mut members = Members::default();
        self.descend(|| match self.kind(self.follow(id)) {
            Kind::Set(set) => {
                self.spend(set.named.len())?;
                members.named = set.named.clone();
                for &member in &set.computed {
                    match self.string(member.key) {
                        Some(name) if !members.named.contains_key(&name) => {
                            members.named.insert(name, member);
                        }
                        _ => members.unnamed.push(member),
                    }
                }
                Some(())
            }
            Kind::Update(sets) => sets.iter().try_for_each(|&set| {
                let set = self.members(set).filter(|set| set.unnamed.is_empty())?;
                members.named.extend(set.named);
                Some(())
            }),
            _ => None,
        })?;
        Some(members)
    }

    /// The elements that a list certainly has, and its first part that is unknown.
    pub fn items(&self, id: Id) -> (Vec<Id>, Option<Id>) {
        let (mut items, mut unknown) = (Vec::new(), None);
        let mut pending = vec![id];
        while let Some(part) = pending.pop() {
            let part = self.follow(part);
            match self.kind(part) {
                Kind::List(list) if self.spend(list.len()).is_some() => items.extend(list),
                Kind::Concat(parts) if self.spend(parts.len()).is_some() => {
                    pending.extend(parts.iter().rev());
                }
                _ => unknown = unknown.or(Some(part)),
            }
        }
        match self.spend(0) {
            Some(()) => (items, unknown),
            None => (Vec::new(), Some(id)),
        }
    }

    pub fn string(&self, id: Id) -> Option<String> {
        self.descend(|| match self.kind(self.follow(id)) {
            Kind::Str(text) => self.spend(text.len() / 64).map(|()| text.clone()),
            Kind::Join(parts) => parts.iter().map(|&part| self.string(part)).collect(),
            _ => None,
        })
    }

    /// Whether a string or a list certainly has something other than white space in it.
    pub fn is_filled(&self, id: Id) -> bool {
        let id = self.follow(id);
        let any = |parts: &[Id]| parts.iter().any(|&part| self.is_filled(part));
        let is_filled = self.descend(|| {
            Some(match self.kind(id) {
                Kind::Str(text) => !text.trim().is_empty(),
                Kind::Path(_) => true,
                Kind::Join(parts) | Kind::List(parts) | Kind::Concat(parts) => any(parts),
                Kind::If(_, yes, no) => self.is_filled(*yes) && self.is_filled(*no),
                Kind::Apply(function, arguments) => {
                    let path = self.argument_path(*function)?;
                    let name = path.rsplit('.').next()?;
                    let gives_path = name.starts_with("getExe")
                        || path.starts_with(".pkgs.") && name.starts_with("write");
                    let joins = name.starts_with("escape") || name == "concatStringsSep";
                    gives_path || joins && self.is_filled(*arguments.last()?)
                }
                _ => false,
            })
        });
        is_filled == Some(true)
    }

    pub(crate) fn path(&self, id: Id) -> Option<PathBuf> {
        self.descend(|| match self.kind(self.follow(id)) {
            Kind::Path(path) => Some(path.clone()),
            Kind::Join(parts) => parts[1..]
                .iter()
                .try_fold(self.path(parts[0])?, |path, &part| {
                    let mut path = path.into_os_string();
                    path.push(self.string(part)?);
                    Some(normalize(path.as_ref()))
                }),
            _ => None,
        })
    }

    pub(crate) fn int(&self, id: Id) -> Option<i64> {
        match self.kind(self.follow(id)) {
            Kind::Int(number) => Some(*number),
            _ => None,
        }
    }

    pub(crate) fn boolean(&self, id: Id) -> Option<bool> {
        match self.kind(self.follow(id)) {
            Kind::Global(name) => name.parse().ok(),
            _ => None,
        }
    }

    pub(crate) fn is_null(&self, id: Id) -> bool {
        matches!(self.kind(self.follow(id)), Kind::Global(name) if name == "null")
    }

    /// The type of a value, which is often known where the value is not.
    pub(crate) fn type_of(&self, id: Id) -> Option<Shape> {
        Some(match self.kind(self.follow(id)) {
            Kind::Int(_) => Shape::Int,
            Kind::Float => Shape::Float,
            Kind::Str(_) => Shape::Str,
            Kind::Path(_) => Shape::Path,
            Kind::Join(parts) => match self.descend(|| self.type_of(parts[0]))? {
                Shape::Set => return None,
                other => other,
            },
            Kind::List(_) | Kind::Concat(_) => Shape::List,
            // A set with `_type` is a property, such as `mkIf`, written out.
            Kind::Set(set) if !set.named.contains_key("_type") => Shape::Set,
            Kind::Function { .. } => Shape::Function,
            _ if self.is_null(id) => Shape::Null,
            _ => self.boolean(id).map(|_| Shape::Bool)?,
        })
    }

    /// The name and the arguments of a call of a function of nixpkgs' `lib`.
    pub(crate) fn lib_call(&self, id: Id) -> Option<(String, Vec<Id>)> {
        let Kind::Apply(function, arguments) = self.kind(id) else {
            return None;
        };
        if let Some((name, first)) = self.descend(|| self.lib_call(self.follow(*function))) {
            return Some((name, [&first[..], arguments].concat()));
        }
        let path = self.argument_path(*function)?;
        let name = path.strip_prefix(".pkgs").unwrap_or(&path);
        let name = name.strip_prefix(".lib.")?;
        let name = name.strip_prefix("modules.").unwrap_or(name);
        Some((name.into(), arguments.clone()))
    }

    /// `.lib.mkIf` for what is that attribute of a module's argument.
    fn argument_path(&self, id: Id) -> Option<String> {
        self.descend(|| match self.kind(self.follow(id)) {
            Kind::Param { name: None, .. } => Some(String::new()),
            Kind::Param {
                name: Some(name), ..
            } => Some(format!(".{name}")),
            Kind::Select { from, keys, .. } => keys
                .iter()
                .try_fold(self.argument_path(*from)?, |path, &key| {
                    Some(format!("{path}.{}", self.string(key)?))
                }),
            Kind::With { name, sets } => {
                // Only the `mk…` functions are asked for, and `builtins` has none of them.
                let lacks = |set| {
                    matches!(self.kind(set), Kind::Global(_))
                        || self.member(set, name) == Some(None)
                };
                let set = sets.iter().find(|&&set| !lacks(set))?;
                Some(format!("{}.{name}", self.argument_path(*set)?))
            }
            _ => None,
        })
    }

    /// Whether an unknown value may come with a priority that beats a plain definition.
    pub(crate) fn may_force(&self, id: Id) -> bool {
        let (mut pending, mut seen) = (vec![id], HashSet::new());
        while let Some(id) = pending.pop() {
            if !seen.insert(id) {
                continue;
            }
            let kind = self.kind(id);
            let forces = |name: &str| {
                name == "_type"
                    || name.starts_with("mk")
                        && (name.contains("Force") || name.contains("Override"))
            };
            match kind {
                _ if self.spend(1).is_none() => return true,
                Kind::Str(name) | Kind::With { name, .. } if forces(name) => return true,
                Kind::Apply(function, arguments) if self.is_import(*function) => {
                    let file = self.path(arguments[0]).map(|path| self.open(&path));
                    pending.extend(file.and_then(Result::ok).map(|file| file.root));
                }
                _ => {}
            }
            pending.extend(kind.operands());
        }
        false
    }
}
