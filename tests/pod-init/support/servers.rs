//! A real secrets server and a real PostgreSQL, on the loopback address.

use std::fs;
use std::io::Write;
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::pod::api::Api;
use crate::support::pod::{Pod, Process, eventually};

const ACCOUNT: &str = "node-app";

#[track_caller]
fn output(command: &mut Command, input: &str) -> Result<String, String> {
    let piped = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let child = piped.spawn();
    let mut child = child.unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let output = child.wait_with_output().unwrap();
    match output.status.success() {
        true => Ok(String::from_utf8(output.stdout).unwrap()),
        false => Err(String::from_utf8(output.stderr).unwrap()),
    }
}

fn free_port() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.local_addr().unwrap().port()
}

/// OpenBao, or else Vault, which has the same API and agent.
fn program() -> PathBuf {
    let path = std::env::var_os("PATH").unwrap();
    let places = |name| std::env::split_paths(&path).map(move |directory| directory.join(name));
    let mut programs = ["bao", "vault"].into_iter().flat_map(places);
    programs
        .find(|program| program.exists())
        .expect("neither bao nor vault is on PATH")
}

/// A server with TLS, storage on disk, the Kubernetes auth method, KV v2 and PKI.
pub struct Bao {
    process: Option<Process>,
    pub kubernetes: Api,
    directory: TempDir,
    address: String,
    keys: Value,
}

impl Bao {
    pub fn start() -> Self {
        let directory = TempDir::new().unwrap();
        let mut openssl = Command::new("openssl");
        openssl.current_dir(&directory).args(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=bao \
             -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
                .split(' '),
        );
        output(&mut openssl, "").unwrap();
        let listen = format!("127.0.0.1:{}", free_port());
        let peers = format!("127.0.0.1:{}", free_port());
        let tcp = json!({
            "address": listen,
            "cluster_address": peers,
            "tls_cert_file": "cert.pem",
            "tls_key_file": "key.pem",
        });
        let config = json!({
            "storage": { "raft": { "path": ".", "performance_multiplier": "1" } },
            "api_addr": format!("https://{listen}"),
            "cluster_addr": format!("https://{peers}"),
            "listener": { "tcp": tcp },
            "disable_mlock": true,
        });
        fs::write(directory.path().join("server.json"), config.to_string()).unwrap();
        let mut bao = Self {
            process: None,
            kubernetes: Api::start(),
            directory,
            address: format!("https://{listen}"),
            keys: Value::Null,
        };
        bao.resume();
        bao.kubernetes.state().account = ACCOUNT.into();
        bao.write("sys/auth/k8s", json!({ "type": "kubernetes" }));
        let authority = bao.authority();
        bao.write(
            "auth/k8s/config",
            json!({
                "kubernetes_host": bao.kubernetes.url,
                "kubernetes_ca_cert": authority,
                "disable_local_ca_jwt": true,
            }),
        );
        bao.write("sys/mounts/kv", json!({ "type": "kv-v2" }));
        bao.write("sys/mounts/pki", json!({ "type": "pki" }));
        let root = json!({ "common_name": "root", "key_type": "ec", "ttl": "24h" });
        bao.write("pki/root/generate/internal", root);
        let role = json!({ "allow_any_name": true, "enforce_hostnames": false, "key_type": "ec", "ttl": "1h" });
        bao.write("pki/roles/any", role);
        bao
    }

    pub fn stop(&mut self) {
        self.process = None;
    }

    pub fn resume(&mut self) {
        let mut server = Command::new(program());
        server.args(["server", "-config=server.json", "-log-level=error"]);
        let process = self
            .process
            .insert(Process::start(server.current_dir(&self.directory)));
        process.says("server started");
        if self.keys.is_null() {
            let shares = json!({ "secret_shares": 1, "secret_threshold": 1 });
            self.keys = self.write("sys/init", shares);
        }
        self.write("sys/unseal", json!({ "key": self.keys["keys"][0] }));
        eventually("the server has elected itself", || {
            self.call("", "GET", "sys/health", Value::Null).0 == 200
        });
    }

    fn authority(&self) -> String {
        fs::read_to_string(self.directory.path().join("cert.pem")).unwrap()
    }

    fn root_token(&self) -> &str {
        self.keys["root_token"].as_str().unwrap_or_default()
    }

    /// The status and the body of an answer of the API.
    pub fn call(&self, token: &str, method: &str, path: &str, body: Value) -> (u16, Value) {
        let tls = ureq::tls::TlsConfig::builder().disable_verification(true);
        let config = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .proxy(None);
        let agent = config.http_status_as_error(false).build().new_agent();
        let request = ureq::http::Request::builder().method(method);
        let request = request.uri(format!("{}/v1/{path}", self.address));
        let request = request.header("X-Vault-Token", token);
        let response = agent.run(request.body(body.to_string()).unwrap()).unwrap();
        let status = response.status().as_u16();
        let body = serde_json::from_reader(response.into_body().into_reader());
        (status, body.unwrap_or_default())
    }

    /// Tries again, because a new engine is not there at once.
    #[track_caller]
    pub fn write(&self, path: &str, body: Value) -> Value {
        let mut answer = (0, Value::Null);
        eventually(path, || {
            answer = self.call(self.root_token(), "PUT", path, body.clone());
            !answer.1["errors"].to_string().contains("non-versioned")
        });
        assert!(answer.0 < 300, "{path}: {answer:?}");
        answer.1
    }

