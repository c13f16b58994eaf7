//! The specifiers of `systemd.unit(5)`, for the units of the system's manager.

use crate::{Name, Parsed};

/// The machine on which units run.
#[derive(Clone, Copy, Debug)]
pub struct Host<'a> {
    pub name: &'a str,
}

impl Host<'_> {
    /// Replaces each specifier. One whose value we do not know is an error.
    pub fn expand(self, unit: Name, text: &str) -> Parsed<String> {
        replace(text, |letter| self.specifier(unit, letter))
    }

    fn specifier(self, unit: Name, letter: char) -> Parsed<String> {
        Ok(match letter {
            'H' => self.name.into(),
            'l' | 'q' => self.name.split('.').next().unwrap_or_default().into(),
            'a' => architecture().into(),
            // These describe the user of the manager, whatever `User=` says.
            'u' | 'g' => "root".into(),
            'U' | 'G' => "0".into(),
            'h' => "/root".into(),
            's' => "/bin/sh".into(),
            'o' => "nixos".into(),
            'D' => "/usr/share".into(),
            'd' => unit.expand("/run/credentials/%n"),
            'm' | 'b' | 'v' | 'w' | 'W' | 'A' | 'B' | 'M' | 'y' | 'Y' => {
                return Err(format!("a container has no value for %{letter}"));
            }
            _ => unit
                .specifier(letter)
                .ok_or_else(|| format!("%{letter} is no specifier; write %% for %"))?,
        })
    }
}

/// Replaces each specifier by the value of its letter.
pub(crate) fn replace<E>(
    text: &str,
    value: impl Fn(char) -> Result<String, E>,
) -> Result<String, E> {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('%') {
        let mut characters = after.chars();
        expanded += before;
        expanded += &match characters.next() {
            Some('%') | None => "%".into(),
            Some(letter) if letter.is_ascii_alphanumeric() => value(letter)?,
            Some(other) => format!("%{other}"),
        };
        rest = characters.as_str();
    }
    Ok(expanded + rest)
}

/// The name that systemd gives the processor.
pub(crate) fn architecture() -> &'static str {
    match std::env::consts::ARCH {
        "x86_64" => "x86-64",
        "aarch64" => "arm64",
        other => other,
    }
}

/// Whether the text has a specifier that systemd itself does not know.
pub(crate) fn has_invalid(text: &str) -> bool {
    let is_invalid = |c: char| c.is_ascii_digit() || "ceFkKOQxXzZ".contains(c);
    let mut parts = text.split("%%");
    parts.any(|part| part.split('%').skip(1).any(|it| it.starts_with(is_invalid)))
}
