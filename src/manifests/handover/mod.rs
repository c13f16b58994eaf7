//! What lets units and their data change pods: two containers in each pod, and two ConfigMaps.

mod jobs;

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::{ConfigMap, Container, PodSpec, Volume};
use k8s_openapi::api::rbac::v1::PolicyRule;
use pod_spec::handover::{
    ASSIGNMENT_VARIABLE, Assignment, Need, Store, UNITS_ANNOTATION, layout_name, ledger_name,
};
use pod_spec::names::{HELD, POD_IP_VARIABLE, POD_VARIABLE, SIDECAR_ID};
use pod_spec::native::Level;

use super::container::{as_user, env, memory_volume, mount, pod_field, read_only, restricted};
use super::object::{Object, node_metadata, object};
use super::storage::claim_volume;
use super::{health, sidecar};
use crate::analysis::pods::{Pod, PodKind};
use crate::analysis::stores::Stores;
use crate::node::RoleRequest;
use crate::plan::Plan;

const HELD_VOLUME: &str = "held";

/// Tells later pods which units this one may run.
pub fn units_annotation(pod: &Pod) -> (String, String) {
    let node = pod.node;
    let of_service = |role: &RoleRequest| {
        let units = role
            .service
            .iter()
            .filter_map(|it| node.modular_services.get(it));
        units.flatten().cloned().collect::<Vec<_>>()
    };
    let mut words: BTreeSet<_> = of_service(&pod.request).into_iter().collect();
    if pod.is_main() && !node.is_split() {
        let of_roles = node.roles.values().flat_map(of_service);
        let others = of_roles.chain(node.k8s.external.keys().cloned());
        words.extend(others.map(|unit| format!("!{unit}")).chain(["*".into()]));
    } else if pod.request.service.is_none() {
        words.extend(pod.listed_units().into_iter().map(String::from));
        words.extend(node.shared_units.iter().cloned());
    }
    (UNITS_ANNOTATION.into(), Vec::from_iter(words).join(" "))
}

pub fn attach(pod: &Pod, spec: &mut PodSpec) {
    let needs = pod.stores().needs_of(pod.name);
    add_movers(pod, spec, &needs);

    spec.volumes
        .get_or_insert_default()
        .push(memory_volume(HELD_VOLUME));
    for container in &mut spec.containers {
        let mounts = container.volume_mounts.get_or_insert_default();
        mounts.push(read_only(HELD_VOLUME, HELD));
    }
    let mut holder = container(pod, spec, "handover", "units", SIDECAR_ID);
    let command = holder.command.get_or_insert_default();
    command.extend(pod.runs_once().then(|| "--runs-once".into()));
    let mounts = holder.volume_mounts.get_or_insert_default();
    mounts.push(mount(HELD_VOLUME, HELD));
    // A container has one readiness probe, and this is the one in each pod that needs none itself.
    holder.readiness_probe = health::probe(pod);
    let stores = Vec::new();
    assign(&mut holder, &Assignment { stores, needs });
    spec.containers.push(holder);
}

/// With root, one init container moves all directories. Without, each is moved by a container of its
/// owner. These start in the order of their users in every pod, so no two pods wait for each other.
fn add_movers(pod: &Pod, spec: &mut PodSpec, own: &[Need]) {
    let stores = pod.stores();
    let mut mounted: Vec<Store> = own.iter().map(|it| stores.store(it).clone()).collect();
    mounted.dedup();
    let concerns = |need: &&Need| {
        !own.contains(need) && mounted.iter().any(|store| need.part_of(store).is_some())
    };
    let mut by_user = BTreeMap::<u32, Vec<Need>>::new();
    let mut needs: Vec<_> = own.iter().collect();
    needs.extend(stores.active.iter().filter(concerns));
    needs.sort_by_key(|it| stores.store(it).is_main());
    for need in needs {
        let store = stores.store(need);
        let uid = match has_root(pod) {
            true => 0,
            // A Job fetches into the main claim, and any user can wait for it.
            false if store.is_main() => by_user.keys().last().copied().unwrap_or(SIDECAR_ID),
            false => store.owner,
        };
        by_user.entry(uid).or_default().push(need.clone());
    }
    for (number, (uid, needs)) in by_user.into_iter().enumerate() {
        let mut mover = container(pod, spec, "data", "data", uid);
        for store in &mounted {
            mount_claim(spec, &mut mover, store);
        }
        let stores = mounted.clone();
        assign(&mut mover, &Assignment { stores, needs });
        let containers = spec.init_containers.get_or_insert_default();
        containers.insert(number, mover);
    }
}

