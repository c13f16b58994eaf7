//! Servers outside the node, in the place of its own units.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// One entry of `fediversity.k8s.external`.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct External {
    pub host: String,
    pub port: Option<u16>,
    pub ca_secret: Option<String>,
    /// The name of a Secret, by that of a user.
    pub logins: BTreeMap<String, String>,
}

/// What evaluation tells about such an entry. `nix/model/links/external.nix` explains the fields.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Replacement {
    pub needs: Vec<String>,
    pub peer_users: Vec<String>,
    pub starts_with_tls: bool,
    pub takes_logins: bool,
    pub has_endpoint: bool,
    /// The units that set the server up, and run in no pod either.
    pub steps: Vec<String>,
}
