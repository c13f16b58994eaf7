//! The Jobs that bring data back from a claim which the manifests no longer have.
//!
//! No manifest can name that claim, and no pod of ours has the right to make another. So the Jobs
//! are a text with two blanks, the claim and its owner, which `apply.sh` or the operator fills in.

use k8s_openapi::api::batch::v1::{Job, JobSpec};
use k8s_openapi::api::core::v1::{
    Affinity, LocalObjectReference, PodAffinity, PodAffinityTerm, PodSecurityContext, PodSpec,
    PodTemplateSpec,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use pod_spec::handover::{JOB_COMPONENT, Store};
use pod_spec::names::FS_GROUP;
use serde_json::json;

use super::{container, has_root, mount_claim};
use crate::analysis::pods::Pod;
use crate::manifests::object::{
    Object, matching, node_metadata, non_empty, object, selector, selector_of,
};
use crate::manifests::{resources, scheduling};

/// These stand for the blanks until the text is made. No value of the operator's can equal them.
const CLAIM: &str = "\u{1}";
const OWNER: u32 = u32::MAX;
/// How long a Job that has finished stays, for its log.
const KEEP_SECONDS: i32 = 300;
/// With Kubernetes's pauses between them, these outlast an earlier pod that takes an hour to stop.
const TRIES: i32 = 20;

/// Only a main pod with a claim can miss data, since a node with a volume has one.
pub fn template(pods: &[Pod]) -> Option<String> {
    let main = pods.iter().find(|pod| pod.files.state)?;
    let absent = Store {
        claim: CLAIM.into(),
        path: CLAIM.into(),
        ..Store::main(&main.node.name)
    };
    // The claim decides where this Job runs, on any host that some pod of the node tolerates.
    let mut give = spec(main, "give", &absent);
    let of_pods = pods.iter().flat_map(|pod| &pod.settings.tolerations);
    give.tolerations = non_empty(of_pods.cloned());
    if let Some(hosts) = &mut give.node_selector {
        hosts.retain(|key, _| !main.settings.node_selector.contains_key(key));
    }
    let mut jobs = vec![job(main, "give", give)];

    if !has_root(main) {
        let mut take = spec(main, "take", &Store::main(&main.node.name));
        let beside_main = PodAffinityTerm {
            label_selector: Some(matching(selector(main))),
            topology_key: "kubernetes.io/hostname".into(),
            ..Default::default()
        };
        take.affinity = Some(Affinity {
            pod_affinity: Some(PodAffinity {
                required_during_scheduling_ignored_during_execution: Some(vec![beside_main]),
                ..Default::default()
            }),
            ..Default::default()
        });
        jobs.push(job(main, "take", take));
    }
    let text = json!({ "apiVersion": "v1", "kind": "List", "items": jobs }).to_string();
    let text = text.replace('@', r"\u0040").replace(r"\u0001", "@CLAIM@");
    Some(text.replace(&format!("\":{OWNER}"), "\":@OWNER@"))
}

fn spec(main: &Pod, task: &str, store: &Store) -> PodSpec {
    let pull_secrets = main.node.k8s.image_pull_secrets.iter().cloned();
    let mut spec = PodSpec {
        restart_policy: Some("Never".into()),
        service_account_name: Some(main.object_name()),
        automount_service_account_token: Some(false),
        enable_service_links: Some(false),
        image_pull_secrets: non_empty(pull_secrets.map(|name| LocalObjectReference { name })),
        security_context: (!has_root(main)).then(|| PodSecurityContext {
            fs_group: Some(FS_GROUP.into()),
            fs_group_change_policy: Some("OnRootMismatch".into()),
            ..Default::default()
        }),
        ..Default::default()
    };
    scheduling::place(main, &mut spec);
    let uid = if has_root(main) { 0 } else { OWNER };
    let mut mover = container(main, &mut spec, "data", task, uid);
    let command = mover.command.get_or_insert_default();
    command.push(format!("--claim={CLAIM}"));
    mount_claim(&mut spec, &mut mover, store);
    mover.resources = Some(resources::of_job(main));
    spec.containers.push(mover);
    spec
}

fn job(main: &Pod, task: &str, spec: PodSpec) -> Object {
    let labels = Some(selector_of(main.node, JOB_COMPONENT));
    object(&Job {
        metadata: ObjectMeta {
            name: None,
            generate_name: Some(format!("{}-{task}-", main.node.name)),
            labels: labels.clone(),
            ..node_metadata(main.node, String::new())
        },
        spec: Some(JobSpec {
            backoff_limit: Some(TRIES),
            ttl_seconds_after_finished: Some(KEEP_SECONDS),
            template: PodTemplateSpec {
                metadata: Some(ObjectMeta {
                    labels,
                    ..Default::default()
                }),
                spec: Some(spec),
            },
            ..Default::default()
        }),
        status: None,
    })
}
