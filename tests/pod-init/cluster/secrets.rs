//! The sidecar against a real server and agent, under the emitted policy.

use std::fs;
use std::thread::sleep;
use std::time::Duration;

use crate::support::pod::{Pod, eventually};
use crate::support::servers::{Bao, Postgres, sidecar};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rustix::process::{Signal, kill_process};
use serde_json::{Value, json};

fn certificate(template: &str, parameters: Value) -> Value {
    json!({ "path": "pki/issue/any", "parameters": parameters, "template": template })
}

fn database() -> Value {
    json!({ "path": "database/creds/app", "template": "{{ .Data.username }}:{{ .Data.password }}" })
}

#[track_caller]
fn secret(pod: &Pod, name: &str) -> String {
    let file = format!("secrets/{name}");
    eventually(&file, || pod.path(&file).exists());
    pod.read(&file).unwrap()
}

fn openssl(pod: &Pod, arguments: &str) -> String {
    let mut command = std::process::Command::new("openssl");
    command
        .current_dir(pod.path("secrets"))
        .args(arguments.split(' '));
    String::from_utf8(command.output().unwrap().stdout).unwrap()
}

#[test]
#[ignore = "cluster tier"]
fn writes_each_form_of_secret() {
    let bao = Bao::start();
    let bytes = (0..=u8::MAX).collect::<Vec<_>>();
    let entry = json!({
        "text": "<a> & \"b\" {{ c }}\n",
        "binary": BASE64_STANDARD.encode(&bytes),
        "env": "A=1\r\nexport PASSWORD=\"p=ss w\\\"rd\"\r\nB=2\r\n",
    });
    bao.write("kv/data/app", json!({ "data": entry }));
    let odd = json!({ "data": { "}} \"": "odd" } });
    bao.write("kv/data/%22a%20%7B%7Bb%7D%7D%3F%23%2541$%7Bc%7D", odd);
    bao.write("kv/data/other", json!({ "data": { "a": "b" } }));
    let name = "\"a\" {{ b }}\n${c}";
    let subject = json!({ "common_name": name, "exclude_cn_from_sans": "true" });
    let pod = bao.admit(json!({
        "text": { "path": "kv/data/app", "field": "text" },
        "binary": { "path": "kv/data/app", "field": "binary", "encoding": "base64" },
        "variable": { "path": "kv/data/app", "field": "env", "variable": "PASSWORD" },
        "tem\"plate}}": { "path": "kv/data/app", "template": " {{ $.Data.metadata.version }}\n{" },
        "odd": { "path": "kv/data/\"a {{b}}?#%41${c}", "field": "}} \"" },
        "cert.pem": certificate("{{ .Data.certificate }}", subject.clone()),
        "key.pem": certificate("{{ .Data.private_key }}", subject),
    }));
    let sidecar = sidecar(&pod);

    assert_eq!(secret(&pod, "text"), entry["text"]);
    assert_eq!(secret(&pod, "variable"), "p=ss w\"rd");
    assert_eq!(secret(&pod, "tem\"plate}}"), " 1\n{");
    assert_eq!(fs::read(pod.path("secrets/binary")).unwrap(), bytes);
    assert_eq!(secret(&pod, "odd"), "odd");
    assert!(secret(&pod, "key.pem").contains("PRIVATE KEY"));
    let subject = openssl(&pod, "x509 -in cert.pem -noout -subject -nameopt utf8");
    assert_eq!(subject, format!("subject=CN={name}\n"));
    let public_key = openssl(&pod, "x509 -in cert.pem -noout -pubkey");
    assert_eq!(openssl(&pod, "pkey -in key.pem -pubout"), public_key);
    assert_eq!(fs::read_dir(pod.path("secrets")).unwrap().count(), 7);
    assert!(!sidecar.log().contains("ERR"), "{}", sidecar.log());

    let token = pod.read("token").unwrap();
    for (method, path, body) in [
        ("GET", "kv/data/other", Value::Null),
        ("PUT", "kv/data/app", json!({ "data": {} })),
        ("PUT", "pki/issue/any", json!({ "common_name": "other" })),
    ] {
        assert_eq!(bao.call(&token, method, path, body).0, 403, "{path}");
    }
}

#[test]
#[ignore = "cluster tier"]
fn names_a_secret_that_is_missing_and_logs_no_value() {
    let bao = Bao::start();
    let broken = json!({ "data": { "env": "A=hunter2\nB=hunter2", "present": "hunter2" } });
    for entry in ["app", "key", "range"] {
        bao.write(&format!("kv/data/{entry}"), broken.clone());
    }
    let pod = bao.admit(json!({
        "field": { "path": "kv/data/app", "field": "absent" },
        "variable": { "path": "kv/data/app", "field": "env", "variable": "C" },
        "index": { "path": "kv/data/app", "template": "{{ index .Data.data \"absent\" }}" },
        "key": { "path": "kv/data/key", "template": "{{ .Data.data.absent }}" },
        "range": { "path": "kv/data/range", "template": "{{ range .Data.data.env }}{{ . }}{{ end }}" },
        "entry": { "path": "kv/data/later", "field": "absent" },
        "present": { "path": "kv/data/app", "field": "present" },
        "cert.pem": certificate("{{ .Data.certificate }}", json!({ "common_name": "app" })),
    }));
    let sidecar = sidecar(&pod);
    for message in [
        "secret field: kv/data/app: the entry has no field absent",
        "secret variable: kv/data/app: the field env has no variable C",
        "secret index: kv/data/app: the template reads a key that the response does not have",
        "\"secret key\" at <.Data.data.absent>: map has no entry",
        "\"secret range\" at <.Data.data.env>: failed",
        "no secret exists at kv/data/later",
        "wrote the secret present",
        "wrote the secret cert.pem",
    ] {
        sidecar.says(message);
    }
    assert_eq!(fs::read_dir(pod.path("secrets")).unwrap().count(), 2);

    let mended = json!({ "data": { "env": "C=hunter3", "absent": "hunter3" } });
    for entry in ["app", "key", "later"] {
        bao.write(&format!("kv/data/{entry}"), mended.clone());
    }
    for name in ["field", "variable", "index", "key", "entry"] {
        assert_eq!(secret(&pod, name), "hunter3");
    }
    assert_eq!(
        secret(&pod, "present"),
        "hunter2",
        "a lost field keeps its file"
    );
    assert_eq!(bao.count("pki/certs"), 2, "the authority's and one more");
    assert!(!sidecar.log().contains("hunter"), "{}", sidecar.log());
}

