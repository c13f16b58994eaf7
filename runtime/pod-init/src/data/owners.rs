//! Who owns the files of an archive. A user has one name everywhere, but another number on a machine.

use std::cell::RefCell;
use std::collections::BTreeMap;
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
    /// The pod's uids and gids, by those of the archive. systemd gives the files of a `DynamicUser=` to
    /// nobody, and a tar that a rescue system has made has that system's names.
    learned: RefCell<[BTreeMap<u32, u32>; 2]>,
}

impl<'a> Owners<'a> {
    pub fn new(pod: &'a Pod, top: &'a Path) -> Self {
        Self {
            pod: &pod.native,
            rules: PathRules::of(&pod.native, &pod.layout),
            top,
            learned: RefCell::default(),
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

    /// The owner of a declared directory in the archive stands for its declared owner, whatever its
    /// name is. Any other file goes to the user of its name or, if the pod has none, to the owner of its
    /// directory, as systemd would have it. Without root, all go to this user.
    pub fn number(&self, header: &mut Header) {
        let ([uid, gid, _], [user, group]) = (&mut header.access, &header.names);
        let named_uid = self.pod.users.get(user).map(|it| it.uid);
        let named_gid = self.pod.groups.get(group).copied();
        let path = self.top.join(&header.path);
        let is_of_user = |it: &&PathRule| it.new.uid.unwrap_or(it.maker) != 0;
        let mut around = path.ancestors().filter_map(|it| self.rules.directory(it));
        let rule = around.find(is_of_user);
        let declared = rule.map(|it| (it.new.uid.unwrap_or(it.maker), it.new.gid));

        let [uids, gids] = &mut *self.learned.borrow_mut();
        if let Some((owner, group)) = declared.filter(|_| rule.is_some_and(|it| it.path == path))
            && *uid != 0
            && named_uid != Some(owner)
        {
            uids.insert(*uid, owner);
            gids.extend(group.filter(|_| *gid != 0).map(|it| (*gid, it)));
        }
        let new_uid = uids.get(uid).copied().or(named_uid);
        let new_gid = gids.get(gid).copied().or(named_gid);
        if tree::own_uid() != 0 {
            let own_gid = rustix::process::getegid().as_raw();
            (*uid, *gid) = (
                tree::own_uid(),
                new_gid.filter(|&it| it != 0).unwrap_or(own_gid),
            );
            return;
        }
        *uid = new_uid
            .or(declared.map(|it| it.0).filter(|_| *uid != 0))
            .unwrap_or(*uid);
        *gid = new_gid
            .or(declared.and_then(|it| it.1).filter(|_| *gid != 0))
            .unwrap_or(*gid);
    }
}
