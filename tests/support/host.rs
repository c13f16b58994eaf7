//! A node that needs no evaluation, beside its unit directory.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use tempfile::TempDir;

use crate::support::common::{Run, pod_roles};

pub const RUNS: &str = "[Service]\nExecStart=/bin/true\n";

/// A node with `web` in the main pod and `job` in a role, and its unit directory.
pub struct Host(TempDir);

impl Host {
    pub fn new(more: &str) -> Self {
        let host = Self(tempfile::Builder::new().prefix("a höst").tempdir().unwrap());
        let node = format!(
            r#"{{ networking.hostName = "node"; services.app.enable = true;
              fediversity.podRoles = {{ roles.work.replicas = 2; units.work = [ "job" ]; mainUnits = [ "web" ]; }};
              imports = [ {{ fediversity.podRoles = {{ {more} }}; }} ]; }}"#
        );
        host.write("node.nix", &node);
        host.write("units/job.service", RUNS);
        host.write(
            "units/web.service",
            &format!("{RUNS}RuntimeDirectory=web\n"),
        );
        host
    }

    pub fn path(&self, name: &str) -> PathBuf {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    pub fn link(&self, name: &str, target: &str) {
        symlink(target, self.path(name)).unwrap();
    }

    pub fn run(&self, command: &str, format: &str) -> Run {
        let (node, units) = (self.path("node.nix"), self.path("units"));
        let (node, units) = (node.to_str().unwrap(), units.to_str().unwrap());
        pod_roles([
            command,
            node,
            "--no-eval",
            "--units",
            units,
            "--format",
            format,
        ])
    }

    pub fn findings(&self, status: i32) -> Vec<String> {
        let report = self.run("check", "json").exits(status).json();
        let findings = report["findings"].as_array().unwrap().iter();
        findings
            .map(|found| format!("{} {}", found["code"], found["subject"]).replace('"', ""))
            .collect()
    }
}

/// A node with links of each kind, and a unit whose name needs escaping in every format.
pub fn linked() -> Host {
    let host = Host::new(r#"sharedUnits = [ "a<b>&\"c\\" ]; roles.work.ports.http.port = 81;"#);
    let job = "[Unit]\nRequires=web.service\n[Service]\nEnvironment=A=/run/web/a.sock\nStateDirectory=job\n";
    host.write("units/job.service.d/a.conf", job);
    host.write(
        "units/web.service.d/a.conf",
        "[Service]\nEnvironment=B=http://node-work:81\n",
    );
    host.write("units/forgotten.service", RUNS);
    host
}
