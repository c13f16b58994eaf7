//! Adds names to lists in the source, where the text shows for certain what that does.

mod definitions;
mod import;
mod layout;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;

pub use self::definitions::{expanded, joined_lists, split_definition};
pub use self::import::{imports, with_import};
use self::layout::Layout;
pub use self::layout::{definition, quote};
use crate::expr::{Id, Kind};
use crate::files::Files;
use crate::modules::{Definition, Definitions, Modules};

pub struct EditRules<'a> {
    /// How many names the path of an option has. Those before the last are groups of options, and
    /// further names are attributes of the option's value.
    pub option_length: usize,
    /// If not every file is known to be a module, the group of options by which one is recognised.
    /// A new list then goes only into a set that has this name, or the first of the list's own path.
    pub marker: Option<&'a str>,
    /// Whether a file may be changed at all.
    pub may_edit: &'a dyn Fn(&Path) -> bool,
}

/// Names for the list `option`.
pub struct Addition<'a> {
    pub option: Vec<&'a str>,
    pub names: Vec<&'a str>,
    /// Whether one more plain definition would add to the list, if evaluation has told that. It
    /// would not if the definitions that count have a priority.
    pub merges: Option<bool>,
}

pub struct Rewrite {
    pub path: PathBuf,
    pub old: String,
    pub new: String,
}

#[derive(Default)]
pub struct Edits<'a> {
    pub rewrites: Vec<Rewrite>,
    /// The additions to lists that are computed, or that stand in no file that can be written.
    pub left: Vec<&'a Addition<'a>>,
}

#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
enum Spot {
    List(Id),
    /// A set that stands for this many names of the option.
    Set(Id, usize),
}

struct Editor<'a> {
    files: &'a Files,
    modules: &'a Modules,
    rules: &'a EditRules<'a>,
    /// For each file, by its root, the expressions that use each expression.
    users: HashMap<Id, HashMap<Id, Vec<Id>>>,
}

/// The files as they are with the names added. Nothing is written.
pub fn edit<'a>(
    files: &Files,
    modules: &Modules,
    rules: &EditRules,
    additions: &'a [Addition<'a>],
) -> Result<Edits<'a>> {
    let mut editor = Editor {
        files,
        modules,
        rules,
        users: HashMap::new(),
    };
    let mut edits = Edits::default();
    // The new lists of one set that differ only in their last name go in together.
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for addition in additions {
        files.refill();
        let parent = &addition.option[..addition.option.len() - 1];
        match editor.spot(addition)? {
            Some(spot) => groups
                .entry((Reverse(parent), spot))
                .or_default()
                .push(addition),
            None => edits.left.push(addition),
        }
    }
    let mut layouts = BTreeMap::new();
    for ((_, spot), group) in groups {
        let (Spot::List(id) | Spot::Set(id, _)) = spot;
        let file = files.file(id);
        let layout = layouts
            .entry(file.root)
            .or_insert_with(|| Layout::new(&file.text));
        let bytes = files.span(id).bytes;
        match spot {
            Spot::List(_) => layout.extend_list(bytes, &group[0].names),
            Spot::Set(_, depth) => {
                let lists = group.iter().map(|it| (&it.option[depth..], &it.names[..]));
                layout.extend_set(bytes, &lists.collect::<Vec<_>>());
            }
        }
    }
    for (root, layout) in layouts {
        let file = files.file(root);
        edits.rewrites.push(Rewrite {
            path: file.path.clone(),
            old: file.text.clone(),
            new: layout.finish(),
        });
    }
    Ok(edits)
}

