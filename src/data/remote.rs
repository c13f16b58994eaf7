//! A command of `pod-init data` that runs in a pod, with its standard streams.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow};
use pod_spec::data::PAUSED;
use pod_spec::names::POD_INIT;

use crate::cluster::Cluster;
use crate::progress::spinner;
use crate::signals;

/// Much shorter than the time after which a pod ends a pause by itself.
const HEARTBEAT: Duration = Duration::from_secs(2);

pub struct Remote {
    kubectl: Child,
    input: Option<BufWriter<ChildStdin>>,
    pub output: BufReader<ChildStdout>,
    errors: File,
}

impl Remote {
    pub fn start(
        cluster: &Cluster,
        pod: &str,
        container: &str,
        arguments: &[OsString],
    ) -> Result<Self> {
        let (errors, mut command) = (tempfile::tempfile()?, Command::new("kubectl"));
        command.args(cluster.flags());
        command.args([
            "exec",
            "--stdin",
            pod,
            "--container",
            container,
            "--",
            POD_INIT,
            "data",
        ]);
        // Ctrl-C does not reach it, so it still delivers the last line and the end of its input.
        command.args(arguments).process_group(0);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(errors.try_clone()?);
        let mut kubectl = command.spawn().context("cannot run kubectl")?;
        Ok(Self {
            input: kubectl
                .stdin
                .take()
                .map(|it| BufWriter::with_capacity(1 << 16, it)),
            output: BufReader::with_capacity(1 << 16, kubectl.stdout.take().context("no pipe")?),
            kubectl,
            errors,
        })
    }

    pub fn input(&mut self) -> &mut impl Write {
        self.input
            .as_mut()
            .expect("the input is open until the command ends")
    }

    /// The next line of the command. Its end is an error.
    pub fn line(&mut self) -> Result<String> {
        // If the command has ended, the read tells why.
        let _ = self.input.as_mut().map(Write::flush);
        let mut line = String::new();
        match self.output.read_line(&mut line)? {
            0 => Err(self.explain(anyhow!("the connection to the pod has ended"))),
            _ => Ok(line.trim_end().into()),
        }
    }

    /// What the command has said of its failure, or else `error`.
    pub fn explain(&mut self, error: Error) -> Error {
        self.finish().err().unwrap_or(error)
    }

    /// Closes the input, and waits for the end.
    pub fn finish(&mut self) -> Result<()> {
        self.input = None;
        std::io::copy(&mut self.output, &mut std::io::sink())?;
        if self.kubectl.wait()?.success() {
            return Ok(());
        }
        self.errors.rewind()?;
        let errors = std::io::read_to_string(&self.errors)?;
        let own = errors
            .lines()
            .rev()
            .find_map(|it| it.strip_prefix("pod-init: "));
        Err(anyhow!("{}", own.unwrap_or(errors.trim())))
    }

    pub fn has_ended(&mut self) -> bool {
        !matches!(self.kubectl.try_wait(), Ok(None))
    }
}

/// Keeps units of one pod stopped while it lives.
pub struct Pause {
    _heartbeat: Sender<()>,
    remote: Remote,
}

impl Pause {
    pub fn begin(
        cluster: &Cluster,
        pod: &str,
        sidecar: &str,
        units: BTreeSet<&String>,
    ) -> Result<Self> {
        let words = ["pause", "--"].map(OsString::from).into_iter();
        let arguments: Vec<_> = words.chain(units.into_iter().map(Into::into)).collect();
        let mut remote = Remote::start(cluster, pod, sidecar, &arguments)?;
        let (mut input, (_heartbeat, end)) = (remote.input.take().context("no pipe")?, channel());
        thread::spawn(move || {
            while end.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
                let _ = writeln!(input).and_then(|()| input.flush());
            }
        });
        Ok(Self { _heartbeat, remote })
    }

    /// Returns when the units have stopped.
    pub fn wait(&mut self) -> Result<()> {
        let progress = spinner("stopping the units that write the data");
        loop {
            signals::check()?;
            match self.remote.line()? {
                line if line == PAUSED => return Ok(()),
                line => progress.set_message(line),
            }
        }
    }

    pub fn ensure_holds(&mut self) -> Result<()> {
        match self.remote.has_ended() {
            true => Err(self.remote.explain(anyhow!("a pause has ended early"))),
            false => Ok(()),
        }
    }

    /// Starts the units again. It fails if one of them has run meanwhile.
    pub fn end_all(pauses: Vec<Self>) -> Result<()> {
        let _progress = spinner("starting the units again");
        let mut remotes: Vec<_> = pauses.into_iter().map(|it| it.remote).collect();
        remotes.iter_mut().try_for_each(Remote::finish)
    }
}
