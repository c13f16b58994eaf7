//! The key of a bridge. Both of its ends prove with TLS 1.3 that they have it.
//!
//! The manifests hold an empty Secret for each bridge. The first pod to find it empty fills it, so
//! the key is nowhere but in the cluster, and only the pods at the bridge's ends may read it.

use std::sync::Arc;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, PrivatePkcs8KeyDer, ServerName};
use rustls::server::{ServerSessionMemoryCache, WebPkiClientVerifier};
use rustls::version::TLS13;
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use serde_json::{Value, json};

use crate::cluster::{Access, Api};
use crate::log::Status;

const NAME: &str = "bridge";
/// How many sessions an exit keeps for clients to resume, which saves them the signatures.
const SESSIONS: usize = 64;

pub struct Key {
    certificate: CertificateDer<'static>,
    private: PrivateKeyDer<'static>,
}

impl Key {
    /// Tries until the API server has answered.
    pub fn of(secret: &str, access: &Access) -> Result<Self> {
        let api = Api::new(access)?;
        let path = format!("/api/v1/namespaces/{}/secrets/{secret}", access.namespace);
        let mut status = Status::default();
        loop {
            match Self::read_or_make(&api, &path) {
                Ok(Some(key)) => return Ok(key),
                Ok(None) => {}
                Err(error) => {
                    status.set(format!(
                        "cannot get the key in the Secret {secret}: {error:#}"
                    ));
                    std::thread::sleep(4 * crate::init::TICK);
                }
            }
        }
    }

    /// Gives none after it has tried to fill the Secret, since another pod may have been quicker.
    fn read_or_make(api: &Api, path: &str) -> Result<Option<Self>> {
        let mut secret: Value = api.get(path, &[])?;
        let field = |name: &str| {
            secret["data"][name]
                .as_str()
                .map(|it| BASE64_STANDARD.decode(it))
        };
        if let Some((certificate, private)) = field("certificate").zip(field("key")) {
            return Ok(Some(Self {
                certificate: certificate?.into(),
                private: PrivatePkcs8KeyDer::from(private?).into(),
            }));
        }
        let made = rcgen::generate_simple_self_signed([NAME.to_owned()])?;
        secret["data"] = json!({
            "certificate": BASE64_STANDARD.encode(made.cert.der()),
            "key": BASE64_STANDARD.encode(made.signing_key.serialize_der()),
        });
        api.update(path, &secret).map(|_| None)
    }

    pub fn server_name() -> Result<ServerName<'static>> {
        Ok(NAME.try_into()?)
    }

    fn roots(&self) -> Result<Arc<RootCertStore>> {
        let mut roots = RootCertStore::empty();
        roots.add(self.certificate.clone())?;
        Ok(roots.into())
    }

    pub fn client(self) -> Result<Arc<ClientConfig>> {
        let config = ClientConfig::builder_with_provider(provider())
            .with_protocol_versions(&[&TLS13])?
            .with_root_certificates(self.roots()?)
            .with_client_auth_cert(vec![self.certificate], self.private)?;
        Ok(config.into())
    }

    pub fn server(self) -> Result<Arc<ServerConfig>> {
        let verifier = WebPkiClientVerifier::builder_with_provider(self.roots()?, provider());
        let mut config = ServerConfig::builder_with_provider(provider())
            .with_protocol_versions(&[&TLS13])?
            .with_client_cert_verifier(verifier.build()?)
            .with_single_cert(vec![self.certificate], self.private)?;
        config.session_storage = ServerSessionMemoryCache::new(SESSIONS);
        Ok(config.into())
    }
}

fn provider() -> Arc<CryptoProvider> {
    aws_lc_rs::default_provider().into()
}