fn has_root(pod: &Pod) -> bool {
    !matches!(pod.kind, PodKind::Native(native) if native.level == Level::Restricted)
}

fn container(pod: &Pod, spec: &mut PodSpec, wish: &str, task: &str, uid: u32) -> Container {
    let node = format!("--node={}", pod.node.name);
    let name = sidecar::free_name(spec, wish);
    let container = Container {
        env: Some(vec![
            env(POD_VARIABLE, pod.name),
            pod_field(POD_IP_VARIABLE, "status.podIP"),
        ]),
        ..restricted(&name, pod, &["handover", task, &node])
    };
    as_user(sidecar::with_api(pod, spec, container), uid, uid)
}

fn assign(container: &mut Container, assignment: &Assignment) {
    let json = serde_json::to_string(assignment).expect("an assignment is plain data");
    let variables = container.env.get_or_insert_default();
    variables.push(env(ASSIGNMENT_VARIABLE, &json));
}

/// The kubelet cannot mount one claim as two volumes of a pod, so this takes the one that is there.
fn mount_claim(spec: &mut PodSpec, container: &mut Container, store: &Store) {
    let volumes = spec.volumes.get_or_insert_default();
    let fresh = claim_volume("claim", store.claim.clone());
    let same = |it: &&Volume| it.persistent_volume_claim == fresh.persistent_volume_claim;
    let name = match volumes.iter().find(same) {
        Some(volume) => volume.name.clone(),
        None => {
            volumes.push(fresh.clone());
            fresh.name
        }
    };
    let whole = mount(&name, &store.mount_point().display().to_string());
    let mounts = container.volume_mounts.get_or_insert_default();
    if !mounts.contains(&whole) {
        mounts.push(whole);
    }
}

/// The layout, which the pods only read, and the empty ConfigMap in which they keep their ledger.
pub fn node_objects(plan: &Plan) -> Vec<Object> {
    let layout = Stores::of(&plan.pods).layout(&plan.pods);
    let text = serde_json::to_string(&layout).expect("a layout is plain data");
    let mut data = BTreeMap::from([("layout".to_owned(), text)]);
    data.extend(jobs::template(&plan.pods).map(|it| ("jobs".into(), it)));
    let config_map = |name, data| {
        object(&ConfigMap {
            metadata: node_metadata(plan.node, name),
            data,
            ..Default::default()
        })
    };
    vec![
        config_map(layout_name(&plan.node.name), Some(data)),
        config_map(ledger_name(&plan.node.name), None),
    ]
}

/// Only a pod with data, on a claim or outside the node, may use the ledger. No pod may make another.
pub fn objects(pod: &Pod) -> Vec<Object> {
    let rule = |resource: &str, name: Option<String>, verbs: &[&str]| PolicyRule {
        api_groups: Some(vec![String::new()]),
        resources: Some(vec![resource.into()]),
        resource_names: name.map(|it| vec![it]),
        verbs: verbs.iter().map(|&it| it.into()).collect(),
        non_resource_urls: None,
    };
    let node = &pod.node.name;
    let mut rules = vec![
        rule("pods", None, &["list"]),
        rule("configmaps", Some(layout_name(node)), &["get"]),
    ];
    if pod.files.state || !pod.files.volumes.is_empty() || !pod.links.externals().is_empty() {
        rules.push(rule("persistentvolumeclaims", None, &["list"]));
        rules.push(rule(
            "configmaps",
            Some(ledger_name(node)),
            &["get", "update"],
        ));
    }
    sidecar::grant(pod, "handover", rules)
}
