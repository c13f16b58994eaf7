//! Completes the image of a native pod with what evaluation cannot see, since it lies in packages.

mod shipped;
mod tools;

use anyhow::{Result, bail};
use pod_spec::{Document, Kind, NativePod};
use serde_json::Value;

use super::Closure;
use super::contents::Contents;
use crate::rules::native::check_pod;

pub fn complete(
    contents: &mut Contents,
    closure: &Closure,
    document: &Document,
    json: &[u8],
) -> Result<()> {
    let Kind::Native(evaluated) = &document.kind else {
        return Ok(());
    };
    let pod = shipped::add_to(evaluated)?;
    refuse_findings(document, &pod)?;
    shipped::ensure_same_containers(evaluated, &pod)?;
    if pod != *evaluated {
        let mut json: Value = serde_json::from_slice(json)?;
        json["kind"]["native"]["units"] = serde_json::to_value(&pod.units)?;
        contents.put_file(&Document::path(&document.pod), serde_json::to_vec(&json)?);
    }
    tools::ensure_none_is_missing(closure, &String::from_utf8_lossy(json))?;
    tools::replace(contents, closure);
    Ok(())
}

fn refuse_findings(document: &Document, pod: &NativePod) -> Result<()> {
    let name = &document.pod;
    let findings = check_pod(name, document.service.is_some(), pod).into_iter();
    let lines: Vec<_> = findings
        .map(|it| format!("[{}]: {}\n  help: {}", it.code, it.message, it.help))
        .collect();
    if !lines.is_empty() {
        bail!("the pod `{name}` would not run:\n{}", lines.join("\n"));
    }
    Ok(())
}
