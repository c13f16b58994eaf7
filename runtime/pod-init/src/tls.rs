//! TLS 1.3 between two pods, each of which trusts one certificate, and TLS to a server outside.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer, ServerName};
use rustls::server::{ServerSessionMemoryCache, WebPkiClientVerifier};
use rustls::version::TLS13;
use rustls::{ClientConfig, RootCertStore, ServerConfig};

const NAME: &str = "bridge";
/// How many sessions a server keeps for clients to resume, which saves them the signatures.
const SESSIONS: usize = 64;

/// A private key and its self-signed certificate, both in Base64.
#[derive(serde::Deserialize, serde::Serialize)]
pub struct Key {
    pub certificate: String,
    pub private: String,
}

impl Key {
    pub fn generate() -> Result<Self> {
        let made = rcgen::generate_simple_self_signed([NAME.to_owned()])?;
        Ok(Self {
            certificate: BASE64_STANDARD.encode(made.cert.der()),
            private: BASE64_STANDARD.encode(made.signing_key.serialize_der()),
        })
    }

    pub fn server_name() -> Result<ServerName<'static>> {
        Ok(NAME.try_into()?)
    }

    /// `peer` is the certificate of the other end.
    pub fn client(&self, peer: &str) -> Result<Arc<ClientConfig>> {
        let config = ClientConfig::builder_with_provider(provider())
            .with_protocol_versions(&[&TLS13])?
            .with_root_certificates(roots(peer)?)
            .with_client_auth_cert(vec![certificate(&self.certificate)?], self.der()?.into())?;
        Ok(config.into())
    }

    pub fn server(&self, peer: &str) -> Result<Arc<ServerConfig>> {
        let verifier = WebPkiClientVerifier::builder_with_provider(roots(peer)?, provider());
        let mut config = ServerConfig::builder_with_provider(provider())
            .with_protocol_versions(&[&TLS13])?
            .with_client_cert_verifier(verifier.build()?)
            .with_single_cert(vec![certificate(&self.certificate)?], self.der()?.into())?;
        config.session_storage = ServerSessionMemoryCache::new(SESSIONS);
        Ok(config.into())
    }

    fn der(&self) -> Result<PrivatePkcs8KeyDer<'static>> {
        Ok(BASE64_STANDARD.decode(&self.private)?.into())
    }
}

/// For a server whose certificate comes from one of the authorities in this file.
pub fn trusting(authorities: &Path) -> Result<Arc<ClientConfig>> {
    let mut roots = RootCertStore::empty();
    let certificates = CertificateDer::pem_file_iter(authorities);
    for root in certificates.with_context(|| format!("cannot read {}", authorities.display()))? {
        roots.add(root?)?;
    }
    let config = ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots);
    Ok(config.with_no_client_auth().into())
}

fn certificate(text: &str) -> Result<CertificateDer<'static>> {
    Ok(BASE64_STANDARD.decode(text)?.into())
}

fn roots(peer: &str) -> Result<Arc<RootCertStore>> {
    let mut roots = RootCertStore::empty();
    roots.add(certificate(peer)?)?;
    Ok(roots.into())
}

fn provider() -> Arc<CryptoProvider> {
    aws_lc_rs::default_provider().into()
}
