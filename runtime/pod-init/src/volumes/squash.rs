//! Lets root work on a share with `root_squash`, by acting as the users whose files it handles.
//!
//! The server of such a share treats root as the user nobody, but believes the client about every other user.

use std::fs::{self, Metadata, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use nix::unistd::{setfsgid, setfsuid};
use pod_spec::native::Ownership;
use rustix::process::{Gid, getgroups};
use rustix::thread::set_thread_groups;

use super::storage::{Owners, Storage};
use super::tree::own_uid;

/// Makes this thread's calls on files those of another user. Only root can do this.
pub fn act_as<T>(uid: u32, gid: u32, groups: &[u32], call: impl FnOnce() -> T) -> T {
    let own_groups = getgroups().unwrap_or_default();
    let groups: Vec<_> = groups.iter().map(|&it| Gid::from_raw(it)).collect();
    // Without the right to change them, the call is made as before, and says what it is denied.
    let _ = set_thread_groups(&groups);
    let (own_gid, own_uid) = (setfsgid(gid.into()), setfsuid(uid.into()));
    let outcome = call();
    setfsuid(own_uid);
    setfsgid(own_gid);
    let _ = set_thread_groups(&own_groups);
    outcome
}

/// Makes a call on a path. If root is denied, the owners of the path and of the directories above
/// it try in turn. So a call that is denied must have changed nothing.
pub fn reach<T>(path: &Path, call: impl Fn() -> io::Result<T>) -> io::Result<T> {
    let mut outcome = call();
    if is_denied(&outcome) && own_uid() == 0 {
        let (owners, groups) = owners_on_the_way(path);
        for &(uid, gid) in owners.iter().rev() {
            outcome = act_as(uid, gid, &groups, &call);
            if !is_denied(&outcome) {
                break;
            }
        }
    }
    outcome
}

/// Makes a call that creates the path. Where root could not give it to its owner later, the owner
/// makes the call.
pub fn create<T>(
    path: &Path,
    access: Ownership,
    call: impl Fn() -> io::Result<T>,
) -> io::Result<T> {
    let parent = path.parent().unwrap_or(path);
    let is_needed =
        |&uid: &u32| uid != 0 && own_uid() == 0 && Storage::at(path).owners == Owners::RootSquashed;
    let Some(uid) = access.uid.filter(is_needed) else {
        return reach(parent, call);
    };
    let groups = owners_on_the_way(parent).1;
    let attempt = || act_as(uid, access.gid.unwrap_or(uid), &groups, &call);
    let outcome = attempt();
    if !is_denied(&outcome) {
        return outcome;
    }
    // For the length of the call, others may add to the parent, but not list it or remove from it.
    let set_mode = |mode| {
        reach(parent, || {
            fs::set_permissions(parent, Permissions::from_mode(mode))
        })
    };
    let mode = reach(parent, || parent.metadata())?.mode() & 0o7777;
    set_mode(mode | 0o1033)?;
    let outcome = attempt();
    set_mode(mode)?;
    outcome
}

/// Makes a call as the owner of the path, with this group.
pub fn act_as_owner<T>(path: &Path, found: &Metadata, gid: u32, call: impl FnOnce() -> T) -> T {
    match found.uid() {
        0 => call(),
        uid => act_as(uid, gid, &owners_on_the_way(path).1, call),
    }
}

fn is_denied<T>(outcome: &io::Result<T>) -> bool {
    matches!(outcome, Err(error) if error.kind() == ErrorKind::PermissionDenied)
}

/// The owner and group of each step to the path that is not root's, from the top, and their groups.
fn owners_on_the_way(path: &Path) -> (Vec<(u32, u32)>, Vec<u32>) {
    let (mut owners, mut groups) = (Vec::new(), Vec::new());
    let steps: Vec<_> = path.ancestors().collect();
    for step in steps.into_iter().rev() {
        let look = || step.metadata().or_else(|_| step.symlink_metadata());
        let found = look().ok().or_else(|| {
            let mut nearest_first = owners.iter().rev();
            nearest_first.find_map(|&(uid, gid)| act_as(uid, gid, &groups, look).ok())
        });
        let Some(found) = found else { break };
        if found.uid() != 0 {
            owners.retain(|&(uid, _)| uid != found.uid());
            owners.push((found.uid(), found.gid()));
        }
        if found.gid() != 0 && !groups.contains(&found.gid()) {
            groups.push(found.gid());
        }
    }
    (owners, groups)
}
