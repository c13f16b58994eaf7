//! Keeps the pods of release 6e101f9 off a claim that data has left.
//!
//! They read no ledger, and would start their units on the empty directory that a move leaves. But
//! they cannot start while a directory stands in the place of their lock.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use pod_spec::names::LOCK;

use super::tree::{self, At};

/// The name of the lock while the fence stands.
const OTHER_LOCK: &str = ".pod-roles.data-has-moved";

/// The file that pods lock on the claim with this top directory.
pub fn lock_file(claim: &Path) -> PathBuf {
    let other = claim.join(OTHER_LOCK);
    match other.exists() {
        true => other,
        false => claim.join(LOCK),
    }
}

/// The caller holds the lock, and goes on holding it under its other name.
pub fn raise(claim: &Path) -> Result<()> {
    let (usual, other) = (claim.join(LOCK), claim.join(OTHER_LOCK));
    if usual.is_dir() {
        return Ok(());
    }
    match other.exists() {
        true => tree::remove(&usual)?,
        false => fs::rename(&usual, &other).at(&usual)?,
    }
    fs::create_dir(&usual).at(&usual)?;
    tree::sync(claim)
}

pub fn lower(claim: &Path) -> Result<()> {
    let (usual, other) = (claim.join(LOCK), claim.join(OTHER_LOCK));
    if other.exists() {
        tree::remove(&usual)?;
        fs::rename(&other, &usual).at(&usual)?;
    }
    Ok(())
}
