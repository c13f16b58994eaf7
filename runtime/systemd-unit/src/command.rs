//! The command lines of `ExecStart=` and its kin, as `systemd.service(5)` has them.

use std::collections::BTreeMap;

use crate::Parsed;
use crate::syntax::{raw_words, unquote};

#[derive(Clone, Debug, PartialEq)]
pub struct Command {
    /// An absolute path, or a name to search for.
    pub program: String,
    /// The prefix `-`.
    pub may_fail: bool,
    /// The prefixes `+` and `!`: the command runs as root, whatever `User=` says.
    pub privileged: bool,
    /// Only the prefix `+` takes a command out of the sandbox.
    pub is_sandboxed: bool,
    /// With `argv[0]`, and with variables not yet replaced.
    words: Vec<String>,
    /// The prefix `:`.
    literal: bool,
}

impl Command {
    /// Reads the commands of one line, between which stands a lone `;`.
    pub(crate) fn parse_line(
        line: &str,
        expand: impl Fn(&str) -> Parsed<String>,
    ) -> Parsed<Vec<Self>> {
        let (words, is_closed) = raw_words(line);
        if !is_closed {
            return Err("a quote is not closed".into());
        }
        let commands = words.split(|&word| word == ";");
        commands
            .filter(|words| !words.is_empty())
            .map(|words| Self::parse(words, &expand))
            .collect()
    }

    fn parse(raw: &[&str], expand: impl Fn(&str) -> Parsed<String>) -> Parsed<Self> {
        let first = unquote(raw[0]);
        let program = first.trim_start_matches(['-', '@', ':', '+', '!', '|']);
        let prefixes = &first[..first.len() - program.len()];
        if prefixes.contains('|') {
            return Err("the prefix | needs a login shell".into());
        }
        let program = expand(program)?;
        if program.is_empty() || (program.contains('/') && !program.starts_with('/')) {
            return Err(format!("`{program}` is no absolute path and no plain name"));
        }
        let mut words = Vec::new();
        if !prefixes.contains('@') {
            words.push(program.clone());
        }
        for &word in &raw[1..] {
            words.push(match word {
                "\\;" => ";".into(),
                _ => expand(&unquote(word))?,
            });
        }
        if words.is_empty() {
            return Err("the prefix @ needs a word after the program".into());
        }
        Ok(Self {
            program,
            may_fail: prefixes.contains('-'),
            // `!!` has an effect only on kernels without ambient capabilities.
            privileged: prefixes.contains('+') || prefixes.matches('!').count() == 1,
            is_sandboxed: !prefixes.contains('+'),
            words,
            literal: prefixes.contains(':'),
        })
    }

    /// The arguments, from `argv[0]` on. A word `$A` gives the words of the variable, and `${A}`
    /// gives its exact value.
    pub fn arguments(&self, variables: &BTreeMap<String, String>) -> Vec<String> {
        if self.literal {
            return self.words.clone();
        }
        let value = |name: &str| variables.get(name).map_or("", String::as_str);
        let mut arguments = Vec::new();
        for word in &self.words {
            match word.strip_prefix('$') {
                Some(name) if !name.starts_with(['{', '$']) => {
                    arguments.extend(raw_words(value(name)).0.into_iter().map(strip_quotes));
                }
                _ => arguments.push(substitute(word, value)),
            }
        }
        arguments
    }
}

fn substitute<'a>(word: &str, value: impl Fn(&str) -> &'a str) -> String {
    let mut result = String::new();
    let mut rest = word;
    while let Some((before, after)) = rest.split_once('$') {
        result += before;
        let braced = after.strip_prefix('{').and_then(|it| it.split_once('}'));
        // The forms of a shell, such as `${A:-b}`, stay as they are.
        if let Some((name, after)) = braced.filter(|(name, _)| !name.contains(':')) {
            result += value(name);
            rest = after;
        } else {
            result.push('$');
            rest = after.strip_prefix('$').unwrap_or(after);
        }
    }
    result + rest
}

/// In a variable's value a backslash only protects the next character.
fn strip_quotes(word: &str) -> String {
    let mut result = String::new();
    let mut quote = None;
    let mut characters = word.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => result.extend(characters.next()),
            '"' | '\'' if quote.is_none() => quote = Some(character),
            _ if quote == Some(character) => quote = None,
            _ => result.push(character),
        }
    }
    result
}
