//! The secrets that an agent fetches from OpenBao.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct OpenBaoAgent {
    pub program: PathBuf,
    pub address: String,
    #[serde(deserialize_with = "crate::nullable")]
    pub ca_certificate: Option<String>,
    pub auth_path: String,
    pub auth_role: String,
    pub refresh_seconds: u32,
    /// By the name of the secret's file.
    pub secrets: BTreeMap<String, Secret>,
}

/// Serde refuses unknown fields through [`SecretValue`], which gets all that are not named here.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Secret {
    pub path: String,
    /// Whether a new value restarts the programs that read it.
    pub restart: bool,
    #[serde(flatten)]
    pub value: SecretValue,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(untagged, deny_unknown_fields)]
pub enum SecretValue {
    /// One field of an entry of the KV engine.
    Field {
        field: String,
        #[serde(deserialize_with = "crate::nullable")]
        encoding: Option<Encoding>,
        #[serde(deserialize_with = "crate::nullable")]
        variable: Option<String>,
    },
    /// A template that is filled in with the answer of any engine.
    Template {
        template: String,
        parameters: BTreeMap<String, String>,
    },
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Encoding {
    Base64,
}

impl SecretValue {
    /// What the request sends to an engine that issues a value.
    pub fn parameters(&self) -> &BTreeMap<String, String> {
        static NONE: BTreeMap<String, String> = BTreeMap::new();
        match self {
            Self::Field { .. } => &NONE,
            Self::Template { parameters, .. } => parameters,
        }
    }
}
