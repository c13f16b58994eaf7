//! The text of a string. rnix has this too, but differs from Nix on CR and on escaped white space.

use rnix::ast::{self, AstToken, InterpolPart};
use rowan::ast::AstNode;

/// A run of text of an indented string, one escape, or an interpolation.
enum Piece<'a> {
    Plain(&'a str),
    Escaped(String),
    Hole(ast::Interpol),
}

pub fn parts(string: &ast::Str) -> Vec<InterpolPart<String>> {
    let raw: Vec<_> = string.parts().collect();
    if string
        .syntax()
        .first_token()
        .is_some_and(|it| it.text() == "''")
    {
        return strip_indentation(pieces(&raw));
    }
    let part = |part| match part {
        InterpolPart::<ast::StrContent>::Literal(raw) => {
            InterpolPart::Literal(unescape(raw.syntax().text()))
        }
        InterpolPart::Interpolation(hole) => InterpolPart::Interpolation(hole),
    };
    raw.into_iter().map(part).collect()
}

fn escaped(character: char) -> char {
    match character {
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        other => other,
    }
}

fn unescape(raw: &str) -> String {
    let mut text = String::new();
    let mut characters = raw.chars().peekable();
    while let Some(character) = characters.next() {
        text.push(match character {
            '\\' => characters.next().map_or(character, escaped),
            '\r' => characters.next_if_eq(&'\n').unwrap_or('\n'),
            other => other,
        });
    }
    text
}

fn pieces(raw: &[InterpolPart<ast::StrContent>]) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    for part in raw {
        let mut rest = match part {
            InterpolPart::Literal(text) => text.syntax().text(),
            InterpolPart::Interpolation(hole) => {
                pieces.push(Piece::Hole(hole.clone()));
                continue;
            }
        };
        if pieces.is_empty() {
            rest = rest
                .trim_start_matches(' ')
                .strip_prefix('\n')
                .unwrap_or(rest);
        }
        while let Some((plain, escape)) = rest.split_once("''") {
            let mut characters = escape.chars();
            let text = match characters.next() {
                Some('\'') => "''".into(),
                Some('\\') => characters.next().map(escaped).into_iter().collect(),
                other => other.into_iter().collect(),
            };
            pieces.extend([Piece::Plain(plain), Piece::Escaped(text)]);
            rest = characters.as_str();
        }
        pieces.push(Piece::Plain(rest));
    }
    pieces
}

/// The fewest spaces before the first thing on a line. An escape is a thing, whatever it stands for.
fn least_indentation(pieces: &[Piece]) -> usize {
    let shape = pieces.iter().map(|piece| match piece {
        Piece::Plain(text) => text,
        _ => "x",
    });
    let shape: String = shape.collect();
    let indents = shape.split('\n').filter_map(|line| line.find(|c| c != ' '));
    indents.min().unwrap_or(usize::MAX)
}

fn strip_indentation(mut pieces: Vec<Piece>) -> Vec<InterpolPart<String>> {
    let indentation = least_indentation(&pieces);
    if let Some(Piece::Plain(last)) = pieces.last_mut()
        && last.trim_end_matches(' ').ends_with('\n')
    {
        *last = last.trim_end_matches(' ');
    }
    let (mut parts, mut text) = (Vec::new(), String::new());
    let mut to_drop = indentation;
    for piece in pieces {
        let characters = match &piece {
            Piece::Plain(text) => text.chars(),
            Piece::Escaped(text) => text.chars(),
            Piece::Hole(hole) => {
                parts.push(InterpolPart::Literal(std::mem::take(&mut text)));
                parts.push(InterpolPart::Interpolation(hole.clone()));
                to_drop = 0;
                continue;
            }
        };
        for character in characters {
            if character == ' ' && to_drop > 0 {
                to_drop -= 1;
                continue;
            }
            to_drop = if character == '\n' { indentation } else { 0 };
            text.push(character);
        }
    }
    parts.push(InterpolPart::Literal(text));
    parts
}
