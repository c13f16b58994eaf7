//! Which user applies each path rule in a pod that has no root.
//!
//! A user can give a file neither to another user nor to a group of which it is no member. So the
//! owner creates its own paths, and another user creates those of root. Where the declared group is out
//! of reach, the path gets the pod's `fsGroup`, of which every container is a member.

use super::{Origin, Ownership, PathRules};
use crate::names::FS_GROUP;
use crate::native::{Identity, Layout, NativePod};

impl PathRules {
    pub(super) fn choose_makers(&mut self, pod: &NativePod, layout: &Layout) {
        let users: Vec<_> = layout.containers.iter().map(|it| &it.identity).collect();
        let Some(&first) = users.iter().min_by_key(|it| it.uid) else {
            return self.list.clear();
        };
        let by_uid = |uid| users.iter().copied().find(|it| Some(it.uid) == uid);
        let by_group = |gid: Option<u32>| {
            let mut users = users.iter().copied();
            users.find(|it| gid.is_some_and(|gid| it.groups.contains(&gid)))
        };
        let mut makers: Vec<&Identity> = Vec::new();
        for rule in &self.list {
            // What changes or removes a directory leaves that to the directory's owner.
            let same = self.directory(&rule.path).and_then(|it| by_uid(it.new.uid));
            let above = self
                .owned_above(&rule.path)
                .and_then(|it| by_uid(it.new.uid));
            let maker = by_uid(rule.new.uid).or(same).or(above);
            makers.push(maker.or(by_group(rule.new.gid)).unwrap_or(first));
        }
        let opened: Vec<_> = (0..makers.len())
            .map(|at| self.must_be_open(pod, at, &makers))
            .collect();
        for ((rule, maker), is_open) in self.list.iter_mut().zip(makers).zip(opened) {
            rule.maker = maker.uid;
            rule.is_stand_in = rule.new.uid != Some(maker.uid);
            if is_open {
                rule.existing = rule.existing.or(rule.new);
            }
            for access in [&mut rule.new, &mut rule.existing] {
                access.uid = None;
                access.gid = access.gid.map(|gid| match gid {
                    _ if maker.groups.contains(&gid) => gid,
                    _ if by_group(Some(gid)).is_some() => FS_GROUP,
                    _ => maker.gid,
                });
                if is_open {
                    *access = Ownership {
                        gid: Some(FS_GROUP),
                        mode: access.mode.map(|mode| mode | 0o770),
                        ..*access
                    };
                }
            }
        }
    }

    /// Whether others than its maker make things in a directory, now or in a later version.
    fn must_be_open(&self, pod: &NativePod, at: usize, makers: &[&Identity]) -> bool {
        let (rule, maker) = (&self.list[at], makers[at].uid);
        let is_child = |path: &std::path::Path| path.parent() == Some(&rule.path);
        let children = self.list.iter().zip(makers);
        let mut children = children
            .filter(|(child, _)| is_child(&child.path))
            .peekable();
        let is_common = rule.new.uid == Some(0) && self.owned_above(&rule.path).is_none();
        // The owner may run in another pod that mounts the volume.
        let is_for_other_pod = rule.new.uid.is_some_and(|uid| uid != 0 && uid != maker)
            && pod.files.volume_at(&rule.path).is_some_and(|it| it.shared);
        rule.is_directory()
            && (is_for_other_pod
                || is_common && (rule.origin == Origin::Parent || children.peek().is_some())
                || children.any(|(child, other)| child.action.makes() && other.uid != maker)
                || self.secrets.iter().any(|it| is_child(&it.file)))
    }
}
