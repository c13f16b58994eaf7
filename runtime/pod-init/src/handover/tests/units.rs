//! Which units are held back, and what lets them go.

use std::path::PathBuf;

use pod_spec::handover::Layout;
use serde_json::Value;

use super::world::{World, layout, pod};
use crate::handover::units::Units;
use crate::held::Reasons;

/// What the pod `new` of the main Deployment says of its units, each with one directory.
fn reasons(world: &World, runs_once: bool, units: &[(&str, &str)]) -> Reasons {
    let held = units
        .iter()
        .map(|&(unit, path)| (unit.into(), [PathBuf::from(path)].into()));
    let needs = world.layout.lock().unwrap().needs.clone();
    let mut units = Units {
        cluster: &world.cluster("new"),
        component: "main",
        runs_once,
        needs,
        externals: Default::default(),
        held: held.collect(),
    };
    units.step().unwrap()
}

fn held_beside(other: Value, runs_once: bool) -> Reasons {
    let world = World::new();
    let pods = ["main", "api"].map(String::from).into();
    world.create(&Layout {
        pods,
        ..layout(&[])
    });
    *world.pods.lock().unwrap() = vec![pod("new", "main", 30, Some("web worker")), other];
    reasons(
        &world,
        runs_once,
        &[("web", "/var/lib/a"), ("worker", "/var/lib/b")],
    )
}

#[test]
fn a_unit_waits_only_for_an_earlier_pod_that_runs_it() {
    let held = held_beside(pod("old", "worker", 10, Some("worker")), true);
    assert_eq!(Vec::from_iter(held.keys()), ["worker"]);
    assert!(held["worker"].ends_with("kubectl --namespace default delete deployment shop-worker"));
    let held = held_beside(pod("old", "api", 10, Some("api worker")), true);
    assert!(held["worker"].ends_with("delete replicaset old-set"));

    assert!(held_beside(pod("later", "worker", 50, Some("worker")), true).is_empty());
    assert!(held_beside(pod("old", "api", 10, Some("api worker2")), true).is_empty());
    let unsplit = held_beside(pod("old", "api", 10, Some("!web *")), true);
    assert_eq!(Vec::from_iter(unsplit.keys()), ["worker"]);
    let mut ended = pod("old", "worker", 10, Some("worker"));
    ended["status"]["phase"] = "Failed".into();
    assert!(held_beside(ended, true).is_empty());
}

#[test]
fn replicas_wait_for_each_other_only_if_they_run_once() {
    let twin = || pod("old", "main", 10, Some("web worker"));
    assert_eq!(
        [true, false].map(|once| held_beside(twin(), once).len()),
        [2, 0]
    );
    let mut replica = twin();
    replica["metadata"]["ownerReferences"][0]["name"] = "new-set".into();
    assert!(held_beside(replica, true)["web"].contains("raise its `replicas`"));
}

#[test]
fn a_pod_of_an_earlier_release_may_run_any_unit_unless_it_rolls() {
    let held = |component| held_beside(pod("old", component, 10, None), true).len();
    assert_eq!(["main", "worker", "api"].map(held), [2, 2, 0]);
}

#[test]
fn a_unit_that_gets_another_directory_waits_for_the_operator() {
    let world = World::new();
    world.apply(&layout(&[]));
    let [old, new] = ["/var/lib/db/16", "/srv/files/db"].map(|path| [("db", path)]);
    assert!(reasons(&world, true, &old).is_empty());
    let held = reasons(&world, true, &new);
    assert!(
        held["db"].contains("kept its data in /var/lib/db/16, and would now use /srv/files/db")
    );
    assert!(reasons(&world, true, &old).is_empty());
    world.answer("start db");
    assert!(reasons(&world, true, &new).is_empty());
    // The answer is used up, and the old directory is out of date by now.
    assert_eq!(reasons(&world, true, &old).len(), 1);
}

#[test]
fn a_unit_starts_on_another_claim_only_if_its_directory_has_come_along() {
    let (world, unit) = (World::new(), [("app", "/var/lib/app")]);
    world.apply(&layout(&[]));
    assert!(reasons(&world, true, &unit).is_empty());
    let own = layout(&[("shop-app", "/var/lib/app")]);
    world.create(&own);
    assert!(reasons(&world, true, &unit)["app"].contains("stays on the claim shop"));
    world.apply(&own);
    assert!(reasons(&world, true, &unit).is_empty());
}

#[test]
fn clients_switch_to_a_server_outside_and_back_only_when_the_operator_says_so() {
    let (world, database) = (World::new(), [("db", "/var/lib/db")]);
    world.apply(&layout(&[]));
    let client = || {
        let mut units = Units {
            cluster: &world.cluster("new"),
            component: "app",
            runs_once: false,
            needs: Vec::new(),
            externals: ["db"].into(),
            held: [("app".into(), Default::default())].into(),
        };
        units.step().unwrap()
    };
    assert!(reasons(&world, true, &database).is_empty());
    assert!(client()["app"].contains("whose data may still be on the node's claims"));
    world.answer("external db");
    assert!(client().is_empty() && client().is_empty());
    assert!(reasons(&world, true, &database)["db"].contains("would lack what was written"));
}
