//! A file of the store that a unit names, and whose text evaluation knows.

use serde_json::Value;

#[derive(Clone, Debug)]
pub struct NamedFile {
    /// The name in the store, without its hash.
    pub name: String,
    pub text: String,
}

impl NamedFile {
    pub fn is_shell_script(&self) -> bool {
        let first = self.text.lines().next().unwrap_or_default();
        first.starts_with("#!") && first.split(' ').any(|word| word.ends_with("sh"))
    }

    /// The keys and values of a configuration file. The key of a nested value has the keys above it,
    /// joined by dots. A script has none.
    pub fn settings(&self) -> Vec<(String, String)> {
        let mut settings = Vec::new();
        match serde_json::from_str(&self.text) {
            Ok(data) => flatten("", &data, &mut settings),
            Err(_) if self.text.starts_with("#!") => {}
            Err(_) => read_lines(&self.text, &mut settings),
        }
        settings
    }
}

fn flatten(key: &str, data: &Value, settings: &mut Vec<(String, String)>) {
    match data {
        Value::Object(members) => {
            for (name, member) in members {
                flatten(
                    format!("{key}.{name}").trim_start_matches('.'),
                    member,
                    settings,
                );
            }
        }
        Value::Array(items) => items.iter().for_each(|item| flatten(key, item, settings)),
        Value::String(text) => settings.push((key.to_owned(), text.clone())),
        Value::Null => {}
        other => settings.push((key.to_owned(), other.to_string())),
    }
}

/// Most formats have a key and a value on a line, with `=`, `:` or a space between them. They nest
/// by `[section]`, or by indenting below a line that ends in `:`, `{`, `[` or `(`.
pub fn read_lines(text: &str, settings: &mut Vec<(String, String)>) {
    let is_key = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
    let mut section = "";
    let mut above: Vec<(usize, &str)> = Vec::new();
    for line in text.lines() {
        let indent = line.len() - line.trim_start().len();
        let line = line.trim();
        if line.is_empty()
            || ["#", ";", "//", "--"]
                .iter()
                .any(|mark| line.starts_with(mark))
        {
            continue;
        }
        if line.starts_with('[') && line.ends_with(']') {
            section = line.trim_matches(['[', ']']);
            continue;
        }
        while above.last().is_some_and(|(outer, _)| *outer >= indent) {
            above.pop();
        }
        let line = line.trim_start_matches(['-', ' ', '"', '\'', '$']);
        let (key, rest) = line.split_at(line.find(|c| !is_key(c)).unwrap_or(line.len()));
        if line.ends_with([':', '{', '[', '(']) {
            above.push((indent, key));
            continue;
        }
        let value = rest.trim_start_matches(['=', ':', '>', ' ', '\t', '"', '\'']);
        let value = value.trim_end_matches([';', ',', ' ', '"', '\'']);
        // Only the nearest keys tell what a value means, and a key must not grow with the file.
        let nearest = above[above.len().saturating_sub(3)..]
            .iter()
            .map(|(_, key)| *key);
        let keys: Vec<_> = [section].into_iter().chain(nearest).chain([key]).collect();
        settings.push((
            keys.join(".").trim_start_matches('.').to_owned(),
            value.to_owned(),
        ));
    }
}
