//! The machine that an image runs on.

use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, Result};
use serde::Serialize;

/// Nix's name of a processor, and OCI's architecture and variant.
const PROCESSORS: [(&str, &str, Option<&str>); 9] = [
    ("x86_64", "amd64", None),
    ("aarch64", "arm64", None),
    ("i686", "386", None),
    ("armv7l", "arm", Some("v7")),
    ("armv6l", "arm", Some("v6")),
    ("riscv64", "riscv64", None),
    ("powerpc64le", "ppc64le", None),
    ("s390x", "s390x", None),
    ("loongarch64", "loong64", None),
];

#[derive(Clone, Serialize)]
pub struct Platform {
    os: &'static str,
    pub architecture: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    variant: Option<&'static str>,
}

impl Platform {
    /// That of the NixOS system among `roots`, or else that of this machine.
    pub fn of(roots: &[PathBuf]) -> Result<Self> {
        let toplevel = roots.iter().find(|r| r.join("nixos-version").is_file());
        let Some(file) = toplevel.map(|root| root.join("system")) else {
            return std::env::consts::ARCH.parse();
        };
        std::fs::read_to_string(&file)
            .with_context(|| format!("cannot read {}", file.display()))?
            .trim()
            .parse()
    }
}

impl FromStr for Platform {
    type Err = anyhow::Error;

    /// Takes a Nix system, such as `aarch64-linux`, or an OCI architecture, such as `arm64`.
    fn from_str(text: &str) -> Result<Self> {
        let processor = text.strip_suffix("-linux").unwrap_or(text);
        let (_, architecture, variant) = PROCESSORS
            .into_iter()
            .find(|&(nix, oci, _)| processor == nix || text == oci)
            .with_context(|| {
                let known = PROCESSORS.map(|(nix, ..)| format!("{nix}-linux"));
                format!(
                    "`{text}` is no architecture of images; use one of {}",
                    known.join(", ")
                )
            })?;
        Ok(Self {
            os: "linux",
            architecture,
            variant,
        })
    }
}
