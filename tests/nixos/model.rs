//! Each part of `nix/model` reads a unit in the same way.

use serde_json::json;

use crate::support::common::nix_eval;

#[test]
#[ignore = "nixos tier"]
fn every_spelling_of_a_dynamic_user_gives_the_same_pods() {
    let pods = nix_eval(
        r#"map (spelling: (import ./nix/eval-node.nix { module = {
          networking.hostName = "node";
          system.stateVersion = "26.05";
          systemd.services.server.serviceConfig.ExecStart = "/bin/server";
          systemd.services.app.serviceConfig = { ExecStart = "/bin/app"; DynamicUser = spelling; StateDirectory = "%N"; };
          fediversity.podRoles = { roles.app = { }; units.app = [ "app" ]; mainUnits = [ "server" ]; };
          fediversity.k8s = {
            volumes.app = { path = "/var/lib/app"; size = "1Gi"; pods = [ "app" ]; };
            bridges.server = { unit = "server"; socket = "/run/server/socket"; pods = [ "app" ]; };
          };
        }; }).config.system.build.podRoles.description.pods) [ true "y" "Yes" ]"#,
    );
    let pods = pods.exits(0).json();
    assert_eq!(
        pods[0]["app"]["files"]["volumes"][0]["path"],
        "/var/lib/private/app"
    );
    let uid = &pods[0]["main"]["links"]["exits"][0]["uid"];
    assert!(uid.as_u64().unwrap() > 30000, "{uid}");
    assert_eq!(pods, json!([pods[0], pods[0], pods[0]]));
}
