//! One request to OpenBao, and the secrets that come from its answer.
//!
//! Each request has a gate file, and the agent sends the request only while that file says `ask`.
//! When OpenBao issues a value, such as a certificate, we close the gate: the file then says how
//! long the value stays good (a [`Keep`]). So an agent that restarts has no new value issued.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use pod_spec::{Secret, SecretValue};
use serde_json::Value;

use super::answer::{Answer, Keep, check_seconds};
use super::leases::Leases;
use crate::files::replace;
use crate::log::{Status, say};

const ASK: &str = "ask";

/// The agent reads the path of a request without parameters as a URL.
const URL_SYNTAX: &AsciiSet = &CONTROLS.add(b' ').add(b'%').add(b'?').add(b'#').add(b':');

pub struct Request<'a> {
    path: &'a str,
    parameters: &'a BTreeMap<String, String>,
    secrets: Vec<(&'a str, &'a SecretValue, Status)>,
    directory: PathBuf,
    /// When the agent wrote the answer that was last published.
    published: Option<SystemTime>,
    lease_checked: Instant,
    lease_status: Status,
}

impl<'a> Request<'a> {
    /// Secrets with the same path and parameters share a request, as a certificate and its key must.
    pub fn prepare_all(secrets: &'a BTreeMap<String, Secret>, state: &Path) -> Result<Vec<Self>> {
        let mut requests = BTreeMap::new();
        for (name, secret) in secrets {
            let (path, parameters) = (secret.path.trim_matches('/'), secret.value.parameters());
            let request = requests.entry((path, parameters)).or_insert_with(|| Self {
                path,
                parameters,
                secrets: Vec::new(),
                directory: state.join(name),
                published: None,
                lease_checked: Instant::now(),
                lease_status: Status::default(),
            });
            request
                .secrets
                .push((name, &secret.value, Status::default()));
        }
        for request in requests.values() {
            let made = fs::create_dir_all(&request.directory);
            made.with_context(|| format!("cannot make {}", request.directory.display()))?;
            let template = request.template();
            replace(&request.template_file(), template.as_bytes(), 0o600)?;
            if !request.gate_file().exists() {
                request.set_gate(ASK)?;
            }
        }
        Ok(requests.into_values().collect())
    }

    pub fn template_file(&self) -> PathBuf {
        self.directory.join("template")
    }

    pub fn answer_file(&self) -> PathBuf {
        self.directory.join("answer")
    }

    fn gate_file(&self) -> PathBuf {
        self.directory.join("gate")
    }

    fn set_gate(&self, content: &str) -> Result<()> {
        replace(&self.gate_file(), content.as_bytes(), 0o600).map(drop)
    }

    /// The Go template that writes an [`Answer`], or nothing while the gate is closed.
    fn template(&self) -> String {
        let mut definitions = String::new();
        let mut rendered = Vec::new();
        for (name, form, _) in &self.secrets {
            if let SecretValue::Template { template, .. } = form {
                let label = quoted(&format!("secret {name}"));
                // The dot keeps a brace at the end of the user's text from joining ours.
                definitions.extend(["{{ define ", &label, " }}", template, ".{{ end }}"]);
                let value = format!(r#"executeTemplate {label} . | trimSuffix "." | base64Encode"#);
                let entry = [
                    "{{ toJSON ",
                    &quoted(name),
                    r#" }}: "{{ "#,
                    &value,
                    r#" }}""#,
                ];
                rendered.push(entry.concat());
            }
        }
        let path = match self.parameters.is_empty() {
            true => quoted(&utf8_percent_encode(self.path, URL_SYNTAX).to_string()),
            false => quoted(self.path),
        };
        let parameters = self
            .parameters
            .iter()
            .map(|(key, value)| format!("{key}={value}"));
        let parameters = parameters
            .map(|pair| quoted(&pair))
            .collect::<Vec<_>>()
            .join(" ");
        let gate = quoted(&self.gate_file().to_string_lossy());
        [
            &definitions,
            &format!(r#"{{{{ if eq (file {gate}) "{ASK}" }}}}"#),
            &format!("{{{{ with secret {path} {parameters} }}}}"),
            r#"{ "response": {{ toJSON . }}, "rendered": { "#,
            &rendered.join(", "),
            " } }{{ end }}{{ end }}",
        ]
        .concat()
    }

    /// Publishes a new answer, and opens the gate when its time has come.
    pub fn tend(&mut self, secrets: &Path, leases: &Leases) -> Result<()> {
        let written = fs::metadata(self.answer_file()).and_then(|file| file.modified());
        if let Ok(written) = written
            && self.published != Some(written)
        {
            self.publish(secrets, seconds(written))?;
            self.published = Some(written);
        }
        // The agent asks anew only if it has seen the gate closed, and then the answer is empty.
        if let Ok(keep) = serde_json::from_slice(&fs::read(self.gate_file())?)
            && fs::metadata(self.answer_file())?.len() == 0
            && self.is_due(&keep, leases)
        {
            self.set_gate(ASK)?;
        }
        Ok(())
    }

    fn is_due(&mut self, keep: &Keep, leases: &Leases) -> bool {
        let (id, ttl) = match keep {
            Keep::Until(time) => return *time <= seconds(SystemTime::now()),
            Keep::Lease { id, ttl } => (id, *ttl),
        };
        if self.lease_checked.elapsed().as_secs() < check_seconds(ttl) {
            return false;
        }
        // The agent renews a lease while more than a quarter is left, if it can.
        let is_due = leases.left(id).and_then(|left| match left <= ttl / 5 {
            true => leases.forget(self.path).map(|()| true),
            false => Ok(false),
        });
        self.lease_checked = Instant::now();
        let error = is_due.as_ref().err();
        let error =
            error.map(|error| format!("cannot check the lease of {}: {error:#}", self.path));
        self.lease_status.set(error.unwrap_or_default());
        is_due.unwrap_or(false)
    }

    fn publish(&mut self, secrets: &Path, written: u64) -> Result<()> {
        let text = fs::read(self.answer_file())?;
        if text.is_empty() {
            return Ok(());
        }
        // The parser's message can quote a value.
        let answer = serde_json::from_slice::<Answer>(&text).ok();
        let answer = answer.with_context(|| format!("the answer for {} is garbled", self.path))?;
        for (name, form, status) in &mut self.secrets {
            match answer.value(name, form) {
                Ok(value) => {
                    status.set(String::new());
                    if replace(&secrets.join(&name), &value, 0o440)? {
                        say(format_args!("wrote the secret {name}"));
                    }
                }
                Err(error) => status.set(format!("secret {name}: {}: {error:#}", self.path)),
            }
        }
        match answer.keep(written, !self.parameters.is_empty()) {
            Some(keep) => self.set_gate(&serde_json::to_string(&keep)?),
            None => Ok(()),
        }
    }
}

/// A JSON string is a Go string too.
fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}

fn seconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH)
        .unwrap_or_default()
        .as_secs()
}
