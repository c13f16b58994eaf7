//! Volumes and the keys of Secrets: the options of `modules/options/storage.nix`.

use serde::{Deserialize, Serialize};

use super::{MAIN, Node};

/// The main pod's volume at `/var/lib`.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Storage {
    pub size: String,
    pub class_name: Option<String>,
}

impl Default for Storage {
    fn default() -> Self {
        Self {
            size: "10Gi".into(),
            class_name: None,
        }
    }
}

/// One entry of `fediversity.k8s.volumes`.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Volume {
    pub path: String,
    pub pods: Vec<String>,
    pub size: String,
    pub class_name: Option<String>,
    pub read_write_many: bool,
    pub one_host: bool,
    pub existing_claim: Option<String>,
    pub sub_path: Option<String>,
}

impl Default for Volume {
    fn default() -> Self {
        let Storage { size, class_name } = Storage::default();
        Self {
            path: String::new(),
            pods: vec![MAIN.into()],
            size,
            class_name,
            read_write_many: false,
            one_host: false,
            existing_claim: None,
            sub_path: Some("data".into()),
        }
    }
}

impl Volume {
    pub fn is_in(&self, pod: &str) -> bool {
        self.pods.iter().any(|name| name == pod)
    }
}

impl Node {
    /// Whether several pods can use the volume at once.
    pub fn shares(&self, volume: &Volume) -> bool {
        let differs = |pod| Some(pod) != volume.pods.first();
        volume.read_write_many
            || volume
                .pods
                .iter()
                .any(|pod| differs(pod) || self.scales(pod))
    }

    /// Whether the claim of the volume is ReadWriteMany.
    pub fn shares_between_hosts(&self, volume: &Volume) -> bool {
        volume.read_write_many || self.shares(volume) && !volume.one_host
    }

    /// The name of the claim of an entry of `volumes`.
    pub fn claim_of(&self, volume: &str) -> String {
        let existing = self
            .k8s
            .volumes
            .get(volume)
            .and_then(|it| it.existing_claim.clone());
        existing.unwrap_or_else(|| format!("{}-{volume}", self.name))
    }
}

/// One entry of `fediversity.k8s.secretFiles`.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct SecretFile {
    pub secret: String,
    pub key: String,
    pub owner: String,
    pub group: Option<String>,
    pub mode: String,
    /// As the operator wrote them. `EvaluatedPod::secret_files` tells who gets the file.
    pub pods: Option<Vec<String>>,
    pub restart: bool,
}

impl Default for SecretFile {
    fn default() -> Self {
        Self {
            secret: String::new(),
            key: String::new(),
            owner: "root".into(),
            group: None,
            mode: "0400".into(),
            pods: None,
            restart: false,
        }
    }
}
