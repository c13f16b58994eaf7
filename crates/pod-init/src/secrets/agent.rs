//! The configuration and the start of OpenBao's agent.

use std::fs;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::request::Request;
use super::{Args, Config, agent_log};
use crate::files::replace;
use crate::init::Init;

pub struct Agent<'a> {
    config: &'a Config,
    state: &'a Path,
}

impl<'a> Agent<'a> {
    pub fn prepare(args: &'a Args, config: &'a Config, requests: &[Request]) -> Result<Self> {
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
                    "config": { "role": config.auth_role, "token_path": args.identity },
                }],
                "sinks": Vec::from_iter(sinks),
            },
            "template_config": {
                "static_secret_render_interval": format!("{}s", config.refresh_seconds),
            },
        });
        if !requests.is_empty() {
            settings["template"] = requests.iter().map(template).collect();
            settings["cache"] = agent.cache()?;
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

    /// Carries the login and the renewable leases over a restart. There is no listener, which the
    /// service could reach.
    fn cache(&self) -> Result<Value> {
        fs::create_dir_all(self.file("cache"))?;
        // The cache opens only with the same content of this file, and the kubelet replaces the
        // real token. The directory's privacy is what protects the cache.
        replace(&self.file("cache-label"), b"pod-roles", 0o600)?;
        Ok(json!({
            "use_auto_auth_token": true,
            "persist": {
                "type": "kubernetes",
                "path": self.file("cache"),
                "service_account_token_file": self.file("cache-label"),
                "keep_after_import": true,
                "exit_on_err": false,
            },
        }))
    }

    /// Starts the agent only when the server answers. An agent that cannot check its kept login
    /// gives it up, and with it the leases.
    pub fn start(&self, init: &mut Init) -> Result<()> {
        init.spawn(&mut self.command("status"))?;
        let (status, address) = (init.finish(), &self.config.address);
        ensure!(
            status == 0 && !init.stopping(),
            "{address} is away or sealed"
        );

        let mut command = self.command("agent");
        command.arg("-config").arg(self.file("agent.json"));
        let log = init.spawn(command.stderr(Stdio::piped()))?.stderr;
        let log = BufReader::new(log.context("the agent has no log")?);
        thread::spawn(|| agent_log::copy(log, std::io::stderr()));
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
        command.stdout(Stdio::null());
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
