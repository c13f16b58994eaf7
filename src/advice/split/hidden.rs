//! What a unit probably needs from other pods, although nothing that can be read says so.
//!
//! An application may name its database only in a file that it writes at its start, and its
//! directory only in its code. A needless bridge or volume does no harm, and a missing one does.

use std::collections::BTreeSet;

use pod_spec::names::STATE;

use super::scaling::is_pool;
use crate::analysis::{Member, Preparation, Server, Split, TMP, Via, is_below};
use crate::finding::Remedy;
use crate::node::MAIN;

/// Each remedy comes with its reason. `moved` are the units that have got pods of their own.
pub fn needs(split: &Split, moved: &BTreeSet<&str>) -> Vec<(Remedy, String)> {
    let is_moved = |member: &Member| moved.contains(member.name);
    let mut needs = Vec::new();
    for server in split
        .placed()
        .filter(|it| it.pods.len() == 1 && !it.unit.is_oneshot())
    {
        let may_call = |it: &&Member| {
            (is_moved(it) || is_moved(server))
                && Server::of(it.unit).is_none()
                && (Server::of(server.unit).is_some() || speaks_of(split, it, server))
        };
        for client in split
            .placed()
            .filter(may_call)
            .filter(|it| !it.pods.is_subset(&server.pods))
        {
            needs.extend(bridges(split, client, server));
        }
    }
    for member in split.placed().filter(|it| is_moved(it)) {
        needs.extend(directories(split, member));
        if is_pool(member)
            && member.pods.iter().any(|pod| split.node.scales(pod))
            && !moves_sessions(member)
        {
            let reason = format!(
                "PHP keeps the sessions of `{}` in {TMP}, and a login must hold in each pod",
                member.name
            );
            needs.push((Remedy::volume(TMP, member.pods.iter().copied()), reason));
        }
    }
    needs
}

/// Whether `client` depends on a helper of another application, or has a setting with its name, as
/// in `APP_TIKA_ENABLED`. The address is then a default of the program.
fn speaks_of(split: &Split, client: &Member, server: &Member) -> bool {
    let (variables, settings) = (client.unit.environment(), &client.unit.configuration);
    let keys = variables.keys().chain(settings.iter().map(|(key, _)| key));
    let mut words = keys.flat_map(|key| key.split(['_', '.']));
    let needed = split
        .units
        .dependencies_of(client.unit, &["Requires", "Wants"]);
    client.application() != server.application()
        && (words.any(|word| word.eq_ignore_ascii_case(server.name))
            || needed.iter().any(|it| it.name == server.unit.name))
}

fn bridges(split: &Split, client: &Member, server: &Member) -> Vec<(Remedy, String)> {
    let links = split.links_of(client);
    let mut to_server = links
        .iter()
        .filter(|it| it.to.is_some_and(|to| to.name == server.name));
    let is_known = to_server.any(|it| matches!(it.via, Via::Bridge(_) | Via::Network { .. }));
    let is_elsewhere =
        Server::of(server.unit).is_some_and(|it| client.footprint.reaches_remotely(it));
    if is_known || is_elsewhere || client.is_bare_process() {
        return Vec::new();
    }
    let reason = format!(
        "`{}` may name `{}` in a file that cannot be read",
        client.name, server.name
    );
    let bridge = |endpoint| Remedy::bridge(server, endpoint, client.pods.iter().copied());
    server
        .endpoints()
        .into_iter()
        .map(|it| (bridge(it), reason.clone()))
        .collect()
}

/// The lasting directories that belong to the unit's user.
fn directories(split: &Split, member: &Member) -> Vec<(Remedy, String)> {
    let Some(user) = user_of(member).filter(|user| user != "root") else {
        return Vec::new();
    };
    let preparation = split
        .node
        .system
        .as_ref()
        .map(Preparation::of)
        .unwrap_or_default();
    let colleagues: Vec<_> = split
        .placed()
        .filter(|it| user_of(it).as_ref() == Some(&user))
        .collect();
    let filled = colleagues.iter().flat_map(|it| {
        let state = it.footprint.state().into_iter();
        state.filter(|directory| it.footprint.fills(directory))
    });
    let owned = preparation
        .directories_of(&user)
        .filter(|it| is_below(it, STATE));
    let mut directories: BTreeSet<_> = filled.chain(owned.map(String::from)).collect();
    // A server may run as the application's user, and its files are still its own.
    for server in colleagues
        .iter()
        .filter(|it| Server::of(it.unit).is_some() && it.name != member.name)
    {
        directories.retain(|directory| !server.footprint.fills(directory));
    }
    // The main pod has the data so far, unless the unit takes all that use it along.
    let takes_all = Server::of(member.unit).is_some();
    let pods = colleagues.iter().flat_map(|it| it.pods.iter().copied());
    let pods: Vec<_> = pods.chain((!takes_all).then_some(MAIN)).collect();
    let need = |directory: &String| {
        let reason = format!("`{}` runs as `{user}`, who owns {directory}", member.name);
        (Remedy::volume(directory, pods.iter().copied()), reason)
    };
    directories.iter().map(need).collect()
}

/// The master of a pool is root, and its workers have the user of its configuration.
pub fn user_of(member: &Member) -> Option<String> {
    let mut settings = member.unit.configuration.iter();
    let of_pool = settings.find(|(key, _)| is_pool(member) && key == "user");
    of_pool
        .map(|(_, user)| user.clone())
        .or(member.unit.value("User"))
}

fn moves_sessions(pool: &Member) -> bool {
    let mut settings = pool.unit.configuration.iter();
    settings.any(|(key, value)| key.contains("session.save_") || value.contains("session.save_"))
}
