//! Helps that end with lines of Nix, ready to paste into a module of the node.

use serde_json::Value;

use crate::analysis::Split;
use crate::node::MAIN;

/// `advice`, and below it each of `lines`, indented.
pub fn help(advice: &str, lines: &[String]) -> String {
    let lines = lines.iter().map(|line| format!("\n  {line}"));
    format!("{advice}:{}", lines.collect::<String>())
}

/// `a.b."c d" = value;`
pub fn definition(option: &[impl AsRef<str>], value: &str) -> String {
    let names: Vec<_> = option.iter().map(|name| attribute(name.as_ref())).collect();
    format!("{} = {value};", names.join("."))
}

/// A definition that replaces the node's own.
pub fn forced(option: &[impl AsRef<str>], value: &str) -> String {
    definition(option, &format!("lib.mkForce {value}"))
}

pub fn string(text: &str) -> String {
    let escaped = text
        .replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace("${", "\\${");
    format!("\"{}\"", escaped.replace('\n', "\\n").replace('\r', "\\r"))
}

pub fn strings<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    let items = texts.into_iter().map(|text| string(text) + " ");
    format!("[ {}]", items.collect::<String>())
}

pub fn data(value: &Value) -> String {
    match value {
        Value::String(text) => string(text),
        Value::Array(items) => format!(
            "[ {}]",
            items.iter().map(|it| data(it) + " ").collect::<String>()
        ),
        Value::Object(members) => {
            let members = members
                .iter()
                .map(|(name, it)| definition(&[name], &data(it)) + " ");
            format!("{{ {}}}", members.collect::<String>())
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => value.to_string(),
    }
}

fn attribute(name: &str) -> String {
    const KEYWORDS: [&str; 10] = [
        "assert", "else", "if", "in", "inherit", "let", "or", "rec", "then", "with",
    ];
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
        && !KEYWORDS.contains(&name);
    if is_plain {
        name.to_owned()
    } else {
        string(name)
    }
}

/// A name that Kubernetes accepts, made of the last words of `text`: `srv-db` for `/srv/db`.
pub fn object_name(text: &str) -> String {
    const LONGEST: usize = 30;
    let text = text
        .strip_prefix("/var/lib/")
        .unwrap_or(text)
        .to_ascii_lowercase();
    let words = text.split(|c: char| !c.is_ascii_alphanumeric());
    let name = words
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("-");
    let name = name[name.len().saturating_sub(LONGEST)..].trim_start_matches('-');
    if name.is_empty() { "data" } else { name }.to_owned()
}

/// The line that gives `pods` a volume at `path`, or adds them to the one that is there.
pub fn volume<'a>(split: &'a Split, path: &str, pods: impl IntoIterator<Item = &'a str>) -> String {
    let volumes = &split.node.k8s.volumes;
    let present = split.volume_with(path);
    let others = present.iter().flat_map(|(_, volume)| &volume.pods);
    let mut pods: Vec<_> = others.map(String::as_str).chain(pods).collect();
    pods.sort_by_key(|pod| (*pod != MAIN, *pod));
    pods.dedup();
    let pods = strings(pods);
    if let Some((name, _)) = present {
        return forced(&["fediversity", "k8s", "volumes", name, "pods"], &pods);
    }
    let wanted = object_name(&path.replacen("/private/", "/", 1));
    let numbered = (2..).map(|number| format!("{wanted}-{number}"));
    let mut names = [wanted.clone()].into_iter().chain(numbered);
    let name = names
        .find(|name| !volumes.contains_key(name))
        .expect("the numbers do not end");
    let value = format!("{{ path = {}; pods = {pods}; }}", string(path));
    definition(&["fediversity", "k8s", "volumes", &name], &value)
}

/// The line that puts a key of the Secret `secret` at `path`. `more` are further definitions.
pub fn secret_file(path: &str, secret: &str, more: &[String]) -> String {
    let file = path.rsplit('/').next().unwrap_or(path);
    let key = file.replace(
        |c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c),
        "-",
    );
    let named = [
        definition(&["secret"], &string(&object_name(secret))),
        definition(&["key"], &string(&key)),
    ];
    let value = format!("{{ {} }}", [&named, more].concat().join(" "));
    definition(&["fediversity", "k8s", "secretFiles", path], &value)
}
