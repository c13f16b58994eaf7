//! Fits the volumes of a split to the claims of an earlier one. Kubernetes cannot change the access
//! mode of a claim, so manifests that ask for another would not apply over the running node.

use super::Draft;
use crate::node::Node;
use crate::rules::definitions::paste;

pub(super) const KEPT_MODE: &str =
    "The claim was ReadWriteMany before this split, and a claim cannot change its mode";

impl Draft {
    /// `earlier` is the node with the earlier split, and `node` the one with this draft.
    pub(super) fn fit_claims(&mut self, earlier: Option<&Node>, node: &Node) {
        if self.wants_one_host {
            self.keep_on_one_host(node);
        }
        let Some(earlier) = earlier else { return };
        let claims = &earlier.k8s.volumes;
        for (name, volume) in &node.k8s.volumes {
            let Some((old_name, old)) = claims.iter().find(|(_, it)| it.path == volume.path) else {
                continue;
            };
            let volume = self.volumes.get(name).map_or(volume, |it| &it.value);
            let was_shared = earlier.shares_between_hosts(old);
            let is_shared = node.shares_between_hosts(volume);
            let Some(mut own) = self.volumes.remove(name) else {
                if was_shared && !is_shared && !self.wants_one_host {
                    let option = ["fediversity", "k8s", "volumes", name, "readWriteMany"];
                    self.add_line(&paste::definition(&option, "true"), KEPT_MODE);
                }
                continue;
            };
            let is_taken = |it: &str| {
                it != name && (self.volumes.contains_key(it) || node.k8s.volumes.contains_key(it))
            };
            // With `--one-host`, the cluster may never have been able to bind the earlier claim.
            let needs_other_mode = is_shared != was_shared && (is_shared || self.wants_one_host);
            let new_name = if needs_other_mode && old.existing_claim.is_none() {
                paste::free_name(name, |it| is_taken(it) || claims.contains_key(it))
            } else {
                own.value.read_write_many |= was_shared && !is_shared;
                paste::free_name(old_name, is_taken)
            };
            self.volumes.insert(new_name, own);
        }
    }
}
