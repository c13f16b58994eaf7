//! Whether each new claim can get a volume, and whether the operator's own claims exist.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::Value;

use super::listed;
use crate::deploy::Deployment;
use crate::json::{entries, name, text};
use crate::node::quantity;

/// A class does not tell its access modes. These provisioners make disks that one host mounts.
const ONE_HOST: [&str; 16] = [
    "bs.csi.scaleway.com",
    "cinder.csi.openstack.org",
    "csi.hetzner.cloud",
    "csi.scaleway.com",
    "disk.csi.azure.com",
    "dobs.csi.digitalocean.com",
    "ebs.csi.aws.com",
    "ebs.csi.eks.amazonaws.com",
    "kubernetes.io/aws-ebs",
    "kubernetes.io/gce-pd",
    "linodebs.csi.linode.com",
    "openebs.io/local",
    "pd.csi.storage.gke.io",
    "rancher.io/local-path",
    "rbd.csi.ceph.com",
    "topolvm.io",
];

pub fn find(deployment: &Deployment) -> Result<Vec<String>> {
    let (cluster, mut lacks) = (deployment.cluster, Vec::new());
    let claims: Vec<_> = deployment.of_kind("PersistentVolumeClaim").collect();
    let volumes = deployment.plan.node.k8s.volumes.values();
    let existing: BTreeSet<_> = volumes
        .filter_map(|it| it.existing_claim.as_deref())
        .collect();
    for claim in existing
        .into_iter()
        .filter(|claim| claims.iter().all(|it| name(it) != *claim))
    {
        if cluster
            .look(&["persistentvolumeclaim", claim])?
            .is_some_and(|it| it.is_empty())
        {
            lacks.push(format!("The claim `{claim}`, which `existingClaim` names."));
        }
    }
    let new: Vec<_> = claims
        .into_iter()
        .filter(|it| deployment.running(it).is_none())
        .collect();
    if !new.is_empty()
        && let Some(classes) = cluster.look(&["storageclasses"])?
    {
        let mut volumes = cluster.look(&["persistentvolumes"])?;
        lacks.extend(
            new.into_iter()
                .filter_map(|it| lack(it, &classes, &mut volumes)),
        );
    }
    Ok(lacks)
}

/// Takes a volume that fits out of `volumes`, which is `None` if they are not known.
fn lack(claim: &Value, classes: &[Value], volumes: &mut Option<Vec<Value>>) -> Option<String> {
    let (spec, mode) = (&claim["spec"], text(&claim["spec"]["accessModes"][0]));
    let is_default = |it: &&Value| {
        it["metadata"]["annotations"]["storageclass.kubernetes.io/is-default-class"] == "true"
    };
    let default = classes.iter().find(is_default).map(name);
    let class = spec["storageClassName"]
        .as_str()
        .or(default)
        .unwrap_or_default();
    let size = quantity::parse(text(&spec["resources"]["requests"]["storage"]));
    let fits = |it: &Value| {
        it["status"]["phase"] == "Available"
            && text(&it["spec"]["storageClassName"]) == class
            && entries(&it["spec"]["accessModes"]).any(|it| it == mode)
            && quantity::parse(text(&it["spec"]["capacity"]["storage"])) >= size
    };
    let provisioner = classes
        .iter()
        .find(|it| name(it) == class)
        .map(|it| text(&it["provisioner"]));
    let provisioner = provisioner.filter(|it| *it != "kubernetes.io/no-provisioner");
    let is_shared = mode == "ReadWriteMany";
    let why = match provisioner {
        Some(it) if is_shared && ONE_HOST.iter().any(|known| it.ends_with(known)) => {
            format!("the class `{class}` makes disks for one host")
        }
        Some(_) => return None,
        None if volumes.is_none() => return None,
        None if class.is_empty() => "there is no default class, and no free volume fits".into(),
        None => format!("no class `{class}` makes volumes, and no free one fits"),
    };
    if let Some(volumes) = volumes
        && let Some(at) = volumes.iter().position(fits)
    {
        volumes.remove(at);
        return None;
    }
    let other_way = if is_shared {
        ", or do without by `split --one-host`"
    } else {
        ""
    };
    Some(format!(
        "A storage class with {mode} for the claim `{}`: {why}. The cluster has {}. Set its `className`{other_way}.",
        name(claim),
        listed(classes)
    ))
}

#[test]
fn a_claim_needs_a_class_with_its_mode_or_a_volume_of_its_own() {
    use serde_json::json;

    let claim = |mode: &str, class: Value| {
        let size = json!({ "requests": { "storage": "10Gi" } });
        json!({ "spec": { "accessModes": [mode], "storageClassName": class, "resources": size } })
    };
    let default = json!({ "storageclass.kubernetes.io/is-default-class": "true" });
    let classes = [
        json!({ "metadata": { "name": "local", "annotations": default }, "provisioner": "rancher.io/local-path" }),
        json!({ "metadata": { "name": "nfs" }, "provisioner": "nfs.csi.k8s.io" }),
    ];
    let spec = json!({ "storageClassName": "static", "accessModes": ["ReadWriteOnce"], "capacity": { "storage": "1Ti" } });
    let mut volumes = Some(vec![
        json!({ "spec": spec, "status": { "phase": "Available" } }),
    ]);
    let mut lacks =
        |mode, class| lack(&claim(mode, class), &classes, &mut volumes).unwrap_or_default();
    assert_eq!(lacks("ReadWriteOnce", json!(null)), "");
    assert!(lacks("ReadWriteMany", json!(null)).contains("`local` makes disks for one host"));
    assert_eq!(lacks("ReadWriteMany", json!("nfs")), "");
    assert_eq!(lacks("ReadWriteOnce", json!("static")), "");
    assert!(lacks("ReadWriteOnce", json!("static")).contains("no class `static`"));
}
