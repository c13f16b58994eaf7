//! How pods reach OpenBao, `fediversity.k8s.openbao`. The defaults repeat `modules/options/openbao.nix`.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct OpenBao {
    pub address: Option<String>,
    /// PEM text of the authority that signed the server's certificate.
    pub ca_certificate: Option<String>,
    pub auth_path: String,
    pub audience: String,
    pub refresh_seconds: u32,
    /// What the pods of the node's image may do: capabilities by path.
    pub node_policy: std::collections::BTreeMap<String, Vec<String>>,
}

impl Default for OpenBao {
    fn default() -> Self {
        Self {
            address: None,
            ca_certificate: None,
            auth_path: "kubernetes".into(),
            audience: "openbao".into(),
            refresh_seconds: 60,
            node_policy: std::collections::BTreeMap::new(),
        }
    }
}