    pub fn count(&self, path: &str) -> usize {
        let path = format!("{path}?list=true");
        let (_, list) = self.call(self.root_token(), "GET", &path, Value::Null);
        list["data"]["keys"].as_array().unwrap().len()
    }

    /// A pod of a role with these secrets. The server gets what `pod-roles` emits for that role.
    pub fn admit(&self, secrets: Value) -> Pod {
        let pod = Pod::new("node-app-1");
        let request = json!({ "secrets": secrets, "address": self.address });
        pod.write("request.json", &request.to_string());
        pod.write("node.nix", NODE);
        let mut render = Command::new(env!("CARGO"));
        render.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."));
        render.args(["run", "--quiet", "--", "generate", "--tag=1"]);
        render
            .arg(pod.path("node.nix"))
            .arg("--output")
            .arg(pod.path("out"));
        output(&mut render, "").unwrap();

        let mut load = Command::new("sh");
        load.arg(pod.path("out/openbao/load.sh"))
            .env("BAO", program());
        load.env("VAULT_ADDR", &self.address)
            .env("VAULT_TOKEN", self.root_token());
        load.env("VAULT_CACERT", self.directory.path().join("cert.pem"));
        output(load.env_remove("BAO_ADDR").env_remove("BAO_TOKEN"), "").unwrap();

        let config = json!({
            "program": program(),
            "address": self.address,
            "caCertificate": self.authority(),
            "authRole": format!("social.{ACCOUNT}"),
        });
        let agent = crate::support::pod::agent(config, &secrets);
        pod.write_document(
            "openbao",
            crate::support::pod::native(json!({})),
            json!({ "openbao": agent }),
        );
        pod
    }
}

const NODE: &str = r#"let request = builtins.fromJSON (builtins.readFile ./request.json); in {
  networking.hostName = "node";
  system.stateVersion = "26.05";
  system.services.app.process.argv = [ "/bin/app" ];
  fediversity.podRoles.roles.app = { service = "app"; inherit (request) secrets; };
  fediversity.k8s = { namespace = "social"; openbao = { inherit (request) address; authPath = "k8s"; }; };
}"#;

/// Starts the sidecar with a new token of the pod, as the kubelet replaces it from time to time.
pub fn sidecar(pod: &Pod) -> Process {
    let now = std::time::UNIX_EPOCH.elapsed().unwrap();
    let claims = json!({
        "aud": ["openbao"],
        "iat": now.as_secs(),
        "jti": now.as_nanos().to_string(),
        "kubernetes.io": { "namespace": "social", "serviceaccount": { "name": ACCOUNT, "uid": "1" } },
    });
    let parts = [
        json!({ "alg": "RS256" }),
        claims,
        json!("reviewed, not verified"),
    ];
    let parts = parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()));
    pod.write("identity/token", &parts.join("."));
    let volumes = [
        ("--documents", "openbao"),
        ("--directory", "secrets"),
        ("--state", "openbao"),
        ("--identity", "identity"),
        ("--token-file", "token"),
    ];
    Process::start(&mut pod.command("secrets", &volumes))
}

pub struct Postgres {
    process: Process,
    port: String,
    _directory: TempDir,
}

impl Postgres {
    /// Also mounts the database engine, whose role `app` issues credentials with these lifetimes.
    pub fn start(bao: &Bao, ttl: &str, max_ttl: &str) -> Self {
        let (directory, port) = (TempDir::new().unwrap(), free_port().to_string());
        // PostgreSQL refuses to run as root.
        let as_user = |program| {
            let mut command = Command::new("unshare");
            command.args(["--map-user=65534", program, "-D", "data"]);
            command.current_dir(&directory);
            command
        };
        fs::write(directory.path().join("password"), "admin").unwrap();
        let flags = [
            "--no-sync",
            "-Uadmin",
            "--auth=scram-sha-256",
            "--pwfile=password",
        ];
        output(as_user("initdb").args(flags), "").unwrap();
        let flags = ["-h", "127.0.0.1", "-p", &port, "-k", "", "-F"];
        let process = Process::start(as_user("postgres").args(flags));
        process.says("ready to accept connections");

        bao.write("sys/mounts/database", json!({ "type": "database" }));
        let connection = json!({
            "plugin_name": "postgresql-database-plugin",
            "connection_url": format!("postgresql://admin:admin@127.0.0.1:{port}/postgres"),
            "allowed_roles": "app",
        });
        bao.write("database/config/postgres", connection);
        let role = json!({
            "db_name": "postgres",
            "creation_statements": r#"CREATE ROLE "{{name}}" LOGIN PASSWORD '{{password}}' VALID UNTIL '{{expiration}}'"#,
            "default_ttl": ttl,
            "max_ttl": max_ttl,
        });
        bao.write("database/roles/app", role);
        Self {
            process,
            port,
            _directory: directory,
        }
    }

    /// Whether `USER:PASSWORD` logs in.
    pub fn admits(&self, credential: &str) -> bool {
        let url = format!("postgresql://{credential}@127.0.0.1:{}/postgres", self.port);
        output(Command::new("psql").args(["--no-psqlrc", &url]), "SELECT 1").is_ok()
    }
}

/// Its workers leave its process group, and only a clean stop frees its shared memory.
impl Drop for Postgres {
    fn drop(&mut self) {
        self.process.signal(rustix::process::Signal::INT);
        self.process.exit_code();
    }
}
