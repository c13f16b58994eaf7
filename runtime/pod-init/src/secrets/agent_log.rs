//! The agent's log, without the values that Go puts into the errors of a template.

use std::io::{self, BufRead, Write};

/// How an error inside a template of `Request::template` starts.
const IN_TEMPLATE: &str = "executing \"secret ";
/// Reasons that quote only the template.
const HARMLESS: [&str; 3] = ["map has no entry", "can't evaluate field", "nil pointer"];

pub fn copy(from: impl BufRead, mut to: impl Write) -> io::Result<()> {
    let mut hiding = false;
    for line in from.split(b'\n') {
        let line = String::from_utf8_lossy(&line?).into_owned();
        if hiding && !starts_entry(&line) {
            continue;
        }
        let reason = line.find(IN_TEMPLATE).and_then(|start| {
            let end = start + line[start..].find(">: ")?;
            Some(line.split_at(end + ">: ".len()))
        });
        let secret = reason.filter(|(_, why)| !HARMLESS.iter().any(|safe| why.starts_with(safe)));
        hiding = secret.is_some();
        let line = match secret {
            Some((place, _)) => format!("{place}failed (the reason can hold the secret)\n"),
            None => line + "\n",
        };
        to.write_all(line.as_bytes())?;
    }
    Ok(())
}

/// An entry starts with a time and a level. Other lines continue the previous entry.
fn starts_entry(line: &str) -> bool {
    line.starts_with(|first: char| first.is_ascii_digit())
        && [" [ERR", " [WARN"].iter().any(|level| line.contains(level))
}

#[cfg(test)]
mod tests;
