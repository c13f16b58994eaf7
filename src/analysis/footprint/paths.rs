//! The files and directories of a footprint.

use systemd_unit::DirectoryKind;

use super::mentions::{Mention, UnitPart};
use super::{Footprint, Resource, Server, Use, access};
use crate::analysis::shell;
use crate::node::units::NodeUnit;

/// Trees that no unit of a node provides.
const EVERYWHERE: [&str; 9] = [
    "/nix/store",
    "/nix/var",
    "/dev",
    "/proc",
    "/sys",
    "/run/current-system",
    "/run/wrappers",
    "/run/credentials",
    "/run/systemd",
];

pub fn add(footprint: &mut Footprint, unit: &NodeUnit, mentions: &[Mention]) {
    let mut provided = Vec::new();
    for kind in DirectoryKind::ALL {
        for entry in unit.list(&kind.key()) {
            // `directory:link:flags`
            let paths = entry
                .split(':')
                .take(2)
                .map(|name| format!("{}/{name}", kind.root()));
            provided.extend(paths.filter_map(|path| normal_path(&path)));
        }
    }
    for command in &footprint.commands {
        footprint.creates.extend(created_by(command));
        if creates_files(command) {
            footprint.files.extend(created_by(command));
        }
        if let Some(("test" | "[", arguments)) = shell::program(command) {
            footprint
                .tests
                .extend(arguments.iter().filter_map(|word| normal_path(word)));
        }
    }
    provided.extend(footprint.creates.iter().cloned());
    for mention in mentions {
        let paths = whole_path(mention).map_or_else(|| tokens(&mention.value), |it| vec![it]);
        for token in paths.into_iter().chain(usual_socket(&mention.value)) {
            if token.starts_with("/dev/") {
                footprint.devices.insert(token);
            } else if let Some(path) = normal_path(&token) {
                if !mention.says_listen() {
                    footprint.uses.push(Use {
                        access: access::of(mention, &path),
                        resource: Resource::Path(path),
                        source: mention.source.clone(),
                    });
                } else if !mention.is_borrowed {
                    footprint.sockets.insert(path.clone());
                    provided.push(path);
                }
            }
        }
    }
    // A setting is firmer evidence than a variable, which many units of an application share.
    footprint
        .uses
        .sort_by_key(|used| !matches!(used.source, UnitPart::Setting(_)));
    footprint
        .provides
        .extend(provided.into_iter().map(Resource::Path));
}

/// A URL with no host, such as `postgresql:///shop`, leads to the socket where the server usually is.
fn usual_socket(url: &str) -> Option<String> {
    let (scheme, rest) = url.split_once("://")?;
    let server = Server::named(scheme.split('+').next()?)?;
    let (authority, rest) = rest.split_once('/')?;
    let has_host = !authority.rsplit('@').next()?.is_empty() || rest.contains(['?', '/']);
    server.socket(server.port).filter(|_| !has_host)
}

/// Whether `path` is `directory` or lies in it.
pub fn is_below(path: &str, directory: &str) -> bool {
    std::path::Path::new(path).starts_with(directory)
}

/// `/a/b` and `/a` for `/a/b`.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    let ends = path
        .rmatch_indices('/')
        .map(|(at, _)| at)
        .filter(|&at| at > 0);
    [path].into_iter().chain(ends.map(|end| &path[..end]))
}

/// Whether what a command creates is certain to be no directory.
fn creates_files(command: &[String]) -> bool {
    shell::program(command).is_some_and(|(program, arguments)| match program {
        ">" | "touch" | "tee" | "mkfifo" | "ssh-keygen" | "openssl" => true,
        "install" => arguments
            .iter()
            .all(|it| !["-d", "-t"].contains(&&**it) && !it.ends_with('/')),
        _ => false,
    })
}

