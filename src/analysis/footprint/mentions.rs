//! Breaks all that a unit tells its programs into keys and values.

use std::collections::BTreeMap;
use std::fmt;

use systemd_unit::DirectoryKind;
use systemd_unit::syntax::literal_words;

use crate::analysis::shell;
use crate::node::units::{NodeUnit, read_lines};

/// The settings whose values name files that must exist, or addresses to listen at.
const SETTINGS: [&str; 20] = [
    "EnvironmentFile",
    "LoadCredential",
    "LoadCredentialEncrypted",
    "WorkingDirectory",
    "ReadWritePaths",
    "ReadOnlyPaths",
    "BindPaths",
    "BindReadOnlyPaths",
    "RequiresMountsFor",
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
    /// A key in the configuration file of this name.
    File {
        name: String,
        key: String,
    },
}

impl fmt::Display for UnitPart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Setting(key) => write!(f, "`{key}=`"),
            Self::Variable(name) => write!(f, "the variable `{name}`"),
            Self::Command => f.write_str("its command line"),
            Self::Script => f.write_str("its script"),
            Self::Configuration(key) => write!(f, "its setting `{key}`"),
            Self::File { name, key } => write!(f, "`{key}` in its file {name}"),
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
    /// It is a path with the prefix `-`, which may be missing.
    pub is_optional: bool,
    /// It is one string of structured data, and not the rest of a line.
    pub is_one_value: bool,
}

impl Mention {
    pub fn is_argument(&self) -> bool {
        matches!(self.source, UnitPart::Command | UnitPart::Script)
    }

    pub fn has_word(&self, words: &[&str]) -> bool {
        self.key.iter().any(|word| words.contains(&word.as_str()))
    }

    pub fn ends_in(&self, words: &[&str]) -> bool {
        self.key
            .last()
            .is_some_and(|last| words.contains(&last.as_str()))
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

/// `lines` are the unit's [`command_lines`].
pub fn of(
    unit: &NodeUnit,
    triggers: &[&NodeUnit],
    lines: &[(UnitPart, Vec<String>)],
) -> Vec<Mention> {
    let mut mentions = Vec::new();
    for (name, value) in unit.environment() {
        if !name.ends_with("PATH") || !value.contains(":/nix/store/") {
            mentions.push(mention(0, &name, &value, UnitPart::Variable(name.clone())));
        }
    }
    for unit in triggers.iter().chain([&unit]) {
        add_settings(unit, &mut mentions);
    }
    for (option, text) in &unit.configuration {
        // Such an option holds lines of the program's own file, each with a key of its own.
        let mut settings = Vec::new();
        match option.ends_with("extraConfig") {
            true => read_lines(&text.replace(';', ";\n"), &mut settings),
            false => settings.push((option.clone(), text.clone())),
        }
        mentions.extend(settings.iter().map(|(key, value)| Mention {
            is_borrowed: unit.shares_configuration,
            is_one_value: !option.ends_with("extraConfig"),
            ..mention(2, key, value, UnitPart::Configuration(option.clone()))
        }));
    }
    for (index, (source, command)) in lines.iter().enumerate() {
        add_arguments(3 + index, source, command, &mut mentions);
    }
    for (index, file) in unit.files.iter().enumerate() {
        for (key, value) in file.settings() {
            let is_in = |quote| file.text.contains(&format!("{quote}{value}{quote}"));
            let source = UnitPart::File {
                name: file.name.clone(),
                key: key.clone(),
            };
            mentions.push(Mention {
                is_borrowed: unit.shares_configuration || unit.borrowed_files.contains(&file.name),
                is_one_value: value.starts_with('/')
                    && value.contains(' ')
                    && ['"', '\''].into_iter().any(is_in),
                ..mention(3 + lines.len() + index, &key, &value, source)
            });
        }
    }
    mentions
}

fn mention(group: usize, key: &str, value: &str, source: UnitPart) -> Mention {
    Mention {
        key: key_words(key),
        value: value.to_owned(),
        source,
        group,
        is_borrowed: false,
        is_optional: false,
        is_one_value: false,
    }
}

fn add_settings(unit: &NodeUnit, mentions: &mut Vec<Mention>) {
    for key in SETTINGS {
        for value in unit.values(key) {
            // A negated condition needs nothing, and a bind mount needs its source only.
            let values = match key {
                _ if value.trim_start_matches('|').starts_with('!') => Vec::new(),
                _ if key.ends_with("Paths") || key == "RequiresMountsFor" => literal_words(&value),
                _ => vec![value],
            };
            for value in &values {
                let path = value.trim_start_matches(['-', '+', '|']);
                let source = path.split(':').next().filter(|_| key.starts_with("Bind"));
                mentions.push(Mention {
                    is_optional: value.starts_with('-'),
                    ..mention(1, key, source.unwrap_or(path), UnitPart::Setting(key))
                });
            }
        }
    }
}

/// The key of an argument is the flag before it. For a program that only reads, it is `file`.
fn add_arguments(group: usize, source: &UnitPart, command: &[String], mentions: &mut Vec<Mention>) {
    let reads = matches!(
        shell::program(command),
        Some(("<" | "cat" | "source" | ".", _))
    );
    let is_key = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    let mut flag = "";
    for (at, word) in command.iter().enumerate() {
        let pair = word
            .split_once('=')
            .filter(|(key, _)| key.chars().all(is_key));
        let is_flag = word.starts_with('-') && pair.is_none();
        let (key, value) = match pair {
            Some(pair) => pair,
            None if is_flag => ("", word.as_str()),
            None if reads && at > 0 => ("file", word.as_str()),
            None => (flag, word.as_str()),
        };
        mentions.push(mention(group, key, value, source.clone()));
        flag = if is_flag { word } else { "" };
    }
}

/// The unit's commands, those that they give to a shell, and those of its scripts.
pub fn command_lines(unit: &NodeUnit) -> Vec<(UnitPart, Vec<String>)> {
    let variables = variables(unit);
    let mut lines = Vec::new();
    for mut command in unit.commands() {
        let is_shell = |words: &[String]| words[0].ends_with("sh") && words[1] == "-c";
        let shell = command.windows(3).position(is_shell);
        let inline = shell.map(|at| shell::commands(&command.remove(at + 2), &variables));
        let all = [command].into_iter().chain(inline.into_iter().flatten());
        lines.extend(all.map(|words| (UnitPart::Command, words)));
    }
    let files = unit.files.iter().filter(|file| file.is_shell_script());
    for script in unit.scripts.iter().chain(files.map(|file| &file.text)) {
        let commands = shell::commands(script, &variables).into_iter();
        lines.extend(commands.map(|words| (UnitPart::Script, words)));
    }
    lines
}

/// The variables with which the unit's scripts start.
fn variables(unit: &NodeUnit) -> BTreeMap<String, String> {
    let mut variables = unit.environment();
    for kind in DirectoryKind::ALL {
        if let [name] = unit.list(&kind.key()).as_slice() {
            variables.insert(kind.variable(), format!("{}/{name}", kind.root()));
        }
    }
    variables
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
    words
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
        .collect()
}
