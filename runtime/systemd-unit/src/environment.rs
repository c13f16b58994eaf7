//! The files that `EnvironmentFile=` names.

/// Who the file was written for.
#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Systemd,
    /// Also takes `export A=b`, and a comment after a quoted value.
    Shell,
}

/// A quote that lasts to the end of the file. systemd takes the assignments all the same.
#[derive(Debug)]
pub struct OpenQuote(pub Vec<(String, String)>);

pub fn is_variable_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// The assignments in their order. Other lines are skipped.
pub fn assignments(file: &str, dialect: Dialect) -> Result<Vec<(String, String)>, OpenQuote> {
    let file = file.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let mut rest = file.as_str();
    let mut found = Vec::new();
    while !rest.is_empty() {
        let (line, next) = rest.split_once('\n').unwrap_or((rest, ""));
        let is_comment = line.trim_start().starts_with(['#', ';']);
        let Some((key, _)) = line.split_once('=').filter(|_| !is_comment) else {
            rest = next;
            continue;
        };
        let mut after = rest[key.len() + 1..].chars();
        let (value, is_closed) = value(&mut after, dialect);
        rest = after.as_str();
        match key.split_whitespace().collect::<Vec<_>>()[..] {
            [name] if dialect == Dialect::Shell || is_variable_name(name) => {
                found.push((name.to_owned(), value));
            }
            ["export", name] if dialect == Dialect::Shell => found.push((name.to_owned(), value)),
            _ => {}
        }
        if !is_closed {
            return Err(OpenQuote(found));
        }
    }
    Ok(found)
}

/// Reads a value and the end of its last line, and tells whether its quotes were closed.
fn value(text: &mut std::str::Chars, dialect: Dialect) -> (String, bool) {
    let mut value = String::new();
    // The length of the value without the blanks at its end.
    let mut length = 0;
    // Inside bare text, a quote and a `#` are ordinary characters.
    let mut is_bare = false;
    let mut follows_quote = false;
    while let Some(next) = text.next().filter(|&next| next != '\n') {
        match next {
            ' ' | '\t' | '\r' => {
                if is_bare || (follows_quote && dialect == Dialect::Shell) {
                    value.push(next);
                }
                continue;
            }
            '#' if !is_bare && value.len() > length => {
                text.find(|&next| next == '\n');
                break;
            }
            '\'' | '"' if !is_bare => {
                follows_quote = true;
                if quoted(text, next, &mut value).is_none() {
                    return (value, false);
                }
            }
            '\\' => {
                is_bare |= dialect == Dialect::Systemd;
                value.extend(text.next().filter(|&next| next != '\n'));
            }
            _ => {
                is_bare = true;
                value.push(next);
            }
        }
        length = value.len();
    }
    value.truncate(length);
    (value, true)
}

fn quoted(text: &mut std::str::Chars, quote: char, value: &mut String) -> Option<()> {
    loop {
        match text.next()? {
            next if next == quote => return Some(()),
            '\\' if quote == '"' => match text.next()? {
                '\n' => {}
                next @ ('"' | '\\' | '$' | '`') => value.push(next),
                next => value.extend(['\\', next]),
            },
            next => value.push(next),
        }
    }
}
