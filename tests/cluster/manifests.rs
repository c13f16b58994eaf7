//! The manifests as kustomize and kubectl read them.

use std::process::Command;

use crate::support::common::{Run, directory_with, pod_roles_in};
use serde_json::{Deserializer, Value, json};

#[test]
#[ignore = "cluster tier"]
fn a_users_text_reaches_kubectl_as_it_was_written() {
    let text = "${A} $(B) $$ \"c\" 'd' \\ #e: [f]\r\n---\n\t\u{2028}\u{feff}日本語🦀 ";
    let literal = text
        .replace('\\', r"\\")
        .replace('"', "\\\"")
        .replace("${", r"\${")
        .replace('\r', r"\r");
    let node = format!(
        r#"{{
          networking.hostName = "on";
          systemd.services.work.script = "true";
          fediversity.podRoles = {{ roles.y = {{ }}; units.y = [ "work" ]; }};
          fediversity.k8s = {{
            namespace = "no";
            storage = {{ size = "1e3"; className = "0755"; }};
            openbao = {{ address = "https://bao.example.org"; audience = "{literal}"; }};
          }};
        }}"#
    );
    let directory = directory_with(&[("node.nix", &node)]);
    pod_roles_in(
        &directory,
        "generate node.nix --no-eval --tag t --output out",
    )
    .exits(0);

    let mut kubectl = Command::new("kubectl");
    kubectl.args([
        "label",
        "--local",
        "read=yes",
        "--output=json",
        "--kustomize",
    ]);
    let read = Run::of(kubectl.arg(directory.path().join("out/manifests"))).exits(0);
    let objects: Vec<Value> = (Deserializer::from_str(&read.stdout).into_iter())
        .collect::<Result<_, _>>()
        .unwrap();
    let find = |kind: &str, name: &str| {
        let mut all = objects.iter();
        all.find(|object| object["kind"] == kind && object["metadata"]["name"] == name)
            .unwrap_or_else(|| panic!("no {kind} {name} in {}", read.stdout))
    };

    let claim = find("PersistentVolumeClaim", "on");
    assert_eq!(claim["metadata"]["namespace"], "no");
    assert_eq!(claim["spec"]["storageClassName"], "0755");
    assert_eq!(claim["spec"]["resources"]["requests"]["storage"], "1e3");
    let pod = &find("Deployment", "on-y")["spec"]["template"]["spec"];
    let role = json!({ "name": "POD_ROLE", "value": "y" });
    assert_eq!(pod["containers"][0]["env"][0], role);
    let mut volumes = pod["volumes"].as_array().unwrap().iter();
    let identity = volumes.find(|it| it["name"] == "identity").unwrap();
    let token = &identity["projected"]["sources"][0]["serviceAccountToken"];
    assert_eq!(token["audience"], text);
}
