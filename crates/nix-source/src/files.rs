//! The parsed files. Each is read once, when it is first asked for.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::fmt::Display;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Error, Result, anyhow, ensure};
use elsa::FrozenVec;

use crate::expr::{Expr, Id, Kind};
use crate::parse::parse;
use crate::path::{resolve, shown};

const MAX_MIB: u64 = 16;
/// How deep the search for a value recurses before the value counts as unknown.
const MAX_DEPTH: usize = 100;

/// Bytes of a source file.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Span {
    pub file: PathBuf,
    pub bytes: Range<usize>,
}

pub struct File {
    pub path: PathBuf,
    pub text: String,
    pub(crate) exprs: Vec<Expr>,
    pub root: Id,
}

#[derive(Default)]
pub struct Files {
    parsed: FrozenVec<Box<File>>,
    by_path: RefCell<HashMap<PathBuf, Result<usize, String>>>,
    /// How many steps a search may take. Each binding can double the size of a value, so a short
    /// text could otherwise keep a search busy for ever. The allowance grows with each file.
    allowance: Cell<usize>,
    spent: Cell<usize>,
    depth: Cell<usize>,
}

impl Files {
    /// The file at `path`, or the `default.nix` of that directory.
    pub fn open(&self, path: &Path) -> Result<&File> {
        let mut by_path = self.by_path.borrow_mut();
        let known = by_path.contains_key(path);
        let path = if known { path.into() } else { resolve(path) };
        let entry = by_path.entry(path).or_insert_with_key(|path| {
            let file = self.read(path).map_err(|error| error.to_string())?;
            self.allowance.update(|steps| steps + 20 * file.exprs.len());
            Ok(self.parsed.push_get(Box::new(file)).root.file)
        });
        let number = entry.clone().map_err(Error::msg)?;
        Ok(&self.parsed[number])
    }

    fn read(&self, path: &Path) -> Result<File> {
        let name = shown(path);
        let unreadable = |error| anyhow!("cannot read {name}: {error}");
        let metadata = fs::metadata(path).map_err(unreadable)?;
        ensure!(metadata.is_file(), "{name} is not a regular file");
        ensure!(
            metadata.len() <= MAX_MIB << 20,
            "{name} is larger than the limit of {MAX_MIB} MiB"
        );
        let text = String::from_utf8(fs::read(path).map_err(unreadable)?).map_err(|error| {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            let position = position(path, &String::from_utf8_lossy(valid));
            anyhow!("{position}: the file is not UTF-8; save it in that encoding")
        })?;
        let directory = path.parent().unwrap_or(path);
        let (exprs, root) = parse(&text, directory, self.parsed.len()).map_err(|mistake| {
            anyhow!(
                "{}: {}",
                position(path, &text[..mistake.at]),
                mistake.message
            )
        })?;
        Ok(File {
            path: path.into(),
            text,
            exprs,
            root,
        })
    }

    pub fn file(&self, id: Id) -> &File {
        &self.parsed[id.file]
    }

    /// The files that the path literals of the file at `path` stand for, as imports.
    pub fn named_in(&self, path: &Path) -> Vec<PathBuf> {
        let Ok(file) = self.open(path) else {
            return Vec::new();
        };
        self.refill();
        let ids = (0..file.exprs.len()).map(|index| Id { index, ..file.root });
        ids.filter(|&id| matches!(self.kind(id), Kind::Path(_) | Kind::Join(_)))
            .filter_map(|id| Some(resolve(&self.path(id)?)))
            .collect()
    }

    pub(crate) fn kind(&self, id: Id) -> &Kind {
        &self.file(id).exprs[id.index].kind
    }

    pub fn span(&self, id: Id) -> Span {
        let file = self.file(id);
        Span {
            file: file.path.clone(),
            bytes: file.exprs[id.index].bytes.clone(),
        }
    }

    /// The span of an expression, cut at the end of its first line.
    pub fn first_line(&self, id: Id) -> Span {
        let mut span = self.span(id);
        let line = self.file(id).text[span.bytes.clone()].lines().next();
        span.bytes.end = span.bytes.start + line.map_or(0, str::len);
        span
    }

    /// The start of an expression's text, for a message.
    pub(crate) fn excerpt(&self, id: Id) -> String {
        let text = &self.file(id).text[self.span(id).bytes];
        let line = text.chars().take_while(|c| !c.is_control());
        let start: String = line.take(50).collect();
        let more = if start.len() < text.len() { " …" } else { "" };
        format!("`{}{more}`", start.trim_end())
    }

    /// `file:line:column`.
    pub(crate) fn position(&self, id: Id) -> String {
        let file = self.file(id);
        position(&file.path, &file.text[..self.span(id).bytes.start])
    }

    pub(crate) fn error(&self, id: Id, message: impl Display) -> Error {
        anyhow!("{}: {message}", self.position(id))
    }

    /// Gives the next search the whole allowance of steps.
    pub fn refill(&self) {
        self.spent.set(0);
    }

    /// `None` once the steps are used up.
    pub(crate) fn spend(&self, steps: usize) -> Option<()> {
        self.spent.update(|spent| spent + steps);
        (self.spent.get() < 500_000 + self.allowance.get()).then_some(())
    }

    /// Runs one step of a recursive search. `None` if that is too deep or one too many.
    pub(crate) fn descend<T>(&self, search: impl FnOnce() -> Option<T>) -> Option<T> {
        self.spend(1).filter(|()| self.depth.get() < MAX_DEPTH)?;
        self.depth.update(|depth| depth + 1);
        let found = search();
        self.depth.update(|depth| depth - 1);
        found
    }
}

fn position(path: &Path, before: &str) -> String {
    let line = before.matches('\n').count() + 1;
    let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
    format!("{}:{line}:{column}", shown(path))
}
