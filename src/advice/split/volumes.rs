//! The volumes of a split.

use super::Draft;
use super::claims::KEPT_MODE;
use super::draft::{Reasoned, join};
use crate::analysis::{is_below, normal_path};
use crate::node::{Node, Volume, k8s};
use crate::rules::definitions::paste;

impl Draft {
    pub(super) fn add_volume(&mut self, node: &Node, path: &str, pods: &[String], reason: &str) {
        let holds = |volume: &Volume| is_below(path, &volume.path);
        let mut of_node = node
            .k8s
            .volumes
            .iter()
            .filter(|(name, _)| !self.volumes.contains_key(*name));
        if let Some((name, volume)) = of_node.find(|(_, it)| holds(it)) {
            if !pods.iter().all(|pod| volume.is_in(pod)) {
                let option = |field| ["fediversity", "k8s", "volumes", name, field];
                let at = normal_path(&volume.path).unwrap_or_default();
                let mut private = self.private.iter();
                // The volume of a database goes over to its role, where any other gets one more pod.
                let owner = private.find(|(it, _)| is_below(it, &at) || is_below(&at, it));
                let keeps_mode = owner.is_some() && node.shares_between_hosts(volume);
                let pods = match owner {
                    Some((_, role)) => paste::pod_list([role.as_str()]),
                    None => paste::pod_list(volume.pods.iter().chain(pods).map(String::as_str)),
                };
                self.add_line(&paste::forced(&option("pods"), &pods), reason);
                if keeps_mode {
                    self.add_line(
                        &paste::definition(&option("readWriteMany"), "true"),
                        KEPT_MODE,
                    );
                }
            }
            return;
        }
        if let Some(present) = self.volumes.values_mut().find(|it| holds(&it.value)) {
            return join(&mut present.value.pods, pods);
        }
        let mut value = Volume {
            path: path.into(),
            pods: Vec::new(),
            ..Volume::default()
        };
        join(&mut value.pods, pods);
        self.volumes.retain(|_, inner| {
            let is_inside = is_below(&inner.value.path, path);
            if is_inside {
                join(&mut value.pods, &inner.value.pods);
            }
            !is_inside
        });
        let is_taken =
            |name: &str| self.volumes.contains_key(name) || node.k8s.volumes.contains_key(name);
        let name = paste::free_name(&paste::volume_name(path), is_taken);
        self.volumes.insert(
            name,
            Reasoned {
                value,
                reason: reason.into(),
            },
        );
    }

    /// `--one-host`, for each volume of `node` that would need ReadWriteMany.
    pub(super) fn keep_on_one_host(&mut self, node: &Node) {
        let is_shared = |it: &Volume| node.shares_between_hosts(it) && !it.read_write_many;
        for (name, volume) in node.k8s.volumes.iter().filter(|it| is_shared(it.1)) {
            match self.volumes.get_mut(name) {
                Some(own) => own.value.one_host = true,
                None if volume.existing_claim.is_some() || volume.class_name.is_some() => {}
                None => {
                    let line = paste::definition(&k8s(&["volumes", name, "oneHost"]), "true");
                    self.add_line(&line, "As `--one-host` asked");
                }
            }
        }
    }
}
