//! Copies a layout to a registry, through skopeo.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// `nix/image/push.nix` runs the same script.
const SCRIPT: &str = include_str!("../../nix/image/push-image.sh");
/// The status of a shell that does not find a program.
const NOT_FOUND: i32 = 127;

/// What a push does with a tag that the registry already has.
#[derive(Clone, Copy)]
pub enum ExistingTag {
    /// For a tag that names what the image holds.
    Keep,
    /// For a tag of the user's choice, which may have named another image before.
    Replace,
}

/// Pushes the image in `layout` as `reference`. `arguments` are further flags of `skopeo copy`.
pub fn push(
    layout: &Path,
    reference: &str,
    existing: ExistingTag,
    arguments: &[impl AsRef<OsStr>],
) -> Result<()> {
    let existing = match existing {
        ExistingTag::Keep => "keep",
        ExistingTag::Replace => "replace",
    };
    let status = Command::new("/bin/sh")
        .args(["-c", SCRIPT, "push-image", existing])
        .arg(layout)
        .arg(reference)
        .args(arguments)
        .status()
        .context("cannot run /bin/sh")?;
    ensure!(
        status.code() != Some(NOT_FOUND),
        "cannot run skopeo, which pushes the images; install it"
    );
    ensure!(status.success(), "skopeo could not push {reference}");
    Ok(())
}

#[test]
fn a_push_that_fails_names_its_image() {
    let reference = "registry.invalid/node:1";
    let error = push(
        Path::new("/no/layout"),
        reference,
        ExistingTag::Replace,
        &["--no-such-flag"],
    );
    let error = error.unwrap_err().to_string();
    assert!(
        error.contains(reference) || error.ends_with("install it"),
        "{error}"
    );
}
