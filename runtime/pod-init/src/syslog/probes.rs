//! Answers the kubelet's probes for the whole pod over HTTP, so that a probe starts no process.
//!
//! The kubelet records only the status of an answer, so the reason goes to this container's log.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, ensure};
use pod_spec::Mounts;
use pod_spec::native::Container;

use crate::log::Status;
use crate::units::{Pod, ready};
use crate::volumes::keeper;

/// A probe of a container that was not ready waits this long, so that the kubelet learns of a change
/// at once. It is shorter than the time-out of the probes.
const LONGEST_WAIT: Duration = Duration::from_secs(9);
const PORTS_PERIOD: Duration = Duration::from_secs(10);
const LONGEST_REQUEST: u64 = 4096;

pub struct Probes<'a> {
    pod: &'a Pod,
    /// The user and group of each container that keeps secret files.
    keepers: BTreeMap<String, (u32, u32)>,
    /// The URL of the application's own check.
    health: Option<String>,
    /// By the name in the probe's path.
    last: Mutex<BTreeMap<String, Last>>,
    ports_read: Mutex<Instant>,
}

#[derive(Default)]
struct Last {
    reason: Status,
    /// When the container's runner started, if the last answer was that it is ready.
    ready_runner: Option<SystemTime>,
}

impl<'a> Probes<'a> {
    pub fn new(pod: &'a Pod, health: Option<String>) -> Self {
        let keepers = Mounts::native(&pod.document.pod, &pod.native, &pod.layout).keepers;
        let keepers = keepers.into_iter().map(|it| (it.name, (it.uid, it.gid)));
        Self {
            pod,
            keepers: keepers.collect(),
            health,
            last: Mutex::default(),
            ports_read: Instant::now().into(),
        }
    }

    pub fn serve(&self, listener: &TcpListener) -> Result<()> {
        thread::scope(|scope| {
            for client in listener.incoming().flatten() {
                // The kubelet asks again.
                let _ = thread::Builder::new().spawn_scoped(scope, move || self.answer(client));
            }
        });
        Ok(())
    }

    fn answer(&self, mut client: TcpStream) -> Result<()> {
        client.set_read_timeout(Some(LONGEST_WAIT))?;
        let mut lines = BufReader::new((&client).take(LONGEST_REQUEST)).lines();
        let request = lines.next().context("no request")??;
        // A socket that is closed with unread bytes resets the connection.
        lines.map_while(Result::ok).find(String::is_empty);
        let status = match self.check(request.split(' ').nth(1).unwrap_or_default()) {
            Some(true) => "200 OK",
            Some(false) => "503 Service Unavailable",
            None => "404 Not Found",
        };
        let reply = format!("HTTP/1.1 {status}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
        Ok(client.write_all(reply.as_bytes())?)
    }

    /// The kernel's table of sockets costs more than all the rest of a probe, so a pod that is
    /// ready reads it only now and then.
    fn are_ports_due(&self, container: &Container) -> bool {
        let mut read = self.ports_read.lock().unwrap_or_else(|it| it.into_inner());
        let is_due = ready::watches_ports(self.pod, container) && read.elapsed() >= PORTS_PERIOD;
        if is_due {
            *read = Instant::now();
        }
        is_due
    }

    /// Whether the probe with this path passes, if the pod has such a probe.
    fn check(&self, path: &str) -> Option<bool> {
        let last = || self.last.lock().unwrap_or_else(|it| it.into_inner());
        let name = path.strip_prefix("/ready/");
        let mut runner = None;
        let outcome = match name.and_then(|it| self.pod.layout.container(it)) {
            _ if path == "/health" => ask_application(self.health.as_ref()?),
            None => keeper::ready(&self.pod.document, *self.keepers.get(name?)?),
            Some(container) => {
                let before = last().get(path).and_then(|it| it.ready_runner);
                runner = self.pod.runner_since(container);
                match before.is_some() && before == runner {
                    true if !self.are_ports_due(container) => ready::of_units(self.pod, container),
                    true => ready::wait(self.pod, container, Duration::ZERO),
                    false => ready::wait(self.pod, container, LONGEST_WAIT),
                }
            }
        };
        let mut all = last();
        let own = all.entry(path.into()).or_default();
        own.ready_runner = runner.filter(|_| outcome.is_ok());
        let reason = outcome.as_ref().err();
        let reason = reason.map(|it| format!("not ready: {it:#}"));
        own.reason.set(reason.unwrap_or_default());
        Some(outcome.is_ok())
    }
}

/// As for the kubelet, a redirect is a success.
fn ask_application(url: &str) -> Result<()> {
    let request = ureq::get(url).config().proxy(None).max_redirects(0);
    let request = request.timeout_global(Some(LONGEST_WAIT));
    let response = request.http_status_as_error(false).build().call();
    let status = response
        .with_context(|| format!("{url} does not answer"))?
        .status();
    ensure!(status.as_u16() < 400, "{url} answers {status}");
    Ok(())
}
