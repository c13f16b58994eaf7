//! What a unit probably needs from other pods, although nothing that can be read says so.
//!
//! An application may name its database only in a file that it writes at its start, and its
//! directory only in its code. The directory of a database is never shared on a guess.

use std::collections::BTreeSet;

use pod_spec::names::STATE;

use super::clients::may_call;
use super::owners::Owners;
use crate::analysis::{DataKind, Member, Preparation, Server, Split, Via, is_below, user_of};
use crate::finding::Remedy;

/// Each remedy comes with its reason. `moved` are the units that have got pods of their own.
pub fn needs(split: &Split, moved: &BTreeSet<&str>) -> Vec<(Remedy, String)> {
    let is_moved = |member: &Member| moved.contains(member.name);
    let mut needs = Vec::new();
    for server in split
        .placed()
        .filter(|it| it.pods.len() == 1 && !it.unit.is_oneshot())
    {
        let is_client = |it: &&Member| {
            // On the machine, the `localhost` of a container is its own.
            (is_moved(it) || is_moved(server))
                && it.facts.container.is_none()
                && Server::of(it.unit).is_none()
                && may_call(split, it, server)
        };
        for client in split
            .placed()
            .filter(is_client)
            .filter(|it| !it.pods.is_subset(&server.pods))
        {
            needs.extend(bridges(split, client, server));
        }
    }
    let owners = Owners::new(split);
    for member in split.placed().filter(|it| is_moved(it)) {
        for directory in owners.directories_of(member) {
            if !member.pods.iter().all(|pod| split.lasts(directory, pod)) {
                let reason = format!("`{}` keeps its data in {directory}", member.name);
                needs.push((
                    Remedy::volume(directory, member.pods.iter().copied()),
                    reason,
                ));
            }
        }
        needs.extend(directories(split, &owners, member));
        if let Some(directory) = &member.facts.session_directory
            && member.pods.iter().any(|pod| split.node.scales(pod))
        {
            let reason = format!(
                "`{}` keeps its sessions in {directory}, and a login must hold in each pod",
                member.name
            );
            needs.push((
                Remedy::volume(directory, member.pods.iter().copied()),
                reason,
            ));
        }
    }
    needs
}

fn bridges(split: &Split, client: &Member, server: &Member) -> Vec<(Remedy, String)> {
    let links = split.links_of(client);
    let mut to_server = links
        .iter()
        .filter(|it| it.to.is_some_and(|to| to.name == server.name));
    let is_known = to_server.any(|it| matches!(it.via, Via::Bridge(_) | Via::Network { .. }));
    let is_elsewhere =
        Server::of(server.unit).is_some_and(|it| client.footprint.reaches_remotely(it));
    if is_known || is_elsewhere {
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
fn directories(split: &Split, owners: &Owners, member: &Member) -> Vec<(Remedy, String)> {
    let Some(user) = user_of(member).filter(|user| user != "root") else {
        return Vec::new();
    };
    let preparation = split.node.system().map(Preparation::of).unwrap_or_default();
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
    let is_server = |it: &Member| {
        split
            .own_data(it)
            .is_some_and(|it| it.kind == DataKind::Server)
    };
    let mut pods: Vec<_> = colleagues
        .iter()
        .filter(|it| !is_server(it))
        .flat_map(|it| it.pods.iter().copied())
        .collect();
    // A data server shares no files with its clients. It takes the directories that are its alone,
    // and none if it runs as the user of another daemon.
    if is_server(member) {
        pods = member.pods.iter().copied().collect();
        let elsewhere = |it: &&Member| it.pods != member.pods;
        if colleagues
            .iter()
            .any(|it| elsewhere(it) && !it.unit.is_oneshot())
        {
            return Vec::new();
        }
        let theirs = split
            .placed()
            .filter(elsewhere)
            .flat_map(|it| it.footprint.state());
        for directory in theirs {
            directories.retain(|it| !is_below(it, &directory));
        }
    }
    directories.retain(|directory| !owners.bars(directory, &pods));
    let need = |directory: &String| {
        let reason = format!("`{}` runs as `{user}`, who owns {directory}", member.name);
        (Remedy::volume(directory, pods.iter().copied()), reason)
    };
    directories.iter().map(need).collect()
}
