//! The containers of a pod as real processes, with a temporary directory for its volumes.

pub mod api;

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::sync::OnceLock;
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, getegid, geteuid, kill_process, kill_process_group};
use serde_json::{Value, json};
use tempfile::{NamedTempFile, TempDir};

/// Long enough for a loop of `pod-init` to do what a test says that it does not.
pub const A_WHILE: Duration = Duration::from_millis(1500);

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(120), "never: {what}");
        sleep(Duration::from_millis(50));
    }
}

/// A process group that ends with the test, and shows its log if the test fails.
pub struct Process {
    child: Child,
    log: NamedTempFile,
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        let output = || File::options().append(true).open(&log).unwrap();
        command
            .stdin(Stdio::null())
            .stdout(output())
            .stderr(output());
        let child = command.process_group(0).spawn();
        let child = child.unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        Self { child, log }
    }

    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    pub fn children(&self) -> Vec<Pid> {
        let processes = fs::read_dir("/proc").unwrap().flatten();
        let parent = format!("\nPPid:\t{}\n", self.child.id());
        let is_child = |status: String| status.contains(&parent);
        (processes
            .filter(|entry| fs::read_to_string(entry.path().join("status")).is_ok_and(is_child)))
        .filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?))
        .collect()
    }

    /// A size in `/proc/PID/status`.
    pub fn kibibytes(&self, key: &str) -> u32 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let mut words = status.split_once(key).unwrap().1.split_whitespace();
        words.nth(1).unwrap().parse().unwrap()
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap()).into()
    }

    #[track_caller]
    pub fn says(&self, text: &str) {
        eventually(text, || self.log().contains(text));
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    #[track_caller]
    pub fn exit_code(&mut self) -> Option<i32> {
        eventually("the process ends", || !self.is_running());
        self.child.wait().unwrap().code()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // A unit's processes have sessions of their own.
        for leader in self.children().into_iter().chain([self.pid()]) {
            let _ = kill_process_group(leader, Signal::KILL);
        }
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("--- process {}\n{}", self.child.id(), self.log());
        }
    }
}

pub struct Pod {
    pub name: String,
    pub program: PathBuf,
    /// It stands in for the sidecar, from the first runner on.
    table: OnceLock<Process>,
    root: TempDir,
}

impl Pod {
    pub fn new(name: &str) -> Self {
        let root = TempDir::with_prefix("pod ").unwrap();
        let name = name.to_owned();
        let program = env!("CARGO_BIN_EXE_pod-init").into();
        let pod = Self {
            name,
            program,
            table: OnceLock::new(),
            root,
        };
        for volume in [
            "secrets",
            "supervisor",
            "marks",
            "openbao",
            "peers",
            "kubernetes",
            "documents",
            "identity",
        ] {
            fs::create_dir(pod.path(volume)).unwrap();
        }
        pod.write("kubernetes/ca.crt", "");
        pod.write("kubernetes/token", api::TOKEN);
        pod
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.root.path().join(file)
    }

    pub fn write(&self, file: &str, content: &str) {
        fs::write(self.path("next"), content).unwrap();
        fs::rename(self.path("next"), self.path(file)).unwrap();
    }

    pub fn read(&self, file: &str) -> Option<String> {
        fs::read_to_string(self.path(file)).ok()
    }

    #[track_caller]
    pub fn gets(&self, file: &str, content: &str) {
        let what = format!("{file} holds {content:?}");
        eventually(&what, || self.read(file).as_deref() == Some(content));
    }

    /// Describes a native pod with these services, each as its name and its text. They run in its directory.
    pub fn describe(&self, services: &[(&str, &str)], edit: impl FnOnce(&mut Value)) {
        let directory = self.path("").display().to_string();
        let unit = |(name, text): &(&str, &str)| {
            let text = format!("[Service]\nUser=me\nWorkingDirectory={directory}\n{text}\n");
            let wanted = ["multi-user.target"];
            let file = json!({ "text": text, "wantedBy": wanted, "requiredBy": [], "upheldBy": [], "aliases": [] });
            (format!("{name}.service"), file)
        };
        let mut document = document("app", native(services.iter().map(unit).collect()));
        edit(&mut document);
        self.write("documents/app.json", &document.to_string());
    }

