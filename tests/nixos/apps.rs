//! The application modules and their examples, on real NixOS.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::common::{ROOT, directory_with, nix_eval, pod_roles, pod_roles_in};

/// Evaluates `body` with `node`, `refusals` and `lib` in scope.
fn evaluate(body: &str) -> Value {
    let scope = "with import ./tests/data/apps/evaluate.nix; let lib = import <nixpkgs/lib>; in";
    nix_eval(&format!("{scope} {body}")).exits(0).json()
}

/// Runs the cases of `tests/data/apps/refusals.nix` whose names match `names`.
fn assert_refusals(names: &str) {
    let outcomes = evaluate(&format!(
        r#"lib.mapAttrs (_: case: [ case.expected (refusals (removeAttrs case [ "expected" ])) ])
             (lib.filterAttrs (name: _: builtins.match "{names}" name != null)
               (import ./tests/data/apps/refusals.nix))"#
    ));
    let outcomes: BTreeMap<String, (Vec<String>, Vec<String>)> =
        serde_json::from_value(outcomes).unwrap();
    assert!(!outcomes.is_empty());
    for (name, (expected, messages)) in outcomes {
        let found = |part: &String| messages.iter().any(|message| message.contains(part));
        assert!(
            expected.len() == messages.len() && expected.iter().all(found),
            "{name}: expected {expected:#?}, got {messages:#?}"
        );
    }
}

#[test]
#[ignore = "nixos tier"]
fn lldap_refuses_a_role_that_cannot_work() {
    assert_refusals("(lldap|publisher|reader)-.*");
}

#[test]
#[ignore = "nixos tier"]
fn authelia_refuses_a_role_that_cannot_work() {
    assert_refusals("authelia-.*");
}

#[test]
#[ignore = "nixos tier"]
fn mastodon_refuses_a_split_that_cannot_work() {
    assert_refusals("(mastodon|agent)-.*");
}

#[test]
#[ignore = "nixos tier"]
fn check_shows_a_refusal_with_its_code_at_its_line() {
    let node = format!(
        r#"{{
          imports = [ (/. + "{ROOT}/examples/lldap/node.nix") ];
          fediversity.lldap.host = "127.0.0.1";
        }}"#
    );
    let directory = directory_with(&[("node.nix", &node)]);
    let report = pod_roles_in(&directory, "check node.nix --format json");
    let finding = &report.exits(1).json()["findings"][0];
    assert_eq!(
        json!([finding["code"], finding["file"], finding["line"]]),
        json!(["invalid-application", "node.nix", 3])
    );
    pod_roles(["explain", "--code", "invalid-application"]).exits(0);
}

#[test]
#[ignore = "nixos tier"]
fn local_addresses_are_told_from_those_on_the_network() {
    let local = json!([
        "localhost",
        "LocalHost.",
        "db.localhost:5432",
        "127.0.0.1",
        "127.1",
        "0.0.0.0",
        "::",
        "::1",
        "0:0:0:0:0:0:0:1",
        "::ffff:127.0.0.1",
        "ldaps://[::1]:6360",
        "redis://user:secret@127.0.0.2:6379/0",
        "/run/postgresql",
        "unix:///run/redis/redis.sock",
        "postgres:///db?host=/run/postgresql",
    ]);
    let remote = json!([
        "id-lldap",
        "localhost.example.org",
        "127.example.org",
        "10.127.0.1",
        "fd00::1",
        "::10",
        "ldaps://[fd00::1]:6360",
        "https://localhost@example.org/localhost",
    ]);
    let sorted = evaluate(&format!(
        "lib.partition (import ./modules/apps/addresses.nix {{ inherit lib; }}).isLocal
           (builtins.fromJSON ''{local}'' ++ builtins.fromJSON ''{remote}'')"
    ));
    assert_eq!(sorted, json!({ "right": local, "wrong": remote }));
}

#[test]
#[ignore = "nixos tier"]
fn each_reader_gets_the_coordinates_of_its_pod() {
    let readers = evaluate(
        r#"lib.genAttrs [ "k8s" "machine" ] (method:
             (node { example = "authelia"; inherit method; }).config.fediversity.ldap.readers)"#,
    );
    let coordinates = |host: &str, ca: &str, password: &str| {
        json!({
            "url": format!("ldaps://{host}:6360"),
            "baseDn": "dc=example,dc=org",
            "bindDn": "uid=authelia-bind,ou=people,dc=example,dc=org",
            "caFile": format!("{ca}/ca.pem"),
            "passwordFile": format!("{password}/bind-password"),
        })
    };
    let service = "id-lldap.id.svc.cluster.local";
    let agent = "/run/openbao-agent-ldap/secrets";
    let on_machine = coordinates("localhost", "/run/secrets/ldap", "/run/secrets");
    assert_eq!(
        readers,
        json!({
            "k8s": {
                "authelia": coordinates(service, "/run/secrets", "/run/secrets"),
                "lldap-publish-roles": coordinates(service, agent, agent),
            },
            "machine": { "authelia": on_machine, "lldap-publish-roles": on_machine },
        })
    );
}

