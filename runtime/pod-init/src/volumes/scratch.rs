//! The scratch volumes of a native pod, and its boots.
//!
//! These volumes outlast the containers. So when all containers have ended, as they do with the pod's
//! sandbox or its host, the next ones must not go on where those left off. That is a new *boot*.

use std::collections::BTreeSet;
use std::fs::{self, File, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::{MetadataExt, lchown, symlink};
use std::path::{Path, PathBuf};

use anyhow::Result;
use pod_spec::names::{AGENT_STATE, ETC, KUBERNETES, MARKS, PEERS, SCRATCH, SIDECAR_ID, TURN};
use pod_spec::native::{Layout, Level, PathRules};
use pod_spec::{NativePod, temporary};
use systemd_unit::syntax::unescape;

use super::tree::{self, At, Copier};
use crate::log::say;

/// The directory of [`MARKS`] whose files count for one boot only.
pub const BOOT: &str = "boot";

pub fn mark(name: &str) -> PathBuf {
    Path::new(MARKS).join(BOOT).join(name)
}

/// The boot lasts while the result of any call lives.
pub fn join_boot() -> Option<File> {
    File::open(MARKS).ok().filter(|it| it.lock_shared().is_ok())
}

fn make_directory(path: &Path, mode: u32) -> Result<()> {
    fs::create_dir_all(path).at(path)?;
    match tree::status(path)?.uid() == tree::own_uid() {
        true => tree::set_mode(path, mode),
        false => Ok(()),
    }
}

/// The first container makes what the kubelet must find before it starts the others.
pub fn lay_out(pod: &NativePod, layout: &Layout) -> Result<()> {
    begin_boot()?;
    let containers = layout.containers.iter().map(Some).chain([None]);
    let tmp = Path::new(SCRATCH).join("tmp");
    for name in containers.flat_map(temporary).flat_map(|it| it.sub_path) {
        make_directory(&tmp.join(name), 0o1777)?;
    }
    let path_rules = PathRules::of(pod, layout);
    for bind in &path_rules.binds {
        if let Some(copy) = &bind.copy {
            copy_once(&bind.source, &tmp.join(copy))?;
        }
    }
    // For a token that a webhook mounts below /var/run, the runtime makes each missing directory.
    let link = Path::new(SCRATCH).join("var/run");
    match symlink("../run", &link) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
        outcome => outcome.at(&link)?,
    }
    let (secrets, mut rules) = (Path::new("/run/secrets"), path_rules.list.iter());
    if pod.level == Level::Restricted && rules.any(|it| it.path == secrets && it.is_directory()) {
        make_directory(secrets, 0o1777)?;
    }
    Ok(())
}

fn begin_boot() -> Result<()> {
    let (marks, boot) = (Path::new(MARKS), mark(""));
    let lock = File::open(marks).at(marks)?;
    let is_again = lock.try_lock().is_ok() && boot.exists();
    if is_again {
        say("all containers of the pod have ended, so it starts as after a boot");
        let past = marks.join(format!("past-{:x}", fastrand::u64(..)));
        fs::rename(&boot, &past).at(&boot)?;
        let _ = fs::remove_dir_all(past);
    }
    make_directory(&boot, 0o1777)?;
    match is_again {
        true => fs::write(mark("again"), "").at(&boot),
        false => Ok(()),
    }
}

fn copy_once(source: &Path, copy: &Path) -> Result<()> {
    let Ok(source) = source.canonicalize() else {
        say(format_args!(
            "the image has no {} to bind",
            source.display()
        ));
        return Ok(());
    };
    if !copy.exists() {
        let draft = tree::draft(copy);
        tree::remove(&draft)?;
        Copier::default().tree(&source, &tree::status(&source)?, &draft)?;
        fs::rename(&draft, copy).at(copy)?;
    }
    Ok(())
}

/// What only root can add to [`lay_out`]: the owners, and a whole `/etc`.
pub fn complete_as_root(path_rules: &PathRules) -> Result<()> {
    let made = tree::children(&Path::new(SCRATCH).join("tmp"))?.into_iter();
    for path in made.map(|it| it.0).chain(["/var/run".into()]) {
        lchown(&path, Some(0), Some(0)).at(&path)?;
    }
    let (etc, source) = (Path::new("/etc"), Path::new(ETC));
    if path_rules.scratch.contains(etc) {
        clear(etc, &|_, _| Keep::Nothing);
        Copier::default().tree(source, &tree::status(source)?, etc)?;
    }
    Ok(())
}

/// Removes what an earlier boot left in memory, as far as this user may. The path rules are applied
/// again, so their own paths stay.
pub fn forget_earlier_boot(pod: &NativePod, path_rules: &PathRules) {
    let changed = |it: &Metadata| (it.ctime(), it.ctime_nsec());
    // Any user can create a file of that name.
    let boot = mark("again").symlink_metadata().ok();
    let Some(boot) = boot.filter(|it| it.uid() == SIDECAR_ID) else {
        return;
    };
    let keep = |path: &Path, metadata: &Metadata| {
        let mut rules = path_rules.list.iter();
        let rule = rules.find(|it| it.path == path && it.action.makes());
        let is_secret = pod.files.secrets.iter().any(|it| it.path == path);
        // Other containers have their mounts at such a name.
        let is_ours = path.to_string_lossy().starts_with("/run/pod-")
            || [KUBERNETES, AGENT_STATE, PEERS, TURN]
                .iter()
                .any(|it| path == Path::new(it));
        match rule {
            _ if is_secret || is_ours => Keep::Tree,
            Some(rule) if !rule.is_directory() => Keep::Tree,
            None if changed(metadata) < changed(&boot) => Keep::Nothing,
            _ => Keep::Itself,
        }
    };
    for directory in ["/run", "/dev/shm"] {
        clear(directory.as_ref(), &keep);
    }
}

#[derive(PartialEq)]
pub enum Keep {
    Nothing,
    Itself,
    Tree,
}

pub fn mount_points() -> BTreeSet<PathBuf> {
    let table = fs::read_to_string("/proc/self/mountinfo").unwrap_or_default();
    let points = table.lines().filter_map(|line| line.split(' ').nth(4));
    points.map(|it| unescape(it).into()).collect()
}

/// Removes what this user can from a directory, and enters no mount below it.
pub fn clear(directory: &Path, keep: &dyn Fn(&Path, &Metadata) -> Keep) {
    super::cleaning::remove_below(directory, &mount_points(), keep);
}
