//! `After=` and `Requires=` on a unit of another pod.
//!
//! That pod answers whether the unit is up, and tells the tag of its image. The manifests say which
//! tag is current, so a new worker does not take the old migration for its own. The answers are
//! not authenticated: a false one could do no more than start a unit early.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::path::Path;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use pod_spec::names::{ORDER_PORT, VERSIONS};
use pod_spec::{Document, Wait};
use serde::{Deserialize, Serialize};
use systemd_unit::Name;

use crate::held;
use crate::log::Status;

const PATIENCE: Duration = Duration::from_secs(2);
const PAUSE: Duration = Duration::from_millis(500);
const LONGEST_LINE: u64 = 4096;

#[derive(Deserialize, Serialize)]
pub struct Answer {
    pub version: String,
    /// Why the unit is not up.
    pub trouble: Option<String>,
}

pub fn read_line(stream: &TcpStream) -> Result<String> {
    stream.set_read_timeout(Some(PATIENCE))?;
    let mut line = String::new();
    BufReader::new(stream.take(LONGEST_LINE)).read_line(&mut line)?;
    Ok(line.trim_end().into())
}

fn ask(wait: &Wait) -> Result<()> {
    let address = (wait.host.as_str(), ORDER_PORT).to_socket_addrs()?.next();
    let address = address.context("its Service has no address")?;
    let mut stream =
        TcpStream::connect_timeout(&address, PATIENCE).context("that pod does not answer")?;
    stream.write_all(format!("{}\n", wait.awaited).as_bytes())?;
    let answer: Answer = serde_json::from_str(&read_line(&stream)?)?;
    let current = fs::read_to_string(Path::new(VERSIONS).join(&wait.pod))?;
    ensure!(
        answer.version == current,
        "that pod runs the image {}, and the manifests name {current}",
        answer.version
    );
    answer.trouble.map_or(Ok(()), |trouble| bail!(trouble))
}

/// The line for the log, while the service of this full name must wait.
pub fn obstacle(document: &Document, service: &str) -> Option<String> {
    let name = Name::new(service);
    let template = name.instance.map(|_| format!("{}@", name.prefix));
    let is_own = |wait: &&Wait| wait.unit == name.stem || Some(&wait.unit) == template.as_ref();
    if let Some(reason) = held::reason(document, service) {
        return Some(reason);
    }
    document.links.waits.iter().filter(is_own).find_map(|wait| {
        let (error, Wait { awaited, pod, .. }) = (ask(wait).err()?, wait);
        Some(format!(
            "{service} waits for {awaited}.service in the pod `{pod}`: {error:#}"
        ))
    })
}

pub fn await_all(document: &Document, unit: &str) {
    let mut status = Status::default();
    while let Some(line) = obstacle(document, &format!("{unit}.service")) {
        status.set(line);
        sleep(PAUSE);
    }
}
