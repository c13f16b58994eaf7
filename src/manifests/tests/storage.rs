use serde_json::json;

use super::{find, plan};

#[test]
fn a_claim_is_shared_or_has_one_writer() {
    let volume = |pods: &[&str]| json!({ "path": "/srv", "pods": pods });
    let plan = plan(json!({
        "roles": { "db": {}, "mail": {}, "web": { "replicas": 2 } },
        "k8s": { "volumes": {
            "own": volume(&["db"]),
            "both": volume(&["main", "mail"]),
            "scaled": volume(&["web"]),
            "old": { "path": "/old", "existingClaim": "old" },
        } },
    }));
    for (name, mode) in [
        ("shop-own", "ReadWriteOnce"),
        ("shop-both", "ReadWriteMany"),
        ("shop-scaled", "ReadWriteMany"),
    ] {
        let claim = find(&plan, "PersistentVolumeClaim", name).unwrap();
        assert_eq!(claim["spec"]["accessModes"], json!([mode]), "{name}");
        let annotations = &claim["metadata"]["annotations"];
        assert_eq!(annotations["kustomize.toolkit.fluxcd.io/prune"], "disabled");
    }
    assert_eq!(find(&plan, "PersistentVolumeClaim", "shop-old"), None);
    assert_eq!(find(&plan, "PersistentVolumeClaim", "old"), None);
    for (name, strategy) in [
        ("shop-db", "Recreate"),
        ("shop-mail", "RollingUpdate"),
        ("shop-web", "RollingUpdate"),
    ] {
        let deployment = find(&plan, "Deployment", name).unwrap();
        assert_eq!(deployment["spec"]["strategy"]["type"], strategy, "{name}");
    }
}
