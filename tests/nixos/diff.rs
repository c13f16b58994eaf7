//! `pod-roles diff` between evaluated nodes.

use serde_json::Value;

use crate::support::common::{assert_has, directory_with, pod_roles_in};

const BASE: &str = r#"{ lib, pkgs, ... }: {
  networking.hostName = lib.mkDefault "shop";
  system.stateVersion = "26.05";
  services.postgresql = { enable = true; package = lib.mkOverride 500 pkgs.postgresql_16; };
  systemd.services = lib.genAttrs [ "worker" "mailer" "api" ] (_: {
    wantedBy = [ "multi-user.target" ];
    environment.LEVEL = lib.mkDefault "info";
    serviceConfig = { ExecStart = "/bin/app"; DynamicUser = true; };
  });
  # Each image lists all users, so a home that follows the version would restart every pod.
  users.users.postgres.home = lib.mkForce "/var/lib/postgresql";
  fediversity.k8s.runtime = "native";
  fediversity.podRoles = {
    roles = { worker = { }; api = { }; };
    units = { worker = [ "worker" ]; api = [ "api" ]; };
    mainUnits = [ "postgresql" "postgresql-setup" ];
  };
}"#;

fn node(more: &str) -> String {
    format!("{{ pkgs, ... }}: {{ imports = [ ./base.nix ]; {more} }}")
}

fn kinds(diff: &Value) -> Vec<&str> {
    let dangers = diff["dangers"].as_array().unwrap().iter();
    dangers.map(|it| it["kind"].as_str().unwrap()).collect()
}

#[test]
#[ignore = "nixos tier"]
fn it_names_the_pods_that_restart_their_reasons_and_the_dangers() {
    let stays = r#"fediversity.podRoles.mainUnits = [ "mailer" ];"#;
    let old = node(&format!(
        r#"{stays} fediversity.k8s.volumes.data.path = "/srv";"#
    ));
    let new = node(
        r#"fediversity.podRoles.units.worker = [ "mailer" ];
        services.postgresql.package = pkgs.postgresql_17;
        systemd.services.worker.environment.LEVEL = "debug";"#,
    );
    let renamed = node(&format!(r#"{stays} networking.hostName = "store";"#));
    let directory = directory_with(&[
        ("base.nix", BASE),
        ("old.nix", &old),
        ("new.nix", &new),
        ("renamed.nix", &renamed),
    ]);
    let run = |args: &str| pod_roles_in(&directory, args).exits(0);
    run("generate old.nix --output out");
    assert_has(&run("diff old.nix --against out").stdout, "changes nothing");

    let diff = run("diff new.nix --against out --format json").json();
    assert_eq!(kinds(&diff), ["path-leaves-volume", "new-major-version"]);
    let pod = |name: &str| {
        diff["pods"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["pod"] == name)
            .unwrap()
    };
    assert_eq!(
        ["main", "worker", "api"].map(|name| &pod(name)["change"]),
        ["restarts", "restarts", "unchanged"]
    );
    assert_has(&pod("worker")["reasons"].to_string(), "LEVEL");
    assert_has(&pod("main")["reasons"].to_string(), "from 16.");

    let text = run("diff renamed.nix --against out").stdout;
    assert!(
        text.starts_with("### Dangers\n\n- `renamed-node`: the node is renamed"),
        "{text}"
    );

    // Each danger stops `generate` until it is accepted by its own name.
    let plan = || std::fs::read(directory.path().join("out/plan.json")).unwrap();
    let (before, generate) = (
        plan(),
        "generate new.nix --output out --accept new-major-version",
    );
    let stopped = pod_roles_in(&directory, generate).exits(1);
    assert_has(
        &stopped.stderr,
        "error[path-leaves-volume]: /srv leaves the claim",
    );
    assert!(!stopped.stderr.contains("error[new-major-version]"));
    assert_eq!(plan(), before);
    run(&format!("{generate},path-leaves-volume"));
    assert_ne!(plan(), before);
}
