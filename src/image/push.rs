//! Copies a layout to a registry, through skopeo. `nix/push.nix` runs the same command.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// The name of the image within its layout.
pub const REF_NAME: &str = "latest";

/// Pushes the image in `layout` as `reference`. `arguments` are further flags of `skopeo copy`.
pub fn push(layout: &Path, reference: &str, arguments: &[impl AsRef<OsStr>]) -> Result<()> {
    let status = Command::new("skopeo")
        // A trust policy judges sources, and this source is our own build.
        .args(["--insecure-policy", "copy"])
        .args(arguments)
        .arg(format!("oci:{}:{REF_NAME}", layout.display()))
        .arg(format!("docker://{reference}"))
        .stdout(std::io::stderr())
        .status()
        .context("cannot run skopeo, which pushes the images; install it")?;
    ensure!(status.success(), "skopeo could not push {reference}");
    Ok(())
}
