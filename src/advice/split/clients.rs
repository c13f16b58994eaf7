//! Which units may be the clients of a server, although they name no address of it.

use crate::analysis::{Member, Server, Split, user_of};
use crate::node::units::Relation;

pub fn may_call(split: &Split, client: &Member, server: &Member) -> bool {
    let Some(kind) = Server::of(server.unit) else {
        return speaks_of(split, client, server);
    };
    // A web server hands its requests on, and the steps of a server need no other.
    let is_of_server = |it: &Member| Server::of(it.unit).is_some() && are_relatives(it, client);
    let is_front = client.facts.serves_web && !client.facts.runs_applications;
    if shows_use(split, client, server) {
        return true;
    } else if is_front || split.placed().any(is_of_server) {
        return false;
    }
    // Many programs send mail to `localhost` by default.
    if !kind.stores_data() {
        return true;
    }
    let is_like = |it: &&Member| {
        Server::of(it.unit)
            .is_some_and(|it| it.stores_data() && it.is_database() == kind.is_database())
    };
    let has_its_own = split
        .placed()
        .filter(is_like)
        .any(|it| shows_use(split, client, it));
    let mut others = split.placed().filter(|it| !are_relatives(it, server));
    let is_named_after_one = others.clone().any(|it| is_named_after(server, it));
    let has_no_client = !others.any(|it| shows_use(split, it, server));
    !has_its_own && !is_named_after_one && (has_no_client || is_opaque(split, client))
}

/// Whether something speaks for it, in the unit or in another of its application.
fn shows_use(split: &Split, client: &Member, server: &Member) -> bool {
    let shows = |member: &Member| {
        let keys = [Relation::Requires, Relation::Wants, Relation::After];
        let needed = split.units.dependencies_of(member.unit, &keys);
        let is_admitted =
            |name: &String| name == member.name || Some(name) == user_of(member).as_ref();
        let names_kind = |kind: &Server| {
            words_of(member)
                .iter()
                .any(|it| Server::named(it) == Some(kind))
        };
        let is_only_one = |kind: &&Server| {
            split
                .placed()
                .filter(|it| Server::of(it.unit) == Some(kind))
                .count()
                == 1
        };
        needed.iter().any(|it| it.name == server.unit.name)
            || member.names(server)
            || server.facts.clients.iter().any(is_admitted)
            || is_named_after(server, member)
            || Server::of(server.unit)
                .filter(is_only_one)
                .is_some_and(names_kind)
    };
    split
        .placed()
        .filter(|it| are_relatives(it, client))
        .any(shows)
}

/// As `redis-nextcloud` is after the user `nextcloud`.
fn is_named_after(server: &Member, client: &Member) -> bool {
    let name = server.name.split_once('-').map(|it| it.1);
    name.is_some_and(|it| it == client.application() || Some(it) == user_of(client).as_deref())
}

fn are_relatives(one: &Member, other: &Member) -> bool {
    let has_same_user = user_of(one).is_some_and(|it| it != "root" && Some(it) == user_of(other));
    // The pools of one interpreter are different applications.
    let has_same_name = one.application() == other.application() && !one.facts.runs_applications;
    one.name == other.name
        || has_same_user
        || has_same_name && user_of(one).is_none() == user_of(other).is_none()
}

/// The words of its variables and settings, but for those of paths.
fn words_of(member: &Member) -> Vec<String> {
    let variables = member.unit.environment().into_iter();
    let pairs = variables.chain(member.unit.configuration.iter().cloned());
    let texts = pairs
        .flat_map(|(key, value)| [key, value])
        .filter(|it| !it.starts_with('/'));
    let words = |text: String| {
        Vec::from_iter(
            text.split(|c: char| !c.is_alphanumeric())
                .map(str::to_lowercase),
        )
    };
    texts.flat_map(words).collect()
}

/// A module of NixOS says which servers it uses. The operator's own program may say so anywhere.
fn is_opaque(split: &Split, member: &Member) -> bool {
    let modules = split.node.system().map(|it| &it.nixos_modules);
    let service = split.node.systemd_services.get(member.name);
    let mut files = service.into_iter().flat_map(|it| &it.files);
    member.facts.runs_applications
        || !files.any(|it| modules.is_some_and(|top| it.starts_with(top)))
}

/// Whether `client` depends on a helper of another application, or has a setting with its name, as
/// in `APP_TIKA_ENABLED`. The address is then a default of the program.
fn speaks_of(split: &Split, client: &Member, server: &Member) -> bool {
    let (variables, settings) = (client.unit.environment(), &client.unit.configuration);
    let keys = variables.keys().chain(settings.iter().map(|(key, _)| key));
    let mut words = keys.flat_map(|key| key.split(['_', '.']));
    let needed = split
        .units
        .dependencies_of(client.unit, &[Relation::Requires, Relation::Wants]);
    client.application() != server.application()
        && (words.any(|word| word.eq_ignore_ascii_case(server.name))
            || needed.iter().any(|it| it.name == server.unit.name))
}
