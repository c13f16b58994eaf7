//! Tells the other pods of the node whether a unit of this pod is up. `waits.rs` asks.

use std::env;
use std::io::Write;
use std::net::{TcpListener, TcpStream};

use anyhow::Result;
use pod_spec::names::{ORDER_PORT, VERSION_VARIABLE};
use pod_spec::{Document, Kind};

use crate::bridges::exit::listen_for_pods;
use crate::units::{Paths, Pod};
use crate::waits::{Answer, read_line};

pub fn listen() -> Result<TcpListener> {
    listen_for_pods(ORDER_PORT)
}

pub fn serve(listener: &TcpListener, paths: &Paths, document: &Document) -> Result<()> {
    type Check<'a> = Box<dyn Fn(&str) -> Result<()> + 'a>;
    let check: Check = match &document.kind {
        Kind::Native(_) => {
            let pod = Pod::open(paths)?;
            Box::new(move |unit| pod.ensure_up(unit))
        }
        Kind::Systemd(system) => Box::new(|unit| crate::boot::ensure_up(document, system, unit)),
    };
    let reply = |mut stream: TcpStream| {
        let answer = Answer {
            trouble: check(&read_line(&stream)?)
                .err()
                .map(|it| format!("{it:#}")),
            version: env::var(VERSION_VARIABLE).unwrap_or_default(),
        };
        anyhow::Ok(stream.write_all((serde_json::to_string(&answer)? + "\n").as_bytes())?)
    };
    for stream in listener.incoming().flatten() {
        // The one who asked tries again.
        let _ = reply(stream);
    }
    Ok(())
}
