//! From the text of one file to its expressions. It refuses what Nix refuses when it parses.

mod bindings;
mod limits;
mod lower;
mod strings;

use std::panic::resume_unwind;
use std::path::Path;
use std::thread;

use rnix::{ParseError, SyntaxKind};

use super::expr::{Expr, Id};

/// The parser has a stack of its own, which the highest tree within the limits fills to a quarter.
const STACK_BYTES: usize = 32 << 20;

/// A mistake at a byte of the text.
pub struct Mistake {
    pub at: usize,
    pub message: String,
}

fn mistake<T>(at: impl Into<usize>, message: impl Into<String>) -> Result<T, Mistake> {
    Err(Mistake {
        at: at.into(),
        message: message.into(),
    })
}

/// The expressions of the file with the number `file`, and the outermost one.
pub fn parse(text: &str, directory: &Path, file: usize) -> Result<(Vec<Expr>, Id), Mistake> {
    limits::check(text)?;
    let work = || {
        let parsed = rnix::Root::parse(text);
        match parsed.errors().first() {
            None => lower::lower(&parsed.tree(), directory, file),
            Some(error) => Err(explain(error, text)),
        }
    };
    thread::scope(|scope| {
        match thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, work)
        {
            Ok(worker) => worker.join().unwrap_or_else(|panic| resume_unwind(panic)),
            Err(error) => mistake(0_usize, format!("cannot start the parser: {error}")),
        }
    })
}

fn explain(error: &ParseError, text: &str) -> Mistake {
    let (at, wanted) = match error {
        ParseError::UnexpectedWanted(_, range, wanted) => (range.start().into(), &wanted[..]),
        ParseError::Unexpected(range)
        | ParseError::UnexpectedExtra(range)
        | ParseError::UnexpectedDoubleBind(range)
        | ParseError::DuplicatedArgs(range, _) => (range.start().into(), &[][..]),
        ParseError::UnexpectedEOFWanted(wanted) => (text.trim_end().len(), &wanted[..]),
        ParseError::RecursionLimitExceeded => {
            let message =
                "functions and conditions nest deeper than the limit of 512 levels".into();
            return Mistake { at: 0, message };
        }
        _ => (text.trim_end().len(), &[][..]),
    };
    let found = match rnix::tokenize(text[at..].trim_end()).next() {
        Some((_, token)) => format!("`{}`", token.chars().take(30).collect::<String>()),
        None => "end of file".into(),
    };
    let wanted = match wanted {
        [SyntaxKind::TOKEN_SEMICOLON] => ", expected `;`",
        [SyntaxKind::TOKEN_ASSIGN] => ", expected `=`",
        [SyntaxKind::TOKEN_COLON] => ", expected `:`",
        [SyntaxKind::TOKEN_THEN] => ", expected `then`",
        [SyntaxKind::TOKEN_ELSE] => ", expected `else`",
        _ => "",
    };
    let message = format!("syntax error: unexpected {found}{wanted}");
    Mistake { at, message }
}
