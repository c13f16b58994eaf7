//! The directory that `$CREDENTIALS_DIRECTORY` names.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{
    DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, chown, fchown,
};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use pod_spec::names::CREDENTIALS;
use rustix::process::geteuid;
use systemd_unit::{CredentialSource, Service};

use super::conditions::all_matches;
use crate::volumes;

/// Where a credential is searched for that has no absolute path.
const STORES: [&str; 3] = ["/etc/credstore", "/run/credstore", "/usr/lib/credstore"];
/// systemd's limit.
const LARGEST: u64 = 1024 * 1024;

pub fn directory(unit: &str) -> PathBuf {
    Path::new(CREDENTIALS).join(unit)
}

/// Reads the credentials anew, and lets only the user `uid` read the copies.
pub fn provide(unit: &str, service: &Service, uid: u32) -> Result<()> {
    if service.credentials.is_empty() {
        return Ok(());
    }
    let values = load(service)?;
    let directory = directory(unit);
    let owner = geteuid().is_root().then_some(uid);
    let write = || -> io::Result<()> {
        // The containers of all users make their directories here, and none may replace another's.
        DirBuilder::new()
            .recursive(true)
            .mode(0o1777)
            .create(CREDENTIALS)?;
        remove(unit);
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&directory)?;
        if ![0, uid].contains(&directory.symlink_metadata()?.uid()) {
            return Err(ErrorKind::PermissionDenied.into());
        }
        for (id, value) in &values {
            let mut options = File::options();
            let options = options.write(true).create_new(true).mode(0o400);
            let mut file = options.open(directory.join(id))?;
            file.write_all(value)?;
            fchown(&file, owner, None)?;
        }
        fs::set_permissions(&directory, Permissions::from_mode(0o500))?;
        chown(&directory, owner, None)
    };
    write().with_context(|| format!("cannot write to {}", directory.display()))
}

/// The directory itself stays where root has made it for another user's container.
pub fn remove(unit: &str) {
    let directory = directory(unit);
    if !directory.is_symlink() {
        let _ = fs::set_permissions(&directory, Permissions::from_mode(0o700));
    }
    let _ = fs::remove_dir_all(&directory);
}

fn load(service: &Service) -> Result<BTreeMap<String, Vec<u8>>> {
    let mut defaults = BTreeMap::new();
    for credential in &service.credentials {
        if let CredentialSource::Text(text) = &credential.source {
            defaults.insert(credential.id.clone(), text.clone().into_bytes());
        }
    }
    let mut values = BTreeMap::new();
    for credential in &service.credentials {
        let id = &credential.id;
        let stores = STORES.iter().map(Path::new);
        let files: Vec<(String, PathBuf)> = match &credential.source {
            CredentialSource::Text(_) => continue,
            CredentialSource::File(path) if path.is_relative() => {
                let found = stores.map(|it| it.join(path)).find(|it| !is_missing(it));
                found.map(|path| (id.clone(), path)).into_iter().collect()
            }
            CredentialSource::File(path) if defaults.contains_key(id) && is_missing(path) => {
                continue;
            }
            CredentialSource::File(path) => files_below(id, path)?,
            CredentialSource::Store => {
                let found: io::Result<Vec<_>> =
                    stores.map(|it| all_matches(&it.join(id))).collect();
                let found =
                    found.with_context(|| format!("cannot look for the credential {id}"))?;
                let named = |path: PathBuf| Some((path.file_name()?.to_str()?.to_owned(), path));
                found.into_iter().flatten().filter_map(named).collect()
            }
        };
        for (id, path) in files {
            let value = read(&volumes::readable(&path));
            let context = || format!("cannot read the credential {id} from {}", path.display());
            let value = value.with_context(context)?;
            values.entry(id).or_insert(value);
        }
    }
    defaults.extend(values);
    Ok(defaults)
}

/// A file that this user may not look at is not missing: systemd would read it as root.
fn is_missing(path: &Path) -> bool {
    fs::metadata(path).is_err_and(|error| error.kind() == ErrorKind::NotFound)
}

/// A directory gives one credential for each file, named `id_file`.
fn files_below(id: &str, path: &Path) -> Result<Vec<(String, PathBuf)>> {
    if !path.is_dir() {
        return Ok(vec![(id.into(), path.into())]);
    }
    let mut files = Vec::new();
    let entries = fs::read_dir(path).with_context(|| format!("cannot read {}", path.display()))?;
    for entry in entries {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        // The kubelet keeps the versions of a Secret's files in directories that begin so.
        if !name.starts_with("..") {
            files.extend(files_below(&format!("{id}_{name}"), &entry.path())?);
        }
    }
    Ok(files)
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let mut value = Vec::new();
    File::open(path)?
        .take(LARGEST + 1)
        .read_to_end(&mut value)?;
    ensure!(value.len() as u64 <= LARGEST, "it is larger than 1 MiB");
    Ok(value)
}