/// The paths that a command creates.
pub fn created_by(command: &[String]) -> Vec<String> {
    let Some((program, arguments)) = shell::program(command) else {
        return Vec::new();
    };
    let after = |flags: &[&str]| {
        let pairs = arguments.windows(2);
        pairs
            .filter(|pair| flags.contains(&pair[0].as_str()))
            .map(|pair| &pair[1])
            .collect()
    };
    let created: Vec<_> = match program {
        ">" | "mkdir" | "touch" | "tee" | "mkfifo" => arguments.iter().collect(),
        "install" if arguments.iter().any(|word| word == "-d") => arguments.iter().collect(),
        "install" | "cp" | "ln" | "mv" | "rsync" => arguments.last().into_iter().collect(),
        "ssh-keygen" => after(&["-f"]),
        _ => after(&["-o", "-out", "-keyout", "--output"]),
    };
    created
        .into_iter()
        .filter_map(|path| normal_path(path))
        .collect()
}

/// The value, if it is one path that [`tokens`] might cut apart.
fn whole_path(mention: &Mention) -> Option<String> {
    let value = &*mention.value;
    let path = match &mention.source {
        UnitPart::Setting("LoadCredential" | "LoadCredentialEncrypted") => value.split_once(':')?.1,
        UnitPart::Setting(_) => value,
        // A command line or a list of paths has further words that start with `/` or `-`.
        _ if value.contains(" /") || value.contains(" -") && !value.contains(" - ") => return None,
        _ if value.contains(|c| "\"`=:;,?<>|$\n\t".contains(c)) => return None,
        // In a line of a file, the words after a path may be arguments, as in `/var/log/a warn`.
        UnitPart::File { .. } | UnitPart::Configuration(_) if !mention.is_one_value => return None,
        _ => value.contains(' ').then_some(value)?,
    };
    path.starts_with('/').then(|| path.to_owned())
}

/// The parts of a value that may be absolute paths, also in `unix:///run/a`, `?host=/run/a`,
/// `%2Frun%2Fa` and `$__file{/run/a}`.
fn tokens(value: &str) -> Vec<String> {
    // In `http://unix:/run/a.sock:/api`, what follows the socket is a path of the URL.
    let url_path = value
        .strip_prefix("http://unix:")
        .and_then(|rest| rest.split_once(':'));
    let value = url_path
        .map_or(value, |(socket, _)| socket)
        .replace("%2F", "/")
        .replace("%2f", "/")
        .replace("{/", " /");
    let is_separator = |c: char| c.is_whitespace() || "\"'`=:;,?&()[]<>|@".contains(c);
    // `</a>` ends an element of a template.
    let value = value.replace("</", "<");
    // `sqlite:///name` is relative, in the form of SQLAlchemy.
    if value
        .strip_prefix("sqlite:///")
        .is_some_and(|it| !it.contains('/'))
    {
        return Vec::new();
    }
    let tokens = value.split(is_separator);
    // Exactly two slashes start the host of a URL.
    let is_url = |token: &&str| token.starts_with("//") && !token.starts_with("///");
    let tokens = tokens.filter(|token| !is_url(token));
    let tokens = tokens.map(|token| token.strip_prefix("unix/").unwrap_or(token));
    let absolute = tokens.filter(|token| token.starts_with('/'));
    absolute
        .map(|token| token.trim_end_matches('}').to_owned())
        .collect()
}

/// The usual spelling of an absolute path, up to its first variable part. A path that every pod
/// has gives none.
pub fn normal_path(path: &str) -> Option<String> {
    let mut parts: Vec<_> = path
        .strip_prefix('/')?
        .split('/')
        .filter(|part| !["", "."].contains(part))
        .take_while(|part| *part != ".." && !part.contains(['$', '*', '%', '{']))
        .collect();
    match parts[..] {
        ["var", "run", ..] => drop(parts.remove(0)),
        ["var", _, "private", ..] => drop(parts.remove(2)),
        _ => {}
    }
    let is_top = matches!(
        parts[..],
        [] | ["run" | "var" | "etc" | "nix" | "tmp"] | ["var", "lib" | "cache" | "log" | "tmp"]
    );
    let path = format!("/{}", parts.join("/"));
    (!is_top && !EVERYWHERE.iter().any(|tree| is_below(&path, tree))).then_some(path)
}
