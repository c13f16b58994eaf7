//! Who owns the files of an archive. A user has one name everywhere, but another number on a machine.

use std::path::Path;

use anyhow::Result;
use pod_spec::NativePod;
use pod_spec::native::{Ownership, PathRule, PathRules};
use pod_spec::stream::Header;

use crate::units::Pod;
use crate::volumes::{maker, tree};

pub struct Owners<'a> {
    pod: &'a NativePod,
    rules: PathRules,
    top: &'a Path,
}

impl<'a> Owners<'a> {
    pub fn new(pod: &'a Pod, top: &'a Path) -> Self {
        Self {
            pod: &pod.native,
            rules: PathRules::of(&pod.native, &pod.layout),
            top,
        }
    }

    /// A directory that only the start of its unit makes may be missing.
    pub fn make_top(&self) -> Result<()> {
        let access = self.rules.directory(self.top).map(|it| it.new);
        maker::make_directory(self.top, access.unwrap_or(Ownership::new(0, 0, 0o755)))
    }

    pub fn name(&self, header: &mut Header) {
        let [uid, gid, _] = header.access;
        let user = self
            .pod
            .users
            .iter()
            .find(|it| it.1.uid == uid)
            .map(|it| it.0);
        let group = self
            .pod
            .groups
            .iter()
            .find(|it| *it.1 == gid)
            .map(|it| it.0);
        header.names = [user, group].map(|it| it.cloned().unwrap_or_default());
    }

    /// A file goes to the user of its name. One whose user the pod does not know goes to the declared
    /// owner of its directory, as systemd would have it. Without root, all go to this user.
    pub fn number(&self, header: &mut Header) {
        let [uid, gid, _] = &mut header.access;
        // systemd gives the files of a `DynamicUser=` to nobody.
        let [user, group] = header
            .names
            .each_ref()
            .map(|it| Some(it).filter(|it| !["nobody", "nogroup"].contains(&it.as_str())));
        let named_uid = user.and_then(|it| self.pod.users.get(it)).map(|it| it.uid);
        let named_gid = group.and_then(|it| self.pod.groups.get(it)).copied();
        if tree::own_uid() != 0 {
            *uid = tree::own_uid();
            *gid = named_gid
                .filter(|&it| it != 0)
                .unwrap_or(rustix::process::getegid().as_raw());
            return;
        }
        let path = self.top.join(&header.path);
        let mut declared = path.ancestors().filter_map(|it| self.rules.directory(it));
        let is_of_user = |it: &&PathRule| it.new.uid.is_some_and(|uid| uid != 0);
        let declared = declared
            .find(is_of_user)
            .map(|it| it.new)
            .unwrap_or_default();
        *uid = named_uid
            .or(declared.uid.filter(|_| *uid != 0))
            .unwrap_or(*uid);
        *gid = named_gid
            .or(declared.gid.filter(|_| *gid != 0))
            .unwrap_or(*gid);
    }
}
