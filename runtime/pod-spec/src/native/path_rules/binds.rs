//! The paths that `BindPaths=` shows to a unit at another place. Each becomes a mount of its container.

use std::path::{Path, PathBuf};

use super::declared::real_path;
use super::{Origin, PathRules};
use crate::names::{DOCUMENTS, MARKS};
use crate::native::{Layout, NativePod, Problem};

#[derive(Clone, Debug, PartialEq)]
pub struct BoundPath {
    pub container: String,
    pub source: PathBuf,
    pub target: PathBuf,
    pub is_read_only: bool,
    /// Only a volume can be mounted, so a source in the image is copied to one, under this name.
    pub copy: Option<String>,
}

impl PathRules {
    pub(super) fn add_binds(&mut self, pod: &NativePod, layout: &Layout) {
        for container in &layout.containers {
            for bind in &layout.service(container).binds {
                let source = real_path(layout, &bind.source);
                // The kubelet would put an empty directory of root in the place of anything else.
                let is_there = self.directory(&source).is_some()
                    || self.is_mount_point(pod, &source)
                    || pod.files.volumes.iter().any(|it| it.path == source);
                let is_secret = pod.files.secrets.iter().any(|it| it.path == source);
                let is_in_image = !is_there
                    && !is_secret
                    && (source.starts_with("/nix/store") || source.starts_with("/etc"));
                let reason = match () {
                    () if is_ours(&bind.target) => "the pod needs its own files there",
                    () if !is_there && !is_in_image => {
                        "only a part of the image, or a directory that a unit or tmpfiles declares, is there in time"
                    }
                    () => "",
                };
                if !reason.is_empty() {
                    let (source, target) = (bind.source.display(), bind.target.display());
                    let reason = format!("a container cannot mount {source} at {target}: {reason}");
                    self.problems
                        .push(Problem::new(&container.unit, bind.setting(), reason));
                    continue;
                }
                for rule in self.list.iter_mut().filter(|it| it.path == source) {
                    if rule.origin == Origin::UnitAtStart {
                        rule.origin = Origin::Unit { public: None };
                    }
                }
                self.binds.push(BoundPath {
                    container: container.name.clone(),
                    source,
                    target: real_path(layout, &bind.target),
                    is_read_only: bind.is_read_only || is_in_image,
                    copy: is_in_image.then(|| format!("bound-{}", self.binds.len())),
                });
            }
        }
    }
}

fn is_ours(target: &Path) -> bool {
    let trees = ["/dev", "/proc", "/sys"];
    let needed = [MARKS, DOCUMENTS, "/nix/store", "/bin/pod-init"];
    trees.iter().any(|it| target.starts_with(it))
        || needed.iter().any(|it| Path::new(it).starts_with(target))
}
