//! Finds where an option, a string in it, or a unit stands in the text.

use std::collections::{BTreeMap, HashMap};

use crate::expr::{Id, Kind};
use crate::files::Files;
use crate::flow::{Flow, Inflow};

/// An option as some files define it. What lies below it is found when it is first asked for.
#[derive(Default)]
struct Attribute {
    key: Option<Id>,
    values: Vec<Inflow>,
    below: Option<BTreeMap<String, Attribute>>,
    strings: Option<Strings>,
}

/// The strings in sight of an option.
#[derive(Default)]
struct Strings {
    literal: HashMap<String, Id>,
    /// Interpolations, with their literal pieces. A hole stands between each two.
    patterns: Vec<(Id, Vec<String>)>,
}

#[derive(Default)]
pub struct Locator {
    flow: Flow,
    /// The configuration of each set of files that was searched, by their roots.
    configurations: HashMap<Option<Id>, Attribute>,
    /// The outermost expressions of the files that define the node's options.
    roots: Vec<Id>,
    /// The attribute by which a module inside another expression is recognised.
    marker: &'static str,
    /// For a list, the definitions that count. They are searched before those that lost.
    winners: HashMap<Vec<String>, Vec<Id>>,
}

/// The deepest attribute on the way to an option that the text defines.
struct Found<'a> {
    attribute: &'a mut Attribute,
    flow: &'a mut Flow,
    exact: bool,
}

impl Locator {
    pub fn new(
        roots: Vec<Id>,
        marker: &'static str,
        winners: HashMap<Vec<String>, Vec<Id>>,
    ) -> Self {
        Self {
            roots,
            marker,
            winners,
            ..Self::default()
        }
    }

    /// Searches the file with this root, or else all that define options.
    fn find(&mut self, files: &Files, root: Option<Id>, path: &[impl AsRef<str>]) -> Found<'_> {
        let flow = &mut self.flow;
        let mut attribute = self.configurations.entry(root).or_insert_with(|| {
            let roots = if root.is_some() {
                root.as_slice()
            } else {
                &self.roots
            };
            let values = roots
                .iter()
                .flat_map(|&root| flow.configurations(files, root, self.marker));
            Attribute {
                values: values.collect(),
                ..Attribute::default()
            }
        });
        let mut exact = true;
        for name in path {
            exact = attribute.below(files, flow).contains_key(name.as_ref());
            if !exact {
                break;
            }
            attribute = attribute
                .below(files, flow)
                .get_mut(name.as_ref())
                .expect("it was just seen");
        }
        Found {
            attribute,
            flow,
            exact,
        }
    }

    /// The name of the option at `path`, or of the nearest group above it that the text shows.
    pub fn option(&mut self, files: &Files, path: &[String]) -> Option<Id> {
        self.find(files, None, path).attribute.key
    }

    /// The string `text` in the value of an option, or else the name of the option.
    pub fn item(&mut self, files: &Files, path: &[String], text: &str) -> Option<Id> {
        let winners = self.winners.remove(path).unwrap_or_default();
        let Found {
            attribute, flow, ..
        } = self.find(files, None, path);
        let first = winners
            .iter()
            .flat_map(|&list| flow.of(files, list, None).to_vec());
        attribute.values.splice(..0, first);
        attribute.string(files, flow, text).or(attribute.key)
    }

    /// The definition of this very option in one of the files with these roots.
    pub fn exactly(&mut self, files: &Files, roots: &[Id], path: &[&str]) -> Option<Id> {
        roots.iter().find_map(|&root| {
            let found = self.find(files, Some(root), path);
            found.attribute.key.filter(|_| found.exact)
        })
    }

    /// The definition of a unit in one of the files with these roots.
    pub fn unit(&mut self, files: &Files, roots: &[Id], name: &str) -> Option<Id> {
        let mut candidates = Vec::new();
        for &root in roots {
            for group in ["systemd", "system"] {
                let Found {
                    attribute,
                    flow,
                    exact,
                } = self.find(files, Some(root), &[group, "services"]);
                if !exact {
                    continue;
                }
                if let Some(unit) = attribute.below(files, flow).get(name) {
                    return unit.key;
                }
                candidates.push((0, attribute.string(files, flow, name)));
                candidates.push((1, attribute.key));
            }
            // A unit can also be given as text, or only be named by a target that starts it.
            let file = format!("{name}.service");
            let text = self.find(files, Some(root), &["systemd", "units", &file]);
            candidates.push((0, text.attribute.key.filter(|_| text.exact)));
            let Found {
                attribute,
                flow,
                exact,
            } = self.find(files, Some(root), &["systemd"]);
            if exact {
                let mention = attribute.below(files, flow).get_mut("targets");
                candidates.push((0, mention.and_then(|it| it.string(files, flow, &file))));
                candidates.push((2, attribute.key));
            }
            candidates.push((3, Some(root)));
        }
        candidates.sort_by_key(|&(rank, _)| rank);
        candidates.into_iter().find_map(|(_, id)| id)
    }
}

impl Attribute {
    fn below(&mut self, files: &Files, flow: &mut Flow) -> &mut BTreeMap<String, Attribute> {
        self.below.get_or_insert_with(|| {
            let attributes = flow.attributes(files, &self.values).into_iter();
            let children = attributes.map(|(name, (key, values))| {
                let key = Some(key);
                (
                    name,
                    Attribute {
                        key,
                        values,
                        ..Attribute::default()
                    },
                )
            });
            children.collect()
        })
    }

    /// The string that is `text`, or else the interpolation that spells most of it.
    fn string(&mut self, files: &Files, flow: &mut Flow, text: &str) -> Option<Id> {
        let strings = self
            .strings
            .get_or_insert_with(|| Strings::among(files, &flow.deep(files, &self.values)));
        strings.literal.get(text).copied().or_else(|| {
            let fitting = strings
                .patterns
                .iter()
                .rev()
                .filter(|(_, pieces)| fits(pieces, text));
            let best = fitting.max_by_key(|(_, pieces)| pieces.concat().len());
            best.map(|&(id, _)| id)
        })
    }
}

impl Strings {
    fn among(files: &Files, values: &[Inflow]) -> Self {
        let mut strings = Self::default();
        for value in values {
            if let Inflow::Text(id) = *value {
                strings.add(files, id);
            }
        }
        strings
    }

    fn add(&mut self, files: &Files, id: Id) {
        match (files.kind(id), files.string(id)) {
            (_, Some(text)) => drop(self.literal.entry(text).or_insert(id)),
            (Kind::List(items), _) => items.iter().for_each(|&item| self.add(files, item)),
            (Kind::Join(parts), _) => {
                let (mut pieces, mut piece) = (Vec::new(), String::new());
                for &part in parts {
                    match files.string(part) {
                        Some(text) => piece += &text,
                        None => pieces.push(std::mem::take(&mut piece)),
                    }
                }
                pieces.push(piece);
                if pieces.iter().any(|piece| !piece.is_empty()) {
                    self.patterns.push((id, pieces));
                }
            }
            _ => {}
        }
    }
}

/// Whether an interpolation with these literal pieces can give `text`.
fn fits(pieces: &[String], text: &str) -> bool {
    let [first, middle @ .., last] = pieces else {
        return false;
    };
    let inner = text
        .strip_prefix(first)
        .and_then(|rest| rest.strip_suffix(last));
    inner.is_some_and(|inner| {
        middle
            .iter()
            .try_fold(inner, |rest, piece| Some(rest.split_once(piece)?.1))
            .is_some()
    })
}
