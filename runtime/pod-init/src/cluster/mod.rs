//! The sidecars that call the Kubernetes API.

pub mod peers;
pub mod restarts;

use std::fs;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use pod_spec::names;
use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::Agent;
use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};

#[derive(clap::Args)]
pub struct ApiAccess {
    /// The URL of the API server, in place of the one in the pod's environment
    #[arg(long)]
    server: Option<String>,
    /// The directory of `token` and `ca.crt`
    #[arg(long, default_value = names::KUBERNETES)]
    identity: PathBuf,
    #[arg(long)]
    pub namespace: String,
}

pub struct Api {
    agent: Agent,
    server: String,
    token: PathBuf,
}

impl Api {
    pub fn new(access: &ApiAccess) -> Result<Self> {
        let server = match &access.server {
            Some(server) => server.clone(),
            None => {
                let host: IpAddr = variable("KUBERNETES_SERVICE_HOST")?.parse()?;
                let port = variable("KUBERNETES_SERVICE_PORT")?.parse()?;
                format!("https://{}", SocketAddr::new(host, port))
            }
        };
        let file = access.identity.join("ca.crt");
        let pem = fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?;
        let mut roots = Vec::new();
        for item in parse_pem(&pem) {
            if let PemItem::Certificate(root) = item? {
                roots.push(root);
            }
        }
        let tls = TlsConfig::builder().root_certs(RootCerts::new_with_certs(&roots));
        let config = Agent::config_builder()
            .tls_config(tls.build())
            // The variables of the image are the service's.
            .proxy(None)
            .timeout_global(Some(Duration::from_secs(10)));
        Ok(Self {
            agent: config.build().new_agent(),
            server,
            token: access.identity.join(names::TOKEN),
        })
    }

    /// Reads the token each time, because the kubelet replaces it.
    fn authorization(&self) -> Result<String> {
        let token = fs::read_to_string(&self.token);
        let token = token.with_context(|| format!("cannot read {}", self.token.display()))?;
        Ok(format!("Bearer {}", token.trim()))
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str, query: &[(&str, &str)]) -> Result<T> {
        let response = self
            .agent
            .get(format!("{}{path}", self.server))
            .query_pairs(query.iter().copied())
            .header("Authorization", self.authorization()?)
            .call()?;
        let body = std::io::BufReader::new(response.into_body().into_reader());
        Ok(serde_json::from_reader(body)?)
    }

    /// Replaces an object, unless someone else has changed it since it was read.
    pub fn update(&self, path: &str, object: &Value) -> Result<bool> {
        let response = self
            .agent
            .put(format!("{}{path}", self.server))
            .header("Authorization", self.authorization()?)
            .content_type("application/json")
            .send(object.to_string());
        match response {
            Ok(_) => Ok(true),
            Err(ureq::Error::StatusCode(409)) => Ok(false),
            Err(error) => Err(error.into()),
        }
    }
}

pub fn variable(name: &str) -> Result<String> {
    std::env::var(name).with_context(|| format!("the variable {name} is not set"))
}
