//! The directories in which a daemon keeps a database, and which therefore belong to one pod.

use std::collections::BTreeSet;

use pod_spec::names::STATE;

use super::{Member, PathUse, Resource, Server, Split, has_server, is_below, normal_path};
use crate::node::RunsOnce;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DataKind {
    /// All its files are the database, and other units are its clients.
    Server,
    /// The database lies among other files, and each unit of the application may open it.
    Sqlite,
    /// It keeps state and uses no server, so the state may be a database.
    Suspected,
}

pub struct OwnData {
    pub kind: DataKind,
    /// Each is the directory that a volume for the data would cover, such as `/var/lib/postgresql`.
    pub directories: BTreeSet<String>,
    /// Where exactly the data is, as far as that is known.
    pub exact_paths: BTreeSet<String>,
}

impl Split<'_> {
    pub fn own_data(&self, member: &Member) -> Option<OwnData> {
        let (facts, footprint) = (member.facts, &member.footprint);
        if facts.overrules_evidence() || member.unit.is_oneshot() {
            return None;
        }
        let provided = footprint.provides.iter().filter_map(Resource::path);
        let filled: BTreeSet<_> = provided
            .filter(|path| is_below(path, STATE))
            .map(String::from)
            .collect();
        let kind = match (&facts.own_data, Server::of(member.unit)) {
            (Some(stated), _) if stated.is_server => DataKind::Server,
            (Some(_), _) => DataKind::Sqlite,
            (None, Some(server)) if server.stores_data() => DataKind::Server,
            (None, _) if footprint.uses_sqlite => DataKind::Sqlite,
            (None, _) if facts.runs_once == Some(RunsOnce::No) => return None,
            (None, _) if stored_paths(member).next().is_none() && filled.is_empty() => return None,
            (None, None) if has_server(self, member, |_| true) => return None,
            (None, _) => DataKind::Suspected,
        };

        let stated = facts.own_data.iter().flat_map(|it| &it.directories);
        let mut exact_paths: BTreeSet<_> = stated.filter_map(|it| normal_path(it)).collect();
        if kind == DataKind::Sqlite && exact_paths.is_empty() {
            let paths = footprint.used_paths().map(|(path, _)| path);
            let files = paths.filter(|it| {
                [".db", ".sqlite", ".sqlite3"]
                    .iter()
                    .any(|end| it.ends_with(end))
            });
            exact_paths.extend(files.filter_map(|it| normal_path(it.rsplit_once('/')?.0)));
        }
        if exact_paths.is_empty() {
            exact_paths = filled;
        }
        if exact_paths.is_empty() {
            exact_paths.extend(stored_paths(member).map(application_directory));
        }
        let directories = exact_paths
            .iter()
            .map(|it| application_directory(it))
            .collect();
        Some(OwnData {
            kind,
            directories,
            exact_paths,
        })
    }
}

/// The paths below `/var/lib` at which a unit with no `StateDirectory=` keeps data.
fn stored_paths<'a>(member: &'a Member) -> impl Iterator<Item = &'a str> {
    let paths = member.footprint.used_paths();
    let stored =
        paths.filter(|(path, used)| used.access == PathUse::Stores && is_below(path, STATE));
    stored.map(|(path, _)| path)
}

impl OwnData {
    /// Whether a volume at `path`, which lies in one of the directories or above it, has the data.
    pub fn is_on_volume_at(&self, path: &str) -> bool {
        let is_on = |exact: &String| {
            is_below(exact, path) || (self.kind == DataKind::Server && is_below(path, exact))
        };
        self.exact_paths.iter().any(is_on)
    }
}

/// `/var/lib/app` for what lies in it. Any other path stays.
fn application_directory(path: &str) -> String {
    match path.strip_prefix("/var/lib/") {
        Some(rest) => format!("{STATE}/{}", rest.split('/').next().unwrap_or(rest)),
        None => path.into(),
    }
}
