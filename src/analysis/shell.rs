//! The commands of a shell script, from the syntax tree of tree-sitter's grammar for Bash.

use std::collections::BTreeMap;

use tree_sitter::{Node as Syntax, Parser};

/// What stands in a word for a part that is only known when the script runs.
const UNKNOWN: &str = "$_";
/// A longer value is no path or address. A script can double a variable on every line.
const LONGEST_VALUE: usize = 4096;

/// Every command that the script may run, as its words, wherever it is nested.
///
/// Other parts take the form of a command too: a redirection is `[">", path]` or `["<", path]`, a
/// test is `["test", "-f", path]`, an assignment is `["NAME=value"]`, and a line of a here-document
/// is an `echo` of its words. A variable is replaced if it is among `variables`, or if the script
/// has assigned to it before.
pub fn commands(script: &str, variables: &BTreeMap<String, String>) -> Vec<Vec<String>> {
    let mut parser = Parser::new();
    parser
        .set_language(&tree_sitter_bash::LANGUAGE.into())
        .expect("the grammar fits this version of tree-sitter");
    let tree = parser.parse(script, None).expect("nothing cancels parsing");
    let mut shell = Shell {
        script,
        variables: variables.clone(),
        commands: Vec::new(),
    };
    let mut pending = vec![tree.root_node()];
    while let Some(syntax) = pending.pop() {
        shell.visit(syntax);
        pending.extend(children(syntax).into_iter().rev());
    }
    shell.commands
}

/// The name of the program that a command runs, and its arguments. Assignments before it, and
/// programs that only start another, are skipped.
pub fn program(command: &[String]) -> Option<(&str, &[String])> {
    let names = command
        .iter()
        .map(|word| word.rsplit('/').next().unwrap_or(word));
    let is_prefix = |at: usize, name: &str| {
        command[at].contains('=') || ["exec", "env", "command", "sudo"].contains(&name)
    };
    let (at, name) = names.enumerate().find(|(at, name)| !is_prefix(*at, name))?;
    Some((name, &command[at + 1..]))
}

struct Shell<'a> {
    script: &'a str,
    variables: BTreeMap<String, String>,
    commands: Vec<Vec<String>>,
}

impl Shell<'_> {
    fn visit(&mut self, syntax: Syntax) {
        let parts = children(syntax);
        match syntax.kind() {
            "command" => {
                let words = parts.iter().filter(|part| part.kind() != "file_redirect");
                let command = words.map(|word| self.word(*word)).collect();
                self.commands.push(command);
            }
            "variable_assignment" => {
                let assignment = self.word(syntax);
                if let Some((name, value)) = assignment.split_once('=') {
                    let value = if value.len() > LONGEST_VALUE {
                        UNKNOWN
                    } else {
                        value
                    };
                    self.variables.insert(name.to_owned(), value.to_owned());
                }
                self.commands.push(vec![assignment]);
            }
            "file_redirect" => {
                if let Some(file) = syntax.child_by_field_name("destination") {
                    let operator = &self.script[syntax.start_byte()..file.start_byte()];
                    let direction = if operator.contains('>') { ">" } else { "<" };
                    self.commands.push(vec![direction.into(), self.word(file)]);
                }
            }
            "unary_expression" | "array" => {
                let words = parts.iter().map(|word| self.word(*word));
                let program = if syntax.kind() == "array" {
                    "for"
                } else {
                    "test"
                };
                self.add(program, words.collect());
            }
            "for_statement" => {
                let mut cursor = syntax.walk();
                let values = syntax.children_by_field_name("value", &mut cursor);
                self.add("for", values.map(|word| self.word(word)).collect());
                if let Some(name) = syntax.child_by_field_name("variable") {
                    self.variables.remove(&self.script[name.byte_range()]);
                }
            }
            "heredoc_body" => {
                for line in self.interpolated(syntax).lines() {
                    if !line.trim_start().starts_with('#') {
                        self.add("echo", systemd_unit::syntax::words(line));
                    }
                }
            }
            _ => {}
        }
    }

    fn add(&mut self, program: &str, mut words: Vec<String>) {
        words.insert(0, program.to_owned());
        self.commands.push(words);
    }

    /// The text of a word without its quotes.
    fn word(&self, syntax: Syntax) -> String {
        let text = &self.script[syntax.byte_range()];
        let joined = |separator: &str| {
            let parts = children(syntax).into_iter().map(|part| self.word(part));
            parts.collect::<Vec<_>>().join(separator)
        };
        match syntax.kind() {
            "word" => text.replace("\\ ", " "),
            "number" | "variable_name" | "test_operator" => text.to_owned(),
            "raw_string" => text.trim_matches('\'').to_owned(),
            "string" => self
                .interpolated(syntax)
                .trim_matches('"')
                .replace("\\\"", "\""),
            "command_name" | "concatenation" | "herestring_redirect" => joined(""),
            "variable_assignment" => joined("="),
            "simple_expansion" | "expansion" => {
                let name = text.trim_matches(['$', '{', '}']);
                self.variables
                    .get(name)
                    .map_or(UNKNOWN, String::as_str)
                    .to_owned()
            }
            _ => UNKNOWN.to_owned(),
        }
    }

    /// The text of a string or a here-document, with each expansion replaced.
    fn interpolated(&self, syntax: Syntax) -> String {
        let mut text = String::new();
        let mut done = syntax.start_byte();
        for part in children(syntax) {
            if !part.kind().ends_with("_content") {
                text += &self.script[done..part.start_byte()];
                text += &self.word(part);
                done = part.end_byte();
            }
        }
        text + &self.script[done..syntax.end_byte()]
    }
}

fn children(syntax: Syntax) -> Vec<Syntax> {
    syntax.named_children(&mut syntax.walk()).collect()
}
