//! An answer of OpenBao, and the values in it. No error here quotes a value.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};
use pod_spec::{Encoding, SecretValue};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::env_file;

/// How long an issued value that states no lifetime is kept.
const DEFAULT_SECONDS: u64 = 300;

#[derive(Debug, Deserialize, PartialEq, Serialize)]
pub enum Keep {
    /// A Unix time.
    Until(u64),
    /// While this lease is sound.
    Lease { id: String, ttl: u64 },
}

#[derive(Deserialize)]
pub struct Answer {
    response: Response,
    /// The outputs of the templates in base64, by the name of the secret.
    rendered: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Response {
    #[serde(rename = "LeaseID")]
    lease_id: String,
    lease_duration: u64,
    data: Value,
    auth: Option<Token>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Token {
    lease_duration: u64,
    renewable: bool,
}

impl Answer {
    /// The content of a secret's file.
    pub fn value(&self, name: &str, form: &SecretValue) -> Result<Vec<u8>> {
        let SecretValue::Field {
            field,
            encoding,
            variable,
        } = form
        else {
            return self.rendered(name);
        };
        let mut value = self.field(field)?.into_bytes();
        if let Some(Encoding::Base64) = encoding {
            value.retain(|byte| !byte.is_ascii_whitespace());
            let decoded = BASE64_STANDARD.decode(&value);
            let decoded = decoded.or_else(|_| BASE64_STANDARD_NO_PAD.decode(&value));
            value = decoded
                .ok()
                .with_context(|| format!("the field {field} is not base64"))?;
        }
        let Some(variable) = variable else {
            return Ok(value);
        };
        let found = env_file::variable(&value, variable);
        let found =
            found.with_context(|| format!("cannot read {variable} in the field {field}"))?;
        found.with_context(|| format!("the field {field} has no variable {variable}"))
    }

    fn field(&self, name: &str) -> Result<String> {
        let fields = self.response.data["data"].as_object();
        let fields = fields.context("this is no entry of KV v2, so the secret needs a template")?;
        let value = fields.get(name).filter(|value| !value.is_null());
        match value.with_context(|| format!("the entry has no field {name}"))? {
            Value::String(text) => Ok(text.clone()),
            other => Ok(other.to_string()),
        }
    }

    fn rendered(&self, name: &str) -> Result<Vec<u8>> {
        let value = BASE64_STANDARD.decode(self.rendered.get(name).context("no output")?)?;
        // What Go prints for `index` of a missing key, by itself and through `printf`.
        let text = String::from_utf8_lossy(&value);
        ensure!(
            !text.contains("<no value>") && !text.contains("%!s(<nil>)"),
            "the template reads a key that the response does not have"
        );
        Ok(value)
    }

    /// How long to keep an issued value. `None` for a stored one, which the agent polls.
    pub fn keep(&self, received: u64, has_parameters: bool) -> Option<Keep> {
        let response = &self.response;
        if !response.lease_id.is_empty() {
            let (id, ttl) = (response.lease_id.clone(), response.lease_duration);
            return Some(Keep::Lease { id, ttl });
        }
        let expiration = response.data["expiration"].as_u64();
        let seconds = match (&response.auth, expiration) {
            // The agent's cache gives the same token for as long as it can renew it.
            (Some(token), _) if token.renewable => check_seconds(token.lease_duration),
            _ if !has_parameters => return None,
            (Some(token), _) if token.lease_duration > 0 => token.lease_duration * 2 / 3,
            (_, Some(expiration)) if expiration > received => (expiration - received) * 2 / 3,
            _ => DEFAULT_SECONDS,
        };
        Some(Keep::Until(received + seconds))
    }
}

/// The time between two looks at something that lives for `ttl` seconds.
pub fn check_seconds(ttl: u64) -> u64 {
    (ttl / 20).clamp(1, 60)
}

#[cfg(test)]
mod tests;
