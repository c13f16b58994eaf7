//! Environment files, with the quotes of systemd's `EnvironmentFile=` and the `export` of a shell.

use anyhow::{Context, Result};

/// The value of the last assignment to `name`.
pub fn variable(file: &[u8], name: &str) -> Result<Option<Vec<u8>>> {
    let file = str::from_utf8(file).ok().context("it is not UTF-8")?;
    let file = file.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let mut rest = file.as_str();
    let mut found = None;
    while !rest.is_empty() {
        let (line, next) = rest.split_once('\n').unwrap_or((rest, ""));
        let is_comment = line.trim_start().starts_with(['#', ';']);
        let Some((key, _)) = line.split_once('=').filter(|_| !is_comment) else {
            rest = next;
            continue;
        };
        let mut after = rest[key.len() + 1..]
            .trim_start_matches([' ', '\t'])
            .chars();
        let value = value(&mut after).context("a quote is not closed")?;
        rest = after.as_str();
        let words = Vec::from_iter(key.split_whitespace());
        if words == [name] || words == ["export", name] {
            found = Some(value.into_bytes());
        }
    }
    Ok(found)
}

/// Reads a value and the end of its last line.
fn value(text: &mut std::str::Chars) -> Option<String> {
    let mut value = String::new();
    // The length of the value without the blanks at its end.
    let mut length = 0;
    // Inside bare text, a quote and a `#` are ordinary characters.
    let mut is_bare = false;
    while let Some(next) = text.next().filter(|&next| next != '\n') {
        match next {
            ' ' | '\t' | '\r' => {
                value.push(next);
                continue;
            }
            '#' if !is_bare && value.len() > length => {
                text.find(|&next| next == '\n');
                break;
            }
            '\'' | '"' if !is_bare => quoted(text, next, &mut value)?,
            '\\' => value.extend(text.next().filter(|&next| next != '\n')),
            _ => {
                is_bare = true;
                value.push(next);
            }
        }
        length = value.len();
    }
    value.truncate(length);
    Some(value)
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

#[cfg(test)]
mod tests {
    fn read(file: &str) -> Option<String> {
        let value = super::variable(file.as_bytes(), "A").unwrap();
        value.map(|value| String::from_utf8(value).unwrap())
    }

    #[test]
    fn reads_each_way_to_write_a_value() {
        for (file, value) in [
            ("A=b", "b"),
            ("A=\n", ""),
            ("A=b=c==\n", "b=c=="),
            ("export A=b\n", "b"),
            ("  export\tA = b c \n", "b c"),
            ("A=' b\\\"$c '\n", " b\\\"$c "),
            (r#"A="b \"c\" \\ \$d \n'""#, r#"b "c" \ $d \n'"#),
            (r"A='it'\''s'", "it's"),
            ("A=it's #1\nB=c", "it's #1"),
            ("A=#b", "#b"),
            ("A=\"b\" # it's c\n", "b"),
            ("A=b\\\nc\n", "bc"),
            ("A=\"b\nc\"\n", "b\nc"),
            ("A=first\nA=пароль\n", "пароль"),
            ("A=b\nB=\"\nA=inside\n\"\n# A=comment\nAA=c\n", "b"),
        ] {
            assert_eq!(read(file).as_deref(), Some(value), "{file}");
            let windows = format!("\u{feff}{}", file.replace('\n', "\r\n"));
            assert_eq!(read(&windows).as_deref(), Some(value), "{windows}");
        }
    }

    #[test]
    fn finds_nothing_in_other_names() {
        assert_eq!(read("BA=1\nexportA=2\n#A=3\n;A=4\nA\n"), None);
    }

    #[test]
    fn refuses_an_open_quote_without_quoting_the_value() {
        let error = super::variable(b"A='hunter2\n", "A").unwrap_err();
        assert_eq!(format!("{error:#}"), "a quote is not closed");
    }
}
