//! The files and directories of a footprint.

use super::mentions::{self, Mention, UnitPart};
use super::{Footprint, Resource, Use};
use crate::node::units::Unit;

/// The settings with which systemd makes a directory, and where it makes it.
const DIRECTORIES: [(&str, &str); 4] = [
    ("RuntimeDirectory", "/run"),
    ("StateDirectory", "/var/lib"),
    ("CacheDirectory", "/var/cache"),
    ("LogsDirectory", "/var/log"),
];
/// Trees that no unit of a node provides.
const EVERYWHERE: [&str; 8] = [
    "/nix",
    "/dev",
    "/proc",
    "/sys",
    "/run/current-system",
    "/run/wrappers",
    "/run/credentials",
    "/run/systemd",
];

pub fn add(footprint: &mut Footprint, unit: &Unit, mentions: &[Mention]) {
    let mut provided = Vec::new();
    for (key, root) in DIRECTORIES {
        for entry in unit.list(key) {
            // `directory:link:flags`
            let names = entry.split(':').take(2);
            provided.extend(names.filter_map(|name| normal(&format!("{root}/{name}"))));
        }
    }
    for (_, command) in mentions::command_lines(unit) {
        provided.extend(written(&command).into_iter().filter_map(normal));
    }
    for mention in mentions {
        for path in paths_in(&mention.value) {
            if mention.says_listen() {
                provided.extend((!mention.is_borrowed).then_some(path));
            } else {
                let (resource, source) = (Resource::Path(path), mention.source.clone());
                footprint.uses.push(Use { resource, source });
            }
        }
    }
    // A setting is firmer evidence than a variable, which many units of an application share.
    (footprint.uses).sort_by_key(|used| !matches!(used.source, UnitPart::Setting(_)));
    (footprint.provides).extend(provided.into_iter().map(Resource::Path));
}

/// Whether `path` is `directory` or lies in it.
pub fn is_below(path: &str, directory: &str) -> bool {
    std::path::Path::new(path).starts_with(directory)
}

/// The arguments that a command creates.
fn written(command: &[String]) -> Vec<&str> {
    let redirected = command.windows(2).filter(|pair| pair[0] == ">");
    let mut paths: Vec<_> = redirected.map(|pair| pair[1].as_str()).collect();
    let arguments = command.split(|word| word == ">").next().unwrap_or_default();
    let mut words = (arguments.iter().map(String::as_str))
        .skip_while(|word| ["if", "!", "then", "else", "do", "exec"].contains(word));
    match words.next().and_then(|program| program.rsplit('/').next()) {
        Some("mkdir" | "touch" | "tee" | "mkfifo") => paths.extend(words),
        Some("install" | "cp" | "ln" | "mv") => paths.extend(words.last()),
        _ => {}
    }
    paths
}

/// The absolute paths in a value, also in `unix:///run/a`, `?host=/run/a` and `%2Frun%2Fa`.
fn paths_in(value: &str) -> Vec<String> {
    let value = value.replace("%2F", "/").replace("%2f", "/");
    let is_separator = |c: char| c.is_whitespace() || "\"'`=:;,?&()[]<>|@".contains(c);
    let tokens = value.split(is_separator);
    // Exactly two slashes start the host of a URL.
    let is_url = |token: &&str| token.starts_with("//") && !token.starts_with("///");
    let tokens = tokens.filter(|token| !is_url(token));
    let tokens = tokens.map(|token| token.strip_prefix("unix/").unwrap_or(token));
    tokens.filter_map(normal).collect()
}

/// The usual spelling of an absolute path, up to its first variable part.
fn normal(path: &str) -> Option<String> {
    let parts = path.strip_prefix('/')?.split('/');
    let parts = (parts.filter(|part| !["", "."].contains(part)))
        .take_while(|part| *part != ".." && !part.contains(['$', '*', '%', '{']));
    let mut parts: Vec<_> = parts.collect();
    match parts[..] {
        ["var", "run", ..] => drop(parts.remove(0)),
        ["var", _, "private", ..] => drop(parts.remove(2)),
        _ => {}
    }
    let is_top = matches!(
        parts[..],
        [] | ["run" | "var" | "etc" | "tmp"] | ["var", "lib" | "cache" | "log" | "tmp"]
    );
    let path = format!("/{}", parts.join("/"));
    (!is_top && !EVERYWHERE.iter().any(|tree| is_below(&path, tree))).then_some(path)
}
