//! Breaks all that a unit tells its programs into keys and values.

use std::fmt;

use crate::node::units::{Unit, words};

/// The settings whose values name files that must exist, or addresses to listen at.
const SETTINGS: [&str; 19] = [
    "EnvironmentFile",
    "LoadCredential",
    "LoadCredentialEncrypted",
    "WorkingDirectory",
    "ReadWritePaths",
    "ReadOnlyPaths",
    "BindPaths",
    "BindReadOnlyPaths",
    "ConditionPathExists",
    "AssertPathExists",
    "PathExists",
    "PathExistsGlob",
    "PathChanged",
    "PathModified",
    "DirectoryNotEmpty",
    "ListenStream",
    "ListenDatagram",
    "ListenSequentialPacket",
    "ListenFIFO",
];

/// The part of a unit in which something stands.
#[derive(Clone, Debug, PartialEq)]
pub enum UnitPart {
    Setting(&'static str),
    Variable(String),
    Command,
    Script,
    Configuration(String),
}

impl fmt::Display for UnitPart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Setting(key) => write!(f, "`{key}=`"),
            Self::Variable(name) => write!(f, "the variable `{name}`"),
            Self::Command => f.write_str("its command line"),
            Self::Script => f.write_str("its script"),
            Self::Configuration(key) => write!(f, "its setting `{key}`"),
        }
    }
}

#[derive(Debug)]
pub struct Mention {
    /// The words of the variable, flag or setting, in lower case. None for a bare argument.
    pub key: Vec<String>,
    pub value: String,
    pub source: UnitPart,
    /// Mentions with one number belong together: a command line, or the environment.
    pub group: usize,
    /// It stands in the configuration of the whole application, so it makes this unit no server.
    pub is_borrowed: bool,
}

impl Mention {
    pub fn is_argument(&self) -> bool {
        matches!(self.source, UnitPart::Command | UnitPart::Script)
    }

    pub fn says_listen(&self) -> bool {
        let is_listen =
            |word: &String| word.starts_with("listen") || word == "bind" || word == "binding";
        match self.source {
            UnitPart::Setting(key) => key.starts_with("Listen"),
            _ => self.key.iter().any(is_listen),
        }
    }
}

pub fn of(unit: &Unit, triggers: &[&Unit]) -> Vec<Mention> {
    let mut mentions = Vec::new();
    let mut add = |group, key: &str, value: &str, source| {
        let (key, value) = (key_words(key), value.to_owned());
        let is_borrowed = unit.shares_configuration && matches!(source, UnitPart::Configuration(_));
        mentions.push(Mention {
            key,
            value,
            source,
            group,
            is_borrowed,
        });
    };
    for (name, value) in unit.environment() {
        if !name.ends_with("PATH") || !value.contains(":/nix/store/") {
            add(0, &name, &value, UnitPart::Variable(name.clone()));
        }
    }
    for unit in triggers.iter().chain([&unit]) {
        for key in SETTINGS {
            for value in unit.values(key).into_iter().chain(unit.common(key)) {
                // A bind mount needs its source only, and a negated condition needs nothing.
                let values = match key {
                    _ if value.trim_start_matches('|').starts_with('!') => Vec::new(),
                    _ if key.ends_with("Paths") => words(&value),
                    _ => vec![value],
                };
                for value in &values {
                    let value = value.trim_start_matches(['-', '+', '|']);
                    let source = value.split(':').next().filter(|_| key.starts_with("Bind"));
                    add(1, key, source.unwrap_or(value), UnitPart::Setting(key));
                }
            }
        }
    }
    for (key, value) in &unit.configuration {
        add(2, key, value, UnitPart::Configuration(key.clone()));
    }
    for (index, (source, command)) in command_lines(unit).into_iter().enumerate() {
        let mut flag = "";
        for word in &command {
            let is_key = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
            let pair = word
                .split_once('=')
                .filter(|(key, _)| key.chars().all(is_key));
            let (key, value) = pair.unwrap_or((flag, word));
            let is_flag = word.starts_with('-') && pair.is_none();
            add(
                3 + index,
                if is_flag { "" } else { key },
                value,
                source.clone(),
            );
            flag = if is_flag { word } else { "" };
        }
    }

    mentions
}

/// The unit's commands, those that they give to a shell, and the lines of its scripts.
pub fn command_lines(unit: &Unit) -> Vec<(UnitPart, Vec<String>)> {
    let mut lines = Vec::new();
    for mut command in unit.commands() {
        let shell =
            (command.windows(3)).position(|words| words[0].ends_with("sh") && words[1] == "-c");
        let inline = shell.map(|at| shell_commands(&command.remove(at + 2)));
        let all = [command].into_iter().chain(inline.into_iter().flatten());
        lines.extend(all.map(|words| (UnitPart::Command, words)));
    }
    let scripts = unit.scripts.iter().flat_map(|text| shell_commands(text));
    lines.extend(scripts.map(|words| (UnitPart::Script, words)));
    lines
}

/// A rough split of a shell script, in which `>` is a word of its own.
fn shell_commands(script: &str) -> Vec<Vec<String>> {
    let script = script
        .replace("\\\n", " ")
        .replace('>', " > ")
        .replace("&&", ";");
    let lines = (script.lines()).filter(|line| !line.trim_start().starts_with('#'));
    let commands = lines.flat_map(|line| line.split([';', '|']));
    commands.map(words).collect()
}

/// `db`, `host` for `DB_HOST`, `--db-host` and `dbHost`.
fn key_words(key: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for character in key.chars() {
        let follows_prefix = ["pg", "db"].contains(&spaced.as_str());
        if follows_prefix || (previous.is_lowercase() && character.is_uppercase()) {
            spaced.push(' ');
        }
        spaced.push(character.to_ascii_lowercase());
        previous = character;
    }
    let words = spaced.split(|c: char| !c.is_ascii_alphanumeric());
    (words.filter(|word| !word.is_empty()).map(str::to_owned)).collect()
}
