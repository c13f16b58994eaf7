//! From the container's first process to systemd, and the way back.

use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{self, Command};
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use pod_spec::names::{MARKS, POD_VARIABLE};
use pod_spec::{Document, SystemdPod};
use rustix::mount::{MountFlags, MountPropagationFlags, mount_change, mount_remount};

use super::{journal, links};
use crate::{systemd, volumes};

/// The preStop hook writes this file, to tell a boot that waits for the volume to give up.
const STOPPING: &str = "/run/pod-roles/stopping";
/// The answer of such a boot.
const GAVE_UP: &str = "/run/pod-roles/gave-up";
const POLL: Duration = Duration::from_millis(200);
/// The time for the cluster's proxies to stop sending connections to a pod that terminates.
const DRAIN: Duration = Duration::from_secs(5);

pub fn boot(document: &Document, system: &SystemdPod) -> Result<()> {
    let role = &document.pod;
    ensure!(
        process::id() == 1,
        "systemd must be process 1: run this as the container's command, without shareProcessNamespace"
    );
    prepare_mounts()?;
    prepare_run().context("cannot prepare /run")?;
    let mut locks = Vec::new();
    for directory in volumes::booted::locked_directories(&system.files) {
        let (path, stopping) = (volumes::fence::lock_file(&directory), || {
            Path::new(STOPPING).exists()
        });
        let lock = wait_for_lock(&path, stopping);
        let Some(lock) = lock.with_context(|| format!("cannot lock {}", path.display()))? else {
            // To end before the hook does would count as a failure of the hook.
            fs::write(GAVE_UP, "")?;
            sleep(5 * POLL);
            return Ok(());
        };
        locks.push(lock);
    }
    journal::start(locks).context("cannot start the reader of the journal")?;
    volumes::booted::before_activation(document, system)?;
    links::add_units(document)?;

    // `ConditionEnvironment=` sees only what systemd is told here, not the container's variables.
    let error = Command::new(&system.init)
        .arg(format!("systemd.setenv={POD_VARIABLE}={role}"))
        .env("container", "oci")
        .exec();
    Err(error).with_context(|| format!("cannot run {}", system.init.display()))
}

/// The stop signal is lost unless systemd is there to take it.
pub fn pre_stop(document: &Document) -> Result<()> {
    if !document.ports.is_empty() || !document.links.exits.is_empty() {
        sleep(DRAIN);
    }
    while !systemd::has_started() && !Path::new(GAVE_UP).exists() {
        // Boot may not have made the directory yet.
        let _ = fs::write(STOPPING, "");
        sleep(POLL);
    }
    Ok(())
}

fn prepare_mounts() -> Result<()> {
    let cgroups = fs::read_to_string("/proc/self/cgroup").context("cannot read the cgroups")?;
    ensure!(
        cgroups.lines().any(|line| line == "0::/")
            && Path::new("/sys/fs/cgroup/cgroup.controllers").exists(),
        "systemd needs a host with cgroup v2 and a cgroup namespace of its own, which a privileged container lacks"
    );
    let writable = MountFlags::BIND | MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC;
    // Without shared mounts, `LoadCredential=` gives a service no file and no error.
    let shared = MountPropagationFlags::SHARED | MountPropagationFlags::REC;
    mount_remount("/sys/fs/cgroup", writable, "")
        .and_then(|()| mount_change("/", shared))
        .context("cannot mount: the container needs the capability SYS_ADMIN, and no AppArmor profile that forbids mounts")
}

/// The volume at `/run` outlives a container, and systemd would take its files for current.
fn prepare_run() -> io::Result<()> {
    let run = Path::new("/run");
    fs::set_permissions(run, Permissions::from_mode(0o755))?;
    empty(run, run.metadata()?.dev())?;
    fs::create_dir(MARKS)
}

/// Removes what is below `directory`, except other volumes and the directories that lead to them.
fn empty(directory: &Path, device: u64) -> io::Result<()> {
    for entry in directory.read_dir()? {
        let entry = entry?;
        let (path, metadata) = (entry.path(), entry.metadata()?);
        if metadata.dev() != device {
            continue;
        }
        if !metadata.is_dir() {
            fs::remove_file(path)?;
            continue;
        }
        empty(&path, device)?;
        match fs::remove_dir(path) {
            Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => {}
            outcome => outcome?,
        }
    }
    Ok(())
}

/// A Deployment replaces a deleted pod while that pod still stops, and both can mount the volume.
fn wait_for_lock(path: &Path, give_up: impl Fn() -> bool) -> io::Result<Option<File>> {
    let file = (File::options().create(true).append(true).mode(0o600)).open(path)?;
    let mut is_first = true;
    while !give_up() {
        match file.try_lock() {
            Ok(()) => return Ok(Some(file)),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) if is_first => {
                let volume = path.parent().unwrap_or(path);
                let is_main = volume == Path::new(pod_spec::names::STATE);
                let (pod, volume) = (if is_main { "main pod" } else { "pod" }, volume.display());
                eprintln!("pod-init: waiting for the previous {pod} to release {volume}");
                is_first = false;
            }
            Err(TryLockError::WouldBlock) => sleep(POLL),
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests;
