//! The units that do for a pod that boots NixOS what sidecars do for a native pod.

use std::collections::BTreeSet;
use std::fs;

use anyhow::Result;
use pod_spec::Document;
use pod_spec::names::{MARKS, NAMESPACE_VARIABLE, VERSION_VARIABLE};

use crate::held;
use crate::init::TICK;
use crate::own_units::{self, OwnUnit};

/// They start before the pod's other units, and nothing stops them before the very end.
const EARLY: &str = "DefaultDependencies=no\nBefore=sysinit.target\nStartLimitIntervalSec=0";
const PASSED: [&str; 3] = [
    "KUBERNETES_SERVICE_HOST",
    "KUBERNETES_SERVICE_PORT",
    VERSION_VARIABLE,
];

pub fn add_units(document: &Document) -> Result<()> {
    let links = &document.links;
    let mut service = "Type=exec\nRestart=always\nRestartSec=1".to_owned();
    for name in PASSED {
        service += &format!(
            "\nEnvironment={name}={}",
            std::env::var(name).unwrap_or_default()
        );
    }
    let namespace = format!(
        "--keep-in={MARKS}/keys --namespace={}",
        std::env::var(NAMESPACE_VARIABLE).unwrap_or_default()
    );
    let mut daemons = Vec::new();
    if !links.entrances.is_empty() {
        daemons.push(("bridges".to_owned(), format!("links enter {namespace}")));
    }
    for uid in links.exits.iter().map(|exits| exits.uid) {
        daemons.push((
            format!("bridges-as-{uid}"),
            format!("links exit {uid} {namespace}"),
        ));
    }
    if links.is_awaited {
        daemons.push(("order".into(), "links answer".into()));
    }
    for (name, command) in &daemons {
        let unit = OwnUnit {
            name,
            unit: EARLY,
            service: &service,
            command,
        };
        unit.add(document, "sysinit.target.wants")?;
    }

    // The answer is usually there by now, and it saves each unit that is free a unit of ours.
    for _ in (0..20).take_while(|_| held::is_unknown()) {
        std::thread::sleep(TICK);
    }
    let is_held = |unit: &&String| held::reason(document, &format!("{unit}.service")).is_some();
    let mut waiting: BTreeSet<_> = links.units.keys().filter(is_held).collect();
    waiting.extend(links.waits.iter().map(|wait| &wait.unit));
    for (number, unit) in waiting.into_iter().enumerate() {
        let own = OwnUnit {
            name: &format!("wait-{number}"),
            unit: &format!("Description=What {unit} waits for in other pods"),
            service: "Type=oneshot",
            command: &format!("links await -- {}", unit.replace('\\', r"\\")),
        };
        own.add(document, &format!("{unit}.service.wants"))?;
        let drop_ins = own_units::directory().join(format!("{unit}.service.d"));
        fs::create_dir_all(&drop_ins)?;
        fs::write(
            drop_ins.join("pod-roles-wait.conf"),
            format!("[Unit]\nAfter={}\n", own.file_name()),
        )?;
    }
    Ok(())
}
