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
use rustix::mount::{MountFlags, MountPropagationFlags, mount_change, mount_remount};

use super::config::{Config, MAIN};
use super::{GAVE_UP, MARKS, STOPPING, journal, systemd};

const LOCK: &str = "/var/lib/.pod-roles.lock";
const POLL: Duration = Duration::from_millis(200);
/// The time for the cluster's proxies to stop sending connections to a pod that terminates.
const DRAIN: Duration = Duration::from_secs(5);

pub fn boot(config: &Config, config_path: &Path) -> Result<()> {
    let (role, _) = config.own_pod()?;
    ensure!(
        process::id() == 1,
        "systemd must be process 1: run this as the container's command, without shareProcessNamespace"
    );
    prepare_mounts()?;
    prepare_run().context("cannot prepare /run")?;
    let mut lock = None;
    if role == MAIN {
        let stopping = || Path::new(STOPPING).exists();
        lock = wait_for_lock(Path::new(LOCK), stopping)
            .with_context(|| format!("cannot lock {LOCK}"))?;
        if lock.is_none() {
            // To end before the hook does would count as a failure of the hook.
            fs::write(GAVE_UP, "")?;
            sleep(5 * POLL);
            return Ok(());
        }
    }
    journal::start(config_path, lock).context("cannot start the reader of the journal")?;

    // `ConditionEnvironment=` sees only what systemd is told here, not the container's variables.
    let error = Command::new(&config.init)
        .arg(format!("systemd.setenv=POD_ROLE={role}"))
        .env("container", "oci")
        .exec();
    Err(error).with_context(|| format!("cannot run {}", config.init.display()))
}

/// The stop signal is lost unless systemd is there to take it.
pub fn pre_stop(config: &Config) -> Result<()> {
    let (_, pod) = config.own_pod()?;
    if !pod.ports.is_empty() {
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
                eprintln!("pod-init: waiting for the previous main pod to release /var/lib");
                is_first = false;
            }
            Err(TryLockError::WouldBlock) => sleep(POLL),
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use std::cell::{Cell, RefCell};
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn the_lock_passes_on_only_when_its_holder_lets_go() {
        let volume = tempfile::tempdir().unwrap();
        let path = volume.path().join("lock");
        let holder = RefCell::new(wait_for_lock(&path, || false).unwrap());
        let polls = Cell::new(0);
        let third_poll = || polls.replace(polls.get() + 1) % 3 == 2;

        assert!(wait_for_lock(&path, third_poll).unwrap().is_none());

        let release = || {
            if third_poll() {
                holder.take();
            }
            false
        };
        assert!(wait_for_lock(&path, release).unwrap().is_some());
        assert!(holder.borrow().is_none());
    }

    #[test]
    fn emptying_follows_no_link_and_spares_other_devices() {
        let (run, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let (run, kept) = (run.path(), outside.path().join("kept"));
        fs::write(&kept, "").unwrap();
        fs::create_dir_all(run.join("systemd/units")).unwrap();
        fs::write(run.join("systemd/private"), "").unwrap();
        symlink(outside.path(), run.join("current-system")).unwrap();
        let device = run.metadata().unwrap().dev();

        empty(run, device + 1).unwrap();
        assert_eq!(run.read_dir().unwrap().count(), 2);
        empty(run, device).unwrap();
        assert_eq!(run.read_dir().unwrap().count(), 0);
        assert!(kept.exists());
    }
}
