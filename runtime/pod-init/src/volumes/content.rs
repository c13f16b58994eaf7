//! Finds the value of a secret file.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use pod_spec::Content;
use pod_spec::names::AGENT_SECRETS;

use super::tree::At;

/// It remembers what each program printed, because the ciphertext in an image never changes.
#[derive(Default)]
pub struct Contents(HashMap<Vec<String>, Vec<u8>>);

impl Contents {
    pub fn of(&mut self, content: &Content) -> Result<Vec<u8>> {
        match content {
            Content::Key(key) => fs::read(key.file()).at(&key.file()),
            Content::OpenBao(name) => fs::read(Path::new(AGENT_SECRETS).join(name))
                .context("the agent has no value from OpenBao yet"),
            Content::Output { argv, .. } => {
                if !self.0.contains_key(argv) {
                    self.0.insert(argv.clone(), output(argv)?);
                }
                Ok(self.0[argv].clone())
            }
            Content::Template { file, placeholders } => {
                let template = fs::read(file).at(file)?;
                let (mut rest, mut filled) = (template.as_slice(), Vec::new());
                while let Some(&first) = rest.first() {
                    let mut all = placeholders.iter().filter(|(it, _)| !it.is_empty());
                    let found = all.find(|(it, _)| rest.starts_with(it.as_bytes()));
                    match found {
                        Some((_, value)) => filled.extend(self.of(value)?),
                        None => filled.push(first),
                    }
                    rest = &rest[found.map_or(1, |(placeholder, _)| placeholder.len())..];
                }
                Ok(filled)
            }
        }
    }
}

fn output(argv: &[String]) -> Result<Vec<u8>> {
    let (program, arguments) = argv.split_first().context("the command is empty")?;
    let output = Command::new(program)
        .args(arguments)
        .stdin(Stdio::null())
        .output();
    let output = output.with_context(|| format!("cannot run {program}"))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "cannot decrypt: {}",
        complaint.trim()
    );
    Ok(output.stdout)
}