#[test]
#[ignore = "cluster tier"]
fn rotates_a_certificate_and_a_credential() {
    let bao = Bao::start();
    let postgres = Postgres::start(&bao, "60s", "60s");
    let parameters = json!({ "common_name": "app", "ttl": "15s" });
    let pod = bao.admit(json!({
        "database": database(),
        "cert.pem": certificate("{{ .Data.certificate }}", parameters),
    }));
    let _sidecar = sidecar(&pod);
    let (credential, first) = (secret(&pod, "database"), secret(&pod, "cert.pem"));
    assert!(postgres.admits(&credential));

    eventually("a new certificate", || secret(&pod, "cert.pem") != first);
    eventually("a new credential", || {
        secret(&pod, "database") != credential
    });
    assert!(postgres.admits(&credential), "the new one came in time");
    assert!(postgres.admits(&secret(&pod, "database")));
}

#[test]
#[ignore = "cluster tier"]
fn renews_a_credential() {
    let bao = Bao::start();
    let postgres = Postgres::start(&bao, "30s", "1h");
    let pod = bao.admit(json!({ "database": database() }));
    let _sidecar = sidecar(&pod);
    let first = secret(&pod, "database");
    sleep(Duration::from_secs(35));
    assert!(secret(&pod, "database") == first && postgres.admits(&first));
}

#[test]
#[ignore = "cluster tier"]
fn replaces_a_revoked_credential_long_before_its_renewal() {
    let bao = Bao::start();
    let postgres = Postgres::start(&bao, "6m", "1h");
    let pod = bao.admit(json!({ "database": database() }));
    let sidecar = sidecar(&pod);
    let first = secret(&pod, "database");
    eventually("the agent is at rest", || {
        pod.read("openbao/requests/database/answer").as_deref() == Some("")
    });
    bao.write("sys/leases/revoke-prefix/database", json!({}));
    assert!(!postgres.admits(&first));
    eventually("a new credential", || secret(&pod, "database") != first);
    assert!(postgres.admits(&secret(&pod, "database")));
    assert!(!sidecar.log().contains("failed to renew"));
}

#[test]
#[ignore = "cluster tier"]
fn keeps_its_values_through_restarts_and_an_outage() {
    let mut bao = Bao::start();
    let postgres = Postgres::start(&bao, "1h", "24h");
    bao.write(
        "kv/data/app",
        json!({ "data": { "key": "1", "mark": "0" } }),
    );
    let pod = bao.admit(json!({
        "database": database(),
        "cert.pem": certificate("{{ .Data.certificate }}", json!({ "common_name": "app" })),
        "key": { "path": "kv/data/app", "field": "key" },
        "mark": { "path": "kv/data/app", "field": "mark" },
    }));
    let mut running = sidecar(&pod);
    let values = || ["database", "cert.pem", "key"].map(|name| secret(&pod, name));
    let first = values();

    // A new value of `mark` shows that the agent works again.
    let nothing_else_changes = |bao: &Bao, mark: &str| {
        bao.write(
            "kv/data/app",
            json!({ "data": { "key": "1", "mark": mark } }),
        );
        pod.gets("secrets/mark", mark);
        sleep(Duration::from_secs(3));
        assert_eq!(values(), first, "{mark}");
        assert_eq!(bao.count("pki/certs"), 2, "{mark}");
        assert_eq!(
            bao.count("sys/leases/lookup/database/creds/app"),
            1,
            "{mark}"
        );
        assert!(postgres.admits(&secret(&pod, "database")));
    };

    kill_process(running.children()[0], Signal::KILL).unwrap();
    running.says("the agent ended with status 137");
    nothing_else_changes(&bao, "the agent was killed");

    running.signal(Signal::TERM);
    assert_eq!(running.exit_code(), Some(0));
    running = sidecar(&pod);
    nothing_else_changes(&bao, "the sidecar was stopped");

    bao.stop();
    running.says("connection refused");
    assert_eq!(values(), first);
    bao.resume();
    nothing_else_changes(&bao, "the server was away");

    bao.stop();
    drop(running);
    running = sidecar(&pod);
    running.says("is away or sealed");
    bao.resume();
    nothing_else_changes(&bao, "the sidecar was killed while the server was away");

    bao.write("kv/data/app", json!({ "data": { "key": "2", "mark": "" } }));
    pod.gets("secrets/key", "2");
}
