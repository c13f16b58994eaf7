//! What `pod-init node` refuses before it touches the container.

use serde_json::json;

use crate::support::pod::{Pod, document};

#[test]
fn boot_refuses_a_missing_or_unknown_role_and_names_the_known_ones() {
    let pod = Pod::new("a");
    let system = json!({
        "init": "", "systemctl": "", "journalctl": "", "units": [],
        "files": { "state": false, "volumes": [], "secrets": [] },
        "ids": { "users": {}, "groups": {} }, "passwordFiles": "/etc", "secretInstallers": [], "written": [],
    });
    for name in ["main", "worker"] {
        let document = document(name, json!({ "systemd": system }));
        pod.write(&format!("documents/{name}.json"), &document.to_string());
    }
    for (role, cause) in [
        (None, "POD_ROLE is not set"),
        (Some(""), "POD_ROLE is not set"),
        (Some("workr"), r#""workr", an unknown role"#),
        (Some("main\n"), r#""main\n", an unknown role"#),
    ] {
        let mut command = pod.command("node", &[("--documents", "documents")]);
        command.arg("boot").env_clear();
        let output = command
            .envs(role.map(|role| ("POD_ROLE", role)))
            .output()
            .unwrap();
        let error = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && error.contains(cause), "{error}");
        assert!(error.ends_with("one of: main, worker\n"), "{error}");
    }
}
