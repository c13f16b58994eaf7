//! The syntax of a unit file, as `systemd.syntax(7)` has it. Like systemd, it skips what is malformed.

#[derive(Debug, PartialEq)]
pub struct Assignment {
    pub section: String,
    pub key: String,
    pub value: String,
}

pub fn assignments(text: &str) -> Vec<Assignment> {
    let mut section = String::new();
    let mut found = Vec::new();
    for line in joined_lines(text) {
        let line = line.trim_ascii();
        if let Some(header) = line.strip_prefix('[') {
            section = header.strip_suffix(']').unwrap_or_default().to_owned();
        } else if let Some((key, value)) = line.split_once('=') {
            found.push(Assignment {
                section: section.clone(),
                key: key.trim_ascii().to_owned(),
                value: value.trim_ascii().to_owned(),
            });
        }
    }
    found
}

/// The lines without comments. A final backslash joins two, unless it is escaped itself.
fn joined_lines(text: &str) -> Vec<String> {
    let lines = text.trim_start_matches('\u{feff}').lines();
    let mut joined = Vec::new();
    let mut current = String::new();
    for line in lines.filter(|line| !line.trim_ascii_start().starts_with(['#', ';'])) {
        current += line;
        let backslashes = line.len() - line.trim_end_matches('\\').len();
        if backslashes % 2 == 1 {
            current.pop();
            current.push(' ');
        } else {
            joined.push(std::mem::take(&mut current));
        }
    }
    joined.push(current);
    joined
}

/// Splits at white space outside quotes, drops the quotes, and resolves the escapes.
pub fn words(value: &str) -> Vec<String> {
    raw_words(value).0.into_iter().map(unquote).collect()
}

/// The words of `ReadWritePaths=` and its like, where a backslash only protects the next character.
pub fn literal_words(value: &str) -> Vec<String> {
    let literal = |raw| without_quotes(raw, false);
    raw_words(value).0.into_iter().map(literal).collect()
}

/// The words as they are written, and whether the last quote is closed.
pub(crate) fn raw_words(value: &str) -> (Vec<&str>, bool) {
    let mut words = Vec::new();
    let mut start = None;
    let mut quote = None;
    let mut characters = value.char_indices();
    while let Some((at, character)) = characters.next() {
        if quote.is_none() && character.is_ascii_whitespace() {
            words.extend(start.take().map(|start| &value[start..at]));
            continue;
        }
        start.get_or_insert(at);
        match character {
            '\\' => drop(characters.next()),
            '"' | '\'' if quote.is_none() => quote = Some(character),
            _ if quote == Some(character) => quote = None,
            _ => {}
        }
    }
    words.extend(start.map(|start| &value[start..]));
    (words, quote.is_none())
}

/// Drops the quotes of one word, and resolves its escapes.
pub(crate) fn unquote(raw: &str) -> String {
    unescape(&without_quotes(raw, true))
}

fn without_quotes(raw: &str, keeps_escapes: bool) -> String {
    let mut word = String::new();
    let mut quote = None;
    let mut characters = raw.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => {
                word.extend(keeps_escapes.then_some('\\'));
                word.extend(characters.next());
            }
            '"' | '\'' if quote.is_none() => quote = Some(character),
            _ if quote == Some(character) => quote = None,
            _ => word.push(character),
        }
    }
    word
}

/// Resolves the escapes of C. One that systemd does not know stays as it is.
pub fn unescape(text: &str) -> String {
    let mut bytes = Vec::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        let (resolved, length) = escape(after).unwrap_or((vec![b'\\'], 0));
        bytes.extend(before.bytes().chain(resolved));
        rest = &after[length..];
    }
    bytes.extend(rest.bytes());
    String::from_utf8_lossy(&bytes).into()
}

/// The bytes that the text after a backslash stands for, and the length of that text.
fn escape(text: &str) -> Option<(Vec<u8>, usize)> {
    let byte = |digits, radix| Some(vec![u8::from_str_radix(digits, radix).ok()?]);
    let character = |digits| {
        let character = char::from_u32(u32::from_str_radix(digits, 16).ok()?)?;
        Some(character.to_string().into_bytes())
    };
    Some(match text.chars().next()? {
        'x' => (byte(text.get(1..3)?, 16)?, 3),
        '0'..='7' => (byte(text.get(..3)?, 8)?, 3),
        'u' => (character(text.get(1..5)?)?, 5),
        'U' => (character(text.get(1..9)?)?, 9),
        letter => {
            let at = "abfnrtvs\\\"'".find(letter)?;
            (vec![b"\x07\x08\x0c\n\r\t\x0b \\\"'"[at]], 1)
        }
    })
}
