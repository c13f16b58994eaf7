//! What `pod-init node` refuses before it touches the container.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

const PROGRAM: &str = env!("CARGO_BIN_EXE_pod-init");

fn config() -> Value {
    let pod = json!({ "units": ["web"], "ports": [{ "port": 80, "protocol": "TCP" }] });
    json!({
        "init": PROGRAM,
        "systemctl": PROGRAM,
        "journalctl": PROGRAM,
        "pods": { "main": pod, "worker": pod },
        "exempt": [],
    })
}

fn node(command: &str, config: &Value, role: Option<&str>) -> Result<(), String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, config.to_string()).unwrap();
    let output = Command::new(PROGRAM)
        .args(["node", command, "--config"])
        .arg(file.path())
        .env_clear()
        .envs(role.map(|role| ("POD_ROLE", role)))
        .output()
        .unwrap();
    match output.status.success() {
        true => Ok(()),
        false => Err(String::from_utf8(output.stderr).unwrap()),
    }
}

#[test]
fn boot_refuses_a_missing_or_unknown_role_and_names_the_known_ones() {
    for (role, cause) in [
        (None, "POD_ROLE is not set"),
        (Some(""), "POD_ROLE is not set"),
        (Some("workr"), r#""workr", an unknown role"#),
        (Some("main\n"), r#""main\n", an unknown role"#),
    ] {
        let error = node("boot", &config(), role).unwrap_err();
        assert!(error.contains(cause), "{error}");
        assert!(error.ends_with("one of: main, worker\n"), "{error}");
    }
}

#[test]
fn validate_names_what_is_wrong_with_the_document() {
    assert_eq!(node("validate", &config(), None), Ok(()));
    let pod = json!({ "units": [], "ports": [{ "port": 65536, "protocol": "TCP" }] });
    for (key, value, cause) in [
        ("init", json!("/missing/init"), "/missing/init"),
        ("pods", json!({}), "has no `main`"),
        ("pods", json!({ "main": pod }), "65536"),
        ("extra", json!(1), "unknown field `extra`"),
    ] {
        let mut config = config();
        config[key] = value;
        let error = node("validate", &config, None).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}
