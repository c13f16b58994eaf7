//! The configuration and the start of OpenBao's agent.

use std::fs::DirBuilder;
use std::io::{self, BufReader};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;

use anyhow::{Result, ensure};
use pod_spec::{OpenBaoAgent, names};
use serde_json::{Value, json};

use super::leases::Leases;
use super::request::Request;
use super::{Args, agent_log};
use crate::files::replace;
use crate::init::Init;

pub struct Agent<'a> {
    config: &'a OpenBaoAgent,
    state: &'a Path,
}

impl<'a> Agent<'a> {
    pub fn prepare(args: &'a Args, config: &'a OpenBaoAgent, requests: &[Request]) -> Result<Self> {
        let state = &args.state;
        let agent = Self { config, state };
        let sinks = args.token_file.iter();
        let sinks =
            sinks.map(|path| json!({ "sink": { "type": "file", "config": { "path": path } } }));
        let mut settings = json!({
            "log_level": "warn",
            "auto_auth": {
                "method": [{
                    "type": "kubernetes",
                    "mount_path": format!("auth/{}", config.auth_path),
                    "max_backoff": "30s",
                    "config": { "role": config.auth_role, "token_path": args.identity.join(names::TOKEN) },
                }],
                "sinks": sinks.collect::<Vec<_>>(),
            },
            "template_config": {
                "static_secret_render_interval": format!("{}s", config.refresh_seconds),
            },
        });
        if !requests.is_empty() {
            settings["template"] = requests.iter().map(template).collect();
            agent.add_cache(&mut settings)?;
        }
        if let Some(pem) = &config.ca_certificate {
            replace(&agent.file("ca.pem"), pem.as_bytes(), 0o600)?;
        }
        let settings = settings.to_string();
        replace(&agent.file("agent.json"), settings.as_bytes(), 0o600)?;
        Ok(agent)
    }

    fn file(&self, name: &str) -> PathBuf {
        self.state.join(name)
    }

    pub fn leases(&self) -> Leases {
        let socket = self.file("cache/socket");
        Leases { socket }
    }

    /// The cache renews the leases, and carries them and the login over a restart.
    fn add_cache(&self, settings: &mut Value) -> Result<()> {
        let (directory, label) = (self.file("cache"), self.file("cache-label"));
        let mut private = DirBuilder::new();
        private.recursive(true).mode(0o700).create(&directory)?;
        // The cache opens only with the same content of this file, and the kubelet replaces the
        // real token. The directory's privacy is what protects the cache.
        replace(&label, b"pod-roles", 0o600)?;
        settings["cache"]["persist"] = json!({
            "type": "kubernetes",
            "path": directory,
            "service_account_token_file": label,
            "keep_after_import": true,
            "exit_on_err": false,
        });
        // It keeps leases only with this setting, which needs a listener. The service could reach
        // one on the loopback address.
        settings["cache"]["use_auto_auth_token"] = true.into();
        let socket = json!({ "address": self.leases().socket, "tls_disable": true });
        settings["listener"] = json!([{ "unix": socket }]);
        Ok(())
    }

    /// Starts the agent only when the server answers. An agent that cannot check its kept login
    /// gives it up, and with it the leases.
    pub fn start(&self, init: &mut Init) -> Result<()> {
        init.spawn(self.command("status").stdout(Stdio::null()))?;
        let (status, address) = (init.finish(), &self.config.address);
        ensure!(
            status == 0 && !init.stopping(),
            "{address} is away or sealed"
        );

        let mut command = self.command("agent");
        command.arg("-config").arg(self.file("agent.json"));
        let (log, writer) = io::pipe()?;
        init.spawn(command.stdout(writer.try_clone()?).stderr(writer))?;
        thread::spawn(|| agent_log::copy(BufReader::new(log), io::stderr()));
        Ok(())
    }

    /// The variables of the image are the service's, and would override the configuration.
    fn command(&self, verb: &str) -> Command {
        let mut command = Command::new(&self.config.program);
        command.env_clear().env("HOME", self.state);
        command.args([verb, "-address", &self.config.address]);
        if self.config.ca_certificate.is_some() {
            command.arg("-ca-cert").arg(self.file("ca.pem"));
        }
        command
    }
}

fn template(request: &Request) -> Value {
    json!({
        "source": request.template_file(),
        "destination": request.answer_file(),
        "perms": "0600",
        "error_on_missing_key": true,
        // Otherwise one bad template stops the others, and their values are issued again.
        "error_fatal": false,
    })
}