    pub fn write_document(&self, directory: &str, kind: Value, agents: Value) {
        let mut document = document("app", kind);
        document["agents"] = agents;
        self.write(&format!("{directory}/app.json"), &document.to_string());
    }

    /// `pod-init VERB`, with the flags that lead to this pod's volumes.
    pub fn command(&self, verb: &str, volumes: &[(&str, &str)]) -> Command {
        let mut command = Command::new(&self.program);
        command
            .arg(verb)
            .env("POD_NAME", &self.name)
            .env("POD_ROLE", "app");
        for (flag, volume) in volumes {
            command.arg(flag).arg(self.path(volume));
        }
        command
    }

    fn unit(&self, words: &[&str]) -> Command {
        let mut command = self.command(
            "unit",
            &[("--documents", "documents"), ("--marks", "marks")],
        );
        command.args(words);
        command
    }

    /// Starts the first process of a unit's container.
    pub fn run(&self, name: &str) -> Process {
        self.table
            .get_or_init(|| Process::start(&mut self.unit(&["hold-table"])));
        Process::start(&mut self.unit(&["run", name]))
    }

    pub fn probe(&self, name: &str) -> Output {
        self.unit(&["ready", name]).output().unwrap()
    }

    pub fn is_ready(&self, name: &str) -> bool {
        self.probe(name).status.success()
    }

    pub fn systemctl(&self, arguments: &[&str]) -> Process {
        let mut command = Command::new(&self.program);
        command
            .arg0("systemctl")
            .env("POD_ROLE", "app")
            .args(arguments);
        command.arg("--documents").arg(self.path("documents"));
        Process::start(command.arg("--marks").arg(self.path("marks")))
    }

    pub fn restarts(&self, api: &api::Api, flags: &[&str]) -> Process {
        let volumes = [("--identity", "kubernetes"), ("--state", "supervisor")];
        let mut command = self.command("restarts", &volumes);
        command.args(["--server", &api.url, "--namespace=social"]);
        Process::start(
            command
                .args(["--lease=app", "--settle-seconds=0"])
                .args(flags),
        )
    }
}

/// The document of a pod with no ports and no secrets.
pub fn document(pod: &str, kind: Value) -> Value {
    let links = pod_spec::Links::default();
    json!({ "pod": pod, "service": null, "ports": [], "exempt": [], "agents": {}, "links": links, "kind": kind })
}

/// The kind of a native pod with these units, whose one user `me` is that of the test.
pub fn native(units: Value) -> Value {
    let me = json!({ "uid": geteuid().as_raw(), "group": "me", "extraGroups": [], "home": "/", "homeMode": null, "shell": "/bin/sh" });
    json!({ "native": {
        "hostName": "node", "level": "baseline", "units": units, "shipped": {}, "tmpfiles": [],
        "rotations": {}, "hasSetuid": false,
        "users": { "me": me }, "groups": { "me": getegid().as_raw() },
        "files": { "state": false, "volumes": [], "secrets": [] },
    } })
}

/// An agent with these settings. `secrets` are as an operator writes them, without the defaults.
pub fn agent(settings: Value, secrets: &Value) -> Value {
    let over = |mut defaults: Value, given: &Value| {
        defaults
            .as_object_mut()
            .unwrap()
            .extend(given.as_object().unwrap().clone());
        defaults
    };
    let secrets = secrets.as_object().unwrap().iter().map(|(name, secret)| {
        let defaults = match secret.get("template") {
            Some(_) => json!({ "restart": false, "parameters": {} }),
            None => json!({ "restart": false, "encoding": null, "variable": null }),
        };
        (name, over(defaults, secret))
    });
    let defaults = json!({
        "program": "", "address": "", "caCertificate": null, "authPath": "k8s", "authRole": "",
        "refreshSeconds": 1, "secrets": secrets.collect::<Value>(),
    });
    over(defaults, &settings)
}

/// The line of a service that runs this script.
pub fn shell(script: &str) -> String {
    format!("ExecStart=/bin/sh -c {}", json!(script.replace('$', "$$")))
}

/// A script that says when it runs, and that it got SIGTERM.
pub const SERVICE: &str =
    "trap 'echo terminated; exit 3' TERM; echo serving; while :; do sleep 1 & wait $!; done";