impl Editor<'_> {
    fn spot(&mut self, addition: &Addition) -> Result<Option<Spot>> {
        let files = self.files;
        // The definitions of the whole configuration, then of each further name of the option.
        let mut levels = Vec::new();
        let mut given = self.modules.config.clone();
        for (depth, name) in addition.option.iter().enumerate() {
            levels.push(given.clone().unwrapped(files));
            // Priorities are settled at an option and inside its value, but not at a group.
            let level = if depth >= self.rules.option_length {
                given.settled(files)?
            } else {
                given
            };
            given = level.children(files)?.get(name);
        }
        if let Some(list) = self.literal_list(given.clone().settled(files)?) {
            return Ok(Some(Spot::List(list)));
        }
        // Where the node's own files compute the list, the operator knows best how to extend it.
        let given = given.unwrapped(files);
        let may_edit = self.rules.may_edit;
        let is_own = |it: &Definition| it.may_count() && may_edit(&files.file(it.key).path);
        if given.seen.iter().any(is_own) {
            return Ok(None);
        }
        // A new plain definition would replace a weak one, and lose to a strong one.
        let is_ranked = |level: &Definitions| {
            let competes = |it: &Definition| it.is_ranked() && it.may_count();
            level.seen.iter().any(competes)
        };
        let may_compete = is_ranked(&given)
            || levels.get(self.rules.option_length).is_some_and(is_ranked)
            || given.unseen.is_some_and(|it| it.forces);
        if !addition.merges.unwrap_or(!may_compete) {
            return Ok(None);
        }
        let mut spots = Vec::new();
        for (depth, level) in levels.iter().enumerate() {
            for definition in level.sure().filter(|it| !it.is_ranked()) {
                let (set, rest) = (definition.value, &addition.option[depth..]);
                if let Some(present) = self.room_for(set, rest)
                    && (depth + present > 0 || self.is_module(set))
                    && self.can_change(set, definition.key)
                {
                    spots.push((depth + present, depth, set));
                }
            }
        }
        // The set that has most of the option's name. The entry's own come last, and win a tie.
        let best = spots
            .into_iter()
            .max_by_key(|&(names, depth, _)| (names, depth));
        Ok(best.map(|(_, depth, set)| Spot::Set(set, depth)))
    }

    fn is_module(&self, set: Id) -> bool {
        let has = |name| matches!(self.files.member(set, name), Some(Some(_)));
        self.rules.marker.is_none_or(has)
    }

    /// The last list in brackets of a definition that counts and that has nothing computed.
    fn literal_list(&mut self, settled: Definitions) -> Option<Id> {
        let files = self.files;
        settled
            .sure()
            .collect::<Vec<_>>()
            .into_iter()
            .rev()
            .find_map(|definition| {
                let (items, unknown) = files.items(definition.value);
                let is_literal =
                    unknown.is_none() && items.iter().all(|&it| files.string(it).is_some());
                let parts = match files.kind(definition.value) {
                    Kind::Concat(parts) => parts.iter().rev().map(|&it| files.follow(it)).collect(),
                    _ => vec![definition.value],
                };
                parts.into_iter().filter(|_| is_literal).find(|&part| {
                    matches!(files.kind(part), Kind::List(_))
                        && self.can_change(part, definition.key)
                })
            })
    }

    /// If `path = …;` can be added to the braces of `set`, how many of its names are there already.
    fn room_for(&self, mut set: Id, path: &[&str]) -> Option<usize> {
        for (present, name) in path.iter().enumerate() {
            let Kind::Set(members) = self.files.kind(set) else {
                return None;
            };
            if !members.computed.is_empty() || present == 0 && !members.braces {
                return None;
            }
            match members.named.get(*name) {
                Some(member) => set = member.value,
                None => return Some(present),
            }
        }
        None
    }

    /// Whether the file of `id` can be written, and only the definition with `key` uses `id`.
    fn can_change(&mut self, mut id: Id, key: Id) -> bool {
        let files = self.files;
        let file = files.file(id);
        let users = self.users.entry(file.root).or_insert_with(|| {
            let mut users = HashMap::<_, Vec<_>>::new();
            for (index, expr) in file.exprs.iter().enumerate() {
                for operand in expr.kind.operands() {
                    users.entry(operand).or_default().push(Id { index, ..id });
                }
            }
            users
        });
        let is_live = |user: &&Id| {
            !matches!(files.kind(**user), Kind::Alias(_))
                || users.contains_key(user)
                || **user == file.root
        };
        let is_writable = file
            .path
            .metadata()
            .is_ok_and(|it| !it.permissions().readonly())
            && (self.rules.may_edit)(&file.path);
        for _ in 0..file.exprs.len() {
            if id == key || id == file.root {
                return is_writable;
            }
            let live: Vec<_> = users
                .get(&id)
                .into_iter()
                .flatten()
                .filter(is_live)
                .collect();
            let &[&user] = &live[..] else { return false };
            if let Kind::Set(set) = files.kind(user) {
                let mut members = set.named.values().chain(&set.computed);
                return is_writable && members.any(|member| member.key == key);
            }
            id = user;
        }
        false
    }
}
