//! Units that run `pod-init`. The boot writes them to `/run`, since they differ from pod to pod.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use anyhow::{Context, Result};
use pod_spec::Document;
use pod_spec::names::POD_VARIABLE;

pub struct OwnUnit<'a> {
    pub name: &'a str,
    /// The lines of its two sections.
    pub unit: &'a str,
    pub service: &'a str,
    /// The arguments of `pod-init`.
    pub command: &'a str,
}

pub fn directory() -> &'static Path {
    Path::new("/run/systemd/system")
}

impl OwnUnit<'_> {
    pub fn file_name(&self) -> String {
        format!("pod-roles-{}.service", self.name)
    }

    /// `wanter` is a directory such as `sysinit.target.wants`.
    pub fn add(&self, document: &Document, wanter: &str) -> Result<()> {
        let Self {
            unit,
            service,
            command,
            ..
        } = self;
        let (pod, name) = (&document.pod, self.file_name());
        let write = || {
            let text = format!(
                "[Unit]\n{unit}\n\n[Service]\n{service}\nEnvironment={POD_VARIABLE}={pod}\nExecStart={} {command}\n",
                std::env::current_exe()?.display()
            );
            let (file, links) = (directory().join(&name), directory().join(wanter));
            fs::create_dir_all(&links)?;
            fs::write(&file, text)?;
            symlink(file, links.join(&name))
        };
        write().with_context(|| format!("cannot write the unit {name}"))
    }
}
