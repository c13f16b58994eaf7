//! Volume claims. They hold the node's data, so nothing that we write ever deletes one.

use k8s_openapi::api::core::v1::{
    PersistentVolumeClaim, PersistentVolumeClaimSpec, PersistentVolumeClaimVolumeSource, Volume,
    VolumeResourceRequirements,
};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;

use pod_spec::handover::{
    OWNER_ANNOTATION, PATH_ANNOTATION, SUB_PATH_ANNOTATION, Store, UNITS_ANNOTATION,
};

use super::object::{Object, labels, node_metadata, object};
use crate::analysis::stores;
use crate::node::{Node, Storage};
use crate::plan::Plan;

/// The annotations that keep Argo CD and Flux from deleting a claim.
pub const KEEP: [(&str, &str); 2] = [
    (
        "argocd.argoproj.io/sync-options",
        "Prune=false,Delete=false",
    ),
    ("kustomize.toolkit.fluxcd.io/prune", "disabled"),
];

pub fn claims(plan: &Plan) -> Vec<Object> {
    let node = plan.node;
    let mut claims = Vec::new();
    if plan.pods.iter().any(|pod| pod.files.state) {
        claims.push(claim(
            node,
            node.name.clone(),
            &node.k8s.storage,
            "ReadWriteOnce",
        ));
    }
    let (volumes, stores) = (node.k8s.volumes.iter(), stores::of_volumes(&plan.pods));
    for (name, volume) in volumes.filter(|(_, it)| it.existing_claim.is_none()) {
        let storage = Storage {
            size: volume.size.clone(),
            class_name: volume.class_name.clone(),
        };
        let access = if node.shares_between_hosts(volume) {
            "ReadWriteMany"
        } else {
            "ReadWriteOnce"
        };
        let mut claim = claim(node, node.claim_of(name), &storage, access);
        for (key, value) in stores.get(name).into_iter().flat_map(annotations) {
            claim["metadata"]["annotations"][key] = value.into();
        }
        claims.push(claim);
    }
    claims
}

/// What later manifests, which may no longer have the claim, need to know about it.
fn annotations(store: &Store) -> [(&'static str, String); 4] {
    [
        (PATH_ANNOTATION, store.path.display().to_string()),
        (
            SUB_PATH_ANNOTATION,
            store.sub_path.clone().unwrap_or_default(),
        ),
        (OWNER_ANNOTATION, store.owner.to_string()),
        (
            UNITS_ANNOTATION,
            Vec::from_iter(store.units.clone()).join(" "),
        ),
    ]
}

fn claim(node: &Node, name: String, storage: &Storage, access: &str) -> Object {
    let mut metadata = node_metadata(node, name);
    metadata
        .annotations
        .get_or_insert_default()
        .extend(labels(KEEP));
    object(&PersistentVolumeClaim {
        metadata,
        spec: Some(PersistentVolumeClaimSpec {
            access_modes: Some(vec![access.into()]),
            storage_class_name: storage.class_name.clone(),
            resources: Some(VolumeResourceRequirements {
                requests: Some([("storage".into(), Quantity(storage.size.clone()))].into()),
                limits: None,
            }),
            ..Default::default()
        }),
        ..Default::default()
    })
}

/// The volume of a pod that stands for a claim.
pub fn claim_volume(name: &str, claim: String) -> Volume {
    Volume {
        name: name.into(),
        persistent_volume_claim: Some(PersistentVolumeClaimVolumeSource {
            claim_name: claim,
            read_only: None,
        }),
        ..Default::default()
    }
}
