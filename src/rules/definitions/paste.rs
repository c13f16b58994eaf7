//! Helps that end with lines of Nix, ready to paste into a module of the node.

use serde_json::Value;

use crate::analysis::{Endpoint, Member, Split};
use crate::finding::{Finding, Remedy};
use crate::node::{Bridge, MAIN};

/// `advice`, and below it each of `lines`, indented.
pub fn help(advice: &str, lines: &[String]) -> String {
    let lines = lines.iter().map(|line| format!("\n  {line}"));
    format!("{advice}:{}", lines.collect::<String>())
}

impl Finding {
    /// The help is `advice` and the lines of `remedies`, which `split` follows too.
    pub(super) fn mended_by(self, split: &Split, advice: &str, remedies: Vec<Remedy>) -> Self {
        let on_directory = |remedy| match remedy {
            Remedy::Volume { path, pods } => {
                let path = split.directory_for(&path)?;
                Some(Remedy::Volume { path, pods })
            }
            other => Some(other),
        };
        let remedies: Option<Vec<_>> = remedies.into_iter().map(on_directory).collect();
        let Some(remedies) = remedies else {
            return self.help(format!(
                "{advice}. A volume holds a directory, so first move the file into one of its own"
            ));
        };
        let line = |remedy: &Remedy| match remedy {
            Remedy::Volume { path, pods } => {
                Some(volume(split, path, pods.iter().map(String::as_str)))
            }
            Remedy::Bridge(it) => Some(bridge(split, it)),
            Remedy::Line(line) => Some(line.clone()),
            Remedy::Share(_) => None,
        };
        let lines: Vec<_> = remedies.iter().filter_map(line).collect();
        Self { remedies, ..self }.help(help(advice, &lines))
    }

    pub(super) fn mended_by_lines(self, advice: &str, lines: Vec<String>) -> Self {
        let help = help(advice, &lines);
        let remedies = lines.into_iter().map(Remedy::Line).collect();
        Self {
            remedies,
            help,
            ..self
        }
    }
}

impl Remedy {
    pub fn volume<'a>(path: &str, pods: impl IntoIterator<Item = &'a str>) -> Self {
        let (path, pods) = (
            path.to_owned(),
            pods.into_iter().map(String::from).collect(),
        );
        Self::Volume { path, pods }
    }

    pub fn bridge<'a>(
        server: &Member,
        endpoint: Endpoint,
        pods: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let (socket, port) = match endpoint {
            Endpoint::Socket(path) => (Some(path), None),
            Endpoint::Port(port) => (None, Some(port)),
        };
        let pods = pods.into_iter().filter(|pod| !server.pods.contains(pod));
        let (unit, pods) = (server.name.to_owned(), pods.map(String::from).collect());
        Self::Bridge(Bridge {
            unit,
            socket,
            port,
            pods,
        })
    }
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

/// `wish`, or else the first name with a number after it that is not taken.
pub fn free_name(wish: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let numbered = (2..).map(|number| format!("{wish}-{number}"));
    let mut names = [wish.to_owned()].into_iter().chain(numbered);
    names
        .find(|name| !is_taken(name))
        .expect("the numbers do not end")
}

pub fn volume_name(path: &str) -> String {
    object_name(&path.replacen("/private/", "/", 1))
}

/// The name of its server, and then what tells it from the server's other bridges.
pub fn bridge_name(bridge: &Bridge) -> String {
    let port = bridge.port.map_or(String::new(), |port| format!("-{port}"));
    object_name(&bridge.unit) + &port
}

/// The main pod first, and then the roles by name.
pub fn pod_list<'a>(pods: impl IntoIterator<Item = &'a str>) -> String {
    let mut pods: Vec<_> = pods.into_iter().collect();
    pods.sort_by_key(|pod| (*pod != MAIN, *pod));
    pods.dedup();
    strings(pods)
}

pub fn new_volume(name: &str, path: &str, pods: &str) -> String {
    let value = format!("{{ path = {}; pods = {pods}; }}", string(path));
    definition(&["fediversity", "k8s", "volumes", name], &value)
}

pub fn new_bridge(name: &str, bridge: &Bridge) -> String {
    let place = match &bridge.socket {
        Some(path) => format!("socket = {}", string(path)),
        None => format!("port = {}", bridge.port.unwrap_or_default()),
    };
    let (unit, pods) = (
        string(&bridge.unit),
        pod_list(bridge.pods.iter().map(String::as_str)),
    );
    let value = format!("{{ unit = {unit}; {place}; pods = {pods}; }}");
    definition(&["fediversity", "k8s", "bridges", name], &value)
}

/// The line that gives `pods` a volume at `path`, or adds them to the one that is there.
fn volume<'a>(split: &'a Split, path: &str, pods: impl IntoIterator<Item = &'a str>) -> String {
    let volumes = &split.node.k8s.volumes;
    let at_path = volumes.iter().find(|(_, it)| it.path == path);
    let present = at_path.or_else(|| split.volume_with(path));
    let others = present.iter().flat_map(|(_, volume)| &volume.pods);
    let pods = pod_list(others.map(String::as_str).chain(pods));
    match present {
        Some((name, _)) => forced(&["fediversity", "k8s", "volumes", name, "pods"], &pods),
        None => new_volume(
            &free_name(&volume_name(path), |it| volumes.contains_key(it)),
            path,
            &pods,
        ),
    }
}

/// The line that adds a bridge, or adds its pods to the one that is there.
fn bridge(split: &Split, wanted: &Bridge) -> String {
    let bridges = &split.node.k8s.bridges;
    match bridges.iter().find(|(_, it)| it.leads_like(wanted)) {
        Some((name, it)) => {
            let lacking = wanted.pods.iter().filter(|pod| !it.pods.contains(pod));
            let pods = pod_list(lacking.map(String::as_str));
            definition(&["fediversity", "k8s", "bridges", name, "pods"], &pods)
        }
        None => new_bridge(
            &free_name(&bridge_name(wanted), |it| bridges.contains_key(it)),
            wanted,
        ),
    }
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
