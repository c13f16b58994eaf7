//! One pass over the tokens, which bounds the height of the syntax tree before it is built.
//!
//! rnix recurses without a limit into lists and chains of operators. It also accepts a few
//! things that Nix does not, and those are refused here.

use rnix::SyntaxKind::{self, *};

use super::{Mistake, mistake};

const MAX_NESTING: usize = 200;
const MAX_CHAIN: usize = 1000;
/// At each token of `a.b.c…` or `1+1+1…`, rnix reads to the end to see whether it is a path.
const MAX_WORD: usize = 4096;

/// The inside of a pair of brackets, of a string, or of `let … in`, `with …;` or `assert …;`.
#[derive(Default)]
struct Level<'a> {
    opener: &'a str,
    closer: Option<SyntaxKind>,
    at: usize,
    /// The operators and arguments since the last `;` or `,`.
    links: usize,
    /// The dots of the attribute path that is being read.
    dots: usize,
    /// The greatest height of an operand since the last `;` or `,`.
    below: usize,
    height: usize,
    after_operand: bool,
}

impl Level<'_> {
    fn operand(&mut self) {
        let juxtaposed = std::mem::replace(&mut self.after_operand, true);
        if juxtaposed {
            self.dots = 0;
            // In these, one operand after another is no application.
            let flat = [TOKEN_R_BRACK, TOKEN_STRING_END];
            self.links += usize::from(!self.closer.is_some_and(|kind| flat.contains(&kind)));
        }
    }
}

fn closer_of(kind: SyntaxKind) -> Option<SyntaxKind> {
    Some(match kind {
        TOKEN_L_BRACE => TOKEN_R_BRACE,
        TOKEN_L_BRACK => TOKEN_R_BRACK,
        TOKEN_L_PAREN => TOKEN_R_PAREN,
        TOKEN_STRING_START => TOKEN_STRING_END,
        TOKEN_INTERPOL_START => TOKEN_INTERPOL_END,
        TOKEN_LET => TOKEN_IN,
        TOKEN_WITH | TOKEN_ASSERT => TOKEN_SEMICOLON,
        _ => return None,
    })
}

pub fn check(text: &str) -> Result<(), Mistake> {
    let mut outer = Vec::new();
    let mut level = Level::default();
    let mut previous = TOKEN_WHITESPACE;
    let mut inheriting = false;
    let mut end = 0;
    for (kind, token) in rnix::tokenize(text) {
        let at = end;
        end += token.len();
        check_token(kind, token, at, &level)?;
        if kind.is_trivia() {
            continue;
        }
        let word = text[end..]
            .bytes()
            .take_while(|b| b.is_ascii_alphanumeric() || b"_.+-".contains(b));
        if [TOKEN_DOT, TOKEN_ADD, TOKEN_SUB, TOKEN_FLOAT].contains(&kind)
            && word.take(MAX_WORD).count() == MAX_WORD
        {
            return mistake(
                at,
                format!("code without a space is longer than the limit of {MAX_WORD} bytes"),
            );
        }
        if (previous, kind) == (TOKEN_LET, TOKEN_L_BRACE) {
            // The old `let { … }` has no `in`.
            level.closer = Some(TOKEN_R_BRACE);
        } else if let Some(closer) = closer_of(kind) {
            level.operand();
            let inner = Level {
                opener: token,
                closer: Some(closer),
                at,
                ..Level::default()
            };
            outer.push(std::mem::replace(&mut level, inner));
            if outer.len() > MAX_NESTING {
                let limit = format!("the limit of {MAX_NESTING} levels");
                return mistake(at, format!("brackets nest deeper than {limit}"));
            }
        } else if let Some(parent) = outer.pop_if(|_| level.closer == Some(kind)) {
            let height = std::mem::replace(&mut level, parent).height;
            level.below = level.below.max(height + 1);
        } else {
            match kind {
                TOKEN_R_BRACE | TOKEN_R_BRACK | TOKEN_R_PAREN | TOKEN_INTERPOL_END | TOKEN_IN => {
                    return mistake(at, format!("syntax error: unexpected `{token}`"));
                }
                TOKEN_SEMICOLON | TOKEN_COMMA => {
                    (level.links, level.dots, level.below) = (0, 0, 0);
                    (level.after_operand, inheriting) = (false, false);
                }
                TOKEN_INHERIT => inheriting = true,
                TOKEN_IDENT if inheriting && previous == TOKEN_IDENT && level.opener != "(" => {}
                TOKEN_DOT => (level.dots, level.after_operand) = (level.dots + 1, false),
                TOKEN_STRING_CONTENT => level.operand(),
                kind if kind.is_fn_arg() && kind != TOKEN_OR => level.operand(),
                _ => (level.links, level.dots, level.after_operand) = (level.links + 1, 0, false),
            }
        }
        previous = kind;
        level.below = level.below.max(level.dots);
        level.height = level.height.max(level.links + level.below);
        if level.height > MAX_CHAIN {
            let links = "operators, arguments and attributes";
            let limit = format!("the limit of {MAX_CHAIN}");
            return mistake(at, format!("a chain of {links} is longer than {limit}"));
        }
    }
    match level.closer {
        Some(_) => unclosed(&level),
        None => Ok(()),
    }
}

fn unclosed(level: &Level) -> Result<(), Mistake> {
    let message = format!("syntax error: this `{}` is never closed", level.opener);
    mistake(level.at, message)
}

fn check_token(kind: SyntaxKind, token: &str, at: usize, level: &Level) -> Result<(), Mistake> {
    let character = |offset: usize| {
        let character = token[offset..].chars().next().unwrap_or_default();
        let code = u32::from(character);
        let message = match character {
            '\u{feff}' => "Nix refuses a byte order mark; save the file without it".into(),
            _ if character.is_ascii_graphic() => {
                let start: String = token.chars().take_while(|&c| c != '\n').take(30).collect();
                format!("syntax error: unexpected `{start}`")
            }
            _ => format!("syntax error: the character U+{code:04X} can only stand in a string"),
        };
        mistake(at + offset, message)
    };
    match kind {
        TOKEN_ERROR if level.closer == Some(TOKEN_STRING_END) => unclosed(level),
        TOKEN_ERROR => character(0),
        TOKEN_WHITESPACE => token
            .find(|c| !" \t\r\n".contains(c))
            .map_or(Ok(()), character),
        // Nix ends the comment there, and rnix would hide the code that follows.
        TOKEN_COMMENT if token.starts_with('#') => match token.trim_end().find('\r') {
            Some(offset) => mistake(at + offset, "a line ends in CR alone; use LF or CRLF"),
            None => Ok(()),
        },
        _ => Ok(()),
    }
}
