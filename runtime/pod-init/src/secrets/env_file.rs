//! Environment files, with the quotes of systemd's `EnvironmentFile=` and the `export` of a shell.

use anyhow::{Context, Result};
use systemd_unit::environment::{Dialect, assignments};

/// The value of the last assignment to `name`.
pub fn variable(file: &[u8], name: &str) -> Result<Option<Vec<u8>>> {
    let file = str::from_utf8(file).ok().context("it is not UTF-8")?;
    let all = assignments(file, Dialect::Shell)
        .ok()
        .context("a quote is not closed")?;
    let last = all.into_iter().rfind(|(key, _)| key == name);
    Ok(last.map(|(_, value)| value.into_bytes()))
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