#[test]
#[ignore = "nixos tier"]
fn only_a_machine_provisions_lldap_in_a_unit() {
    let found = evaluate(
        r#"lib.genAttrs [ "k8s" "machine" ] (method:
             with (node { example = "lldap"; inherit method; }).config; {
               unit = systemd.services ? lldap-provision;
               companion = fediversity.podRoles.services.lldap.companion or null != null;
               agent = systemd.services ? openbao-agent-ldap;
               key = systemd.services.lldap.environment.LLDAP_KEY_SEED_FILE
                 or fediversity.podRoles.services.lldap.environment.LLDAP_KEY_SEED_FILE;
             })"#,
    );
    assert_eq!(
        found,
        json!({
            "k8s": { "unit": false, "companion": true, "agent": true, "key": "/run/secrets/key-seed" },
            "machine": {
                "unit": true, "companion": false, "agent": false,
                "key": "/run/credentials/lldap.service/seed",
            },
        })
    );
}

#[test]
#[ignore = "nixos tier"]
fn the_servers_listen_where_their_clients_look_and_authelia_gets_no_null() {
    let found = evaluate(
        r#"let
             role = (node {
               example = "authelia";
               change.fediversity.authelia.settings.storage.postgres.tls = lib.mkForce null;
             }).config.fediversity;
             machine = (node {
               example = "authelia";
               method = "machine";
               change.fediversity = { lldap.host = "::1"; authelia.host = "::1"; };
             }).config;
           in {
             text = role.authelia.settingsFile.text;
             addresses = [
               role.podRoles.services.lldap.environment.LLDAP_LDAP_HOST
               role.authelia.settings.server.address
               machine.systemd.services.lldap.environment.LLDAP_LDAP_HOST
               machine.fediversity.authelia.settings.server.address
             ];
           }"#,
    );
    let settings: Value = serde_json::from_str(found["text"].as_str().unwrap()).unwrap();
    assert_eq!(
        settings["storage"]["postgres"],
        json!({ "address": "tcp://postgres.example.org:5432", "database": "authelia" })
    );
    assert_eq!(
        found["addresses"],
        json!(["::", "tcp://:9091/", "::1", "tcp://[::1]:9091/"])
    );
}

#[test]
#[ignore = "nixos tier"]
fn the_lists_of_mastodon_follow_its_processes() {
    let pods = evaluate(
        r#"let
             inherit (node {
               example = "mastodon-split";
               change.services.mastodon = {
                 streamingProcesses = lib.mkForce 3;
                 mediaAutoRemove.enable = false;
                 sidekiqProcesses.ingress = { jobClasses = [ "ingress" ]; threads = 1; };
               };
             }) config;
             podOf = unit: config.systemd.services.${unit}.unitConfig.ConditionEnvironment or [ "all" ];
           in
           lib.groupBy (unit: toString (podOf unit))
             (lib.filter (lib.hasInfix "mastodon") (lib.attrNames config.systemd.services))"#,
    );
    assert_eq!(
        pods,
        json!({
            "POD_ROLE=main": [
                "mastodon-init-db", "mastodon-sidekiq-scheduler", "mastodon-streaming-1",
                "mastodon-streaming-2", "mastodon-streaming-3", "mastodon-web",
            ],
            "POD_ROLE=sidekiq": [
                "mastodon-await-schema", "mastodon-sidekiq-ingress", "mastodon-sidekiq-workers",
            ],
            "all": ["mastodon-init-dirs", "openbao-agent-mastodon", "openbao-agent-mastodon-restart"],
        })
    );
}

#[test]
#[ignore = "nixos tier"]
fn the_examples_pass_with_no_warning() {
    for example in ["lldap", "authelia", "mastodon-split"] {
        let node = format!("examples/{example}/node.nix");
        pod_roles(["check", "--deny-warnings", &node]).exits(0);
    }
}

#[test]
#[ignore = "nixos tier"]
fn the_examples_instantiate_on_a_machine() {
    let systems = evaluate(
        r#"map (example: lib.hasSuffix ".drv" (node {
             inherit example;
             method = "machine";
             change.boot.isContainer = true;
           }).config.system.build.toplevel.drvPath) [ "authelia" "mastodon-split" ]"#,
    );
    assert_eq!(systems, json!([true, true]));
}

/// The example of authelia holds that of lldap.
#[test]
#[ignore = "nixos tier"]
fn the_images_of_the_examples_instantiate() {
    let images = evaluate(
        r#"lib.genAttrs [ "authelia" "mastodon-split" ] (example:
             lib.mapAttrs (_: image: lib.hasSuffix ".drv" image.drvPath)
               (node { inherit example; }).config.system.build.podRoles.images)"#,
    );
    assert_eq!(
        images,
        json!({
            "authelia": { "main": true, "lldap": true, "authelia": true },
            "mastodon-split": { "main": true, "sidekiq": true },
        })
    );
}

#[test]
#[ignore = "nixos tier"]
fn the_modules_change_nothing_until_enabled() {
    let systems = evaluate(
        "map (module: (import ./nix/eval-node.nix { inherit module; }).config.system.build.toplevel.drvPath)
           [ ./examples/web-worker/node.nix { imports = [ ./examples/web-worker/node.nix ./modules/apps ]; } ]",
    );
    assert_eq!(systems[0], systems[1]);
}
