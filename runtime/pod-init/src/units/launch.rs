//! Starts one process of a unit.
//!
//! Much of that must happen between `fork` and `exec`, where safe Rust cannot run. So the runner
//! starts a second `pod-init`, and sends it a [`Launch`]. That one sets itself up and then executes
//! the program. systemd does the same with its executor.

use std::convert::Infallible;
use std::ffi::CString;
use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut, Read, Seek, Write};
use std::mem::MaybeUninit;
use std::net::Shutdown;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{self, Command, ExitCode, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use pod_spec::native::Confinement;
use rustix::fs::{Access, MemfdFlags, Mode, access, memfd_create};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use rustix::process::{Gid, Pid, Resource, Rlimit, Uid, getegid, geteuid, getrlimit, setrlimit};
use rustix::thread::{self, CapabilitySet, CapabilitySets};
use serde::{Deserialize, Serialize};
use systemd_unit::{Input, Output, Service};

use super::context::Variables;
use super::sandbox;
use crate::log::{Status, say};
use crate::syslog;

/// The kernel passes no more in one message.
const MOST_SOCKETS: usize = 253;

/// What the log has last said is not enforced.
static GAPS: Mutex<Option<Status>> = Mutex::new(None);

#[derive(Default, Deserialize, Serialize)]
pub struct Launch {
    pub program: String,
    pub search_path: String,
    /// From `argv[0]` on.
    pub arguments: Vec<String>,
    pub variables: Variables,
    /// The variables that get the number of the process itself.
    pub pid_variables: Vec<String>,
    pub account: Option<Account>,
    pub umask: u32,
    /// The resource, and its soft and its hard limit.
    pub limits: Vec<(String, Option<u64>, Option<u64>)>,
    pub directory: PathBuf,
    pub is_directory_optional: bool,
    pub ignores_sigpipe: bool,
    pub confinement: Option<Confinement>,
}

#[derive(Deserialize, Serialize)]
pub struct Account {
    pub uid: u32,
    pub gid: u32,
    pub groups: Vec<u32>,
    pub capabilities: Vec<String>,
}

/// What kept a process from its program, with the exit status that systemd gives for that.
pub struct Failure(pub u8, pub anyhow::Error);

fn failure<E: Into<anyhow::Error>>(status: u8, what: String) -> impl FnOnce(E) -> Failure {
    move |error| Failure(status, error.into().context(what))
}

impl Launch {
    /// Returns the process, and whether it has come as far as its program. It gets the `sockets`
    /// as the files 3, 4, and so on.
    pub fn spawn(&self, service: &Service, sockets: &[BorrowedFd]) -> Result<(Pid, bool)> {
        let (input, output, error) = streams(service, sockets.first())?;
        let (mut channel, theirs) = UnixStream::pair()?;
        let child = Command::new("/proc/self/exe")
            .arg0("pod-init")
            .args(["unit", "launch"])
            .stdin(OwnedFd::from(theirs))
            .stdout(output)
            .stderr(error)
            .spawn()
            .context("cannot start a process")?;

        let is_input = service.input == Some(Input::Socket);
        let mut files: Vec<_> = sockets.iter().filter(|_| !is_input).copied().collect();
        files.push(input.as_fd());
        send(&channel, &[files.len() as u8], &files)?;
        channel.write_all(&serde_json::to_vec(self)?)?;
        channel.shutdown(Shutdown::Write)?;

        // The channel closes with the `exec`. A process that hangs before it must not stall us.
        channel.set_read_timeout(Some(Duration::from_secs(10)))?;
        let mut first = [0];
        let (length, questions) = syslog::receive(channel.as_fd(), &mut first).unwrap_or_default();
        if let Some((questions, confinement)) = questions.zip(self.confinement.as_ref()) {
            sandbox::network::answer(questions, !confinement.sandbox.denies_all_addresses());
        }
        let mut text = String::new();
        let _ = first[..length].chain(channel).read_to_string(&mut text);
        let (gaps, complaint) = text.split_once('\0').unwrap_or(("", &text));
        if let Some(mut said) = GAPS.lock().ok().filter(|_| !gaps.is_empty()) {
            said.get_or_insert_default().set(gaps.into());
        }
        if !complaint.is_empty() {
            say(complaint);
        }
        Ok((Pid::from_child(&child), complaint.is_empty()))
    }

    /// Turns this process into the one described. It must have only one thread. `report` is that of
    /// [`sandbox::enter`].
    pub fn execute(
        mut self,
        report: impl FnOnce(String, Option<OwnedFd>),
    ) -> Result<Infallible, Failure> {
        for name in &self.pid_variables {
            self.variables
                .insert(name.clone(), process::id().to_string());
        }
        rustix::process::umask(Mode::from_raw_mode(self.umask));
        for (resource, soft, hard) in &self.limits {
            set_limit(resource, *soft, *hard)
                .map_err(failure(205, format!("cannot set Limit{resource}=")))?;
        }
        if let Some(confinement) = &self.confinement {
            sandbox::bound_capabilities(&confinement.sandbox)
                .map_err(failure(218, "cannot set CapabilityBoundingSet=".into()))?;
        }
        if let Some(account) = &self.account {
            let what = format!("cannot become the user {}", account.uid);
            account.assume().map_err(failure(217, what))?;
        }
        if let Err(error) = std::env::set_current_dir(&self.directory) {
            if !self.is_directory_optional {
                let what = format!("cannot enter {}", self.directory.display());
                return Err(failure(200, what)(error));
            }
            let _ = std::env::set_current_dir("/");
        }
        self.exec(report)
            .map_err(failure(203, format!("cannot start {}", self.program)))
    }

    fn exec(&self, report: impl FnOnce(String, Option<OwnedFd>)) -> Result<Infallible> {
        let program = match self.program.contains('/') {
            true => PathBuf::from(&self.program),
            false => std::env::split_paths(&self.search_path)
                .map(|directory| directory.join(&self.program))
                .find(|it| it.is_absolute() && it.is_file() && access(it, Access::EXEC_OK).is_ok())
                .context("no directory of the search path has it")?,
        };
        // Rust ignores SIGPIPE as systemd does. A signal with a handler gets its default at `exec`.
        if !self.ignores_sigpipe {
            signal_hook::flag::register(signal_hook::consts::SIGPIPE, Arc::default())?;
        }
        let arguments = self.arguments.iter().map(|it| CString::new(it.as_str()));
        let variables = self.variables.iter();
        let variables = variables.map(|(name, value)| CString::new(format!("{name}={value}")));
        let program = CString::new(program.as_os_str().as_bytes())?;
        let arguments = arguments.collect::<Result<Vec<_>, _>>()?;
        let variables = variables.collect::<Result<Vec<_>, _>>()?;
        // This comes last, since the unit's filter may forbid every call but `execve`.
        if let Some(confinement) = &self.confinement {
            sandbox::enter(confinement, report).context("cannot enter its sandbox")?;
        }
        Ok(nix::unistd::execve(&program, &arguments, &variables).map_err(io::Error::from)?)
    }
}

fn send(channel: &UnixStream, bytes: &[u8], files: &[BorrowedFd]) -> Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MOST_SOCKETS))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(files));
    sendmsg(
        channel,
        &[IoSlice::new(bytes)],
        &mut control,
        SendFlags::NOSIGNAL,
    )?;
    Ok(())
}

/// The second `pod-init`.
pub fn receive() -> Result<ExitCode> {
    let mut count = [0];
    rustix::net::recv(io::stdin(), &mut count, RecvFlags::PEEK)?;
    // The kernel gives the files the lowest numbers that are free.
    for number in 3..3 + i32::from(count[0]) {
        let _ = nix::unistd::close(number);
    }
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MOST_SOCKETS))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let buffers = &mut [IoSliceMut::new(&mut count)];
    recvmsg(io::stdin(), buffers, &mut control, RecvFlags::empty())?;
    let mut files = Vec::new();
    for message in control.drain() {
        if let RecvAncillaryMessage::ScmRights(received) = message {
            files.extend(received);
        }
    }
    let launch: Launch = serde_json::from_reader(io::stdin().lock())?;
    let mut channel = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stdin(files.pop().context("the runner sent no input")?)?;
    rustix::process::setsid()?;

    let Err(Failure(status, error)) = launch.execute(|gaps, questions| {
        let files = Vec::from_iter(questions.as_ref().map(AsFd::as_fd));
        let _ = send(&channel, format!("{gaps}\0").as_bytes(), &files);
    });
    write!(channel, "{error:#}")?;
    Ok(status.into())
}

impl Account {
    pub fn assume(&self) -> Result<()> {
        let is_current = (geteuid().as_raw(), getegid().as_raw()) == (self.uid, self.gid);
        if !geteuid().is_root() {
            return match geteuid().as_raw() == self.uid {
                true => Ok(()),
                false => Err(anyhow!("this container runs as {}", geteuid().as_raw())),
            };
        }
        if is_current && self.groups.is_empty() {
            return Ok(());
        }
        let names = self.capabilities.iter();
        let asked: CapabilitySet = names
            .filter_map(|it| CapabilitySet::from_name(it))
            .collect();
        let kept = asked & thread::capabilities(None)?.permitted;
        if kept != asked {
            say(format_args!(
                "the runtime does not grant {:?}",
                asked - kept
            ));
        }
        let groups: Vec<_> = self.groups.iter().map(|&it| Gid::from_raw(it)).collect();
        let (uid, gid) = (Uid::from_raw(self.uid), Gid::from_raw(self.gid));
        thread::set_keep_capabilities(!kept.is_empty())?;
        thread::set_thread_groups(&groups)?;
        thread::set_thread_res_gid(gid, gid, gid)?;
        thread::set_thread_res_uid(uid, uid, uid)?;
        if !kept.is_empty() && !uid.is_root() {
            let sets = CapabilitySets {
                effective: kept,
                permitted: kept,
                inheritable: kept,
            };
            thread::set_capabilities(None, sets)?;
            for capability in kept {
                thread::configure_capability_in_ambient_set(capability, true)?;
            }
        }
        Ok(())
    }
}

/// Like systemd, this takes the container's hard limit where it may not go beyond that.
fn set_limit(name: &str, soft: Option<u64>, hard: Option<u64>) -> Result<()> {
    let resource = match name {
        "AS" => Resource::As,
        "CORE" => Resource::Core,
        "CPU" => Resource::Cpu,
        "DATA" => Resource::Data,
        "FSIZE" => Resource::Fsize,
        "LOCKS" => Resource::Locks,
        "MEMLOCK" => Resource::Memlock,
        "MSGQUEUE" => Resource::Msgqueue,
        "NICE" => Resource::Nice,
        "NOFILE" => Resource::Nofile,
        "NPROC" => Resource::Nproc,
        "RSS" => Resource::Rss,
        "RTPRIO" => Resource::Rtprio,
        "RTTIME" => Resource::Rttime,
        "SIGPENDING" => Resource::Sigpending,
        "STACK" => Resource::Stack,
        _ => return Err(anyhow!("Linux has no such limit")),
    };
    let set = |current, maximum| setrlimit(resource, Rlimit { current, maximum });
    let highest = getrlimit(resource).maximum;
    let capped = |limit: Option<u64>| limit.into_iter().chain(highest).min();
    Ok(set(soft, hard).or_else(|_| set(capped(soft), capped(hard)))?)
}

/// The standard input, output and error of a service.
fn streams(service: &Service, socket: Option<&BorrowedFd>) -> Result<(OwnedFd, Stdio, Stdio)> {
    let socket = || anyhow::Ok(socket.context("it has no socket")?.try_clone_to_owned()?);
    let null = || File::options().read(true).write(true).open("/dev/null");
    let input: OwnedFd = match &service.input {
        None | Some(Input::Null) => null()?.into(),
        Some(Input::Socket) => socket()?,
        Some(Input::File(path)) => File::open(path)
            .with_context(|| format!("cannot read {}", path.display()))?
            .into(),
        Some(Input::Data) => {
            let mut file = File::from(memfd_create("input", MemfdFlags::CLOEXEC)?);
            file.write_all(&service.input_data)?;
            file.rewind()?;
            file.into()
        }
    };
    // `None` is the container's log.
    let open = |output: &Output| -> Result<Option<OwnedFd>> {
        let mut options = File::options();
        options
            .write(true)
            .create(true)
            .mode(0o666 & !service.umask);
        let path = match output {
            Output::Log => return Ok(None),
            Output::Socket => return Ok(Some(socket()?)),
            Output::Inherit if service.input == Some(Input::Socket) => return Ok(Some(socket()?)),
            Output::Inherit | Output::Null => return Ok(Some(null()?.into())),
            Output::File(path) | Output::Append(path) | Output::Truncate(path) => path,
        };
        options.append(matches!(output, Output::Append(_)));
        options.truncate(matches!(output, Output::Truncate(_)));
        let file = options.open(path);
        let file = file.with_context(|| format!("cannot write to {}", path.display()))?;
        Ok(Some(file.into()))
    };
    let setting = match (&service.output, &service.input) {
        (Some(output), _) => output,
        (None, Some(Input::Socket)) => &Output::Inherit,
        (None, _) => &Output::Log,
    };
    let output = open(setting)?;
    let error = match service.error == Output::Inherit || service.error == *setting {
        true => output.as_ref().map(OwnedFd::try_clone).transpose()?,
        false => open(&service.error)?,
    };
    let stdio = |file: Option<OwnedFd>| file.map_or_else(Stdio::inherit, Stdio::from);
    Ok((input, stdio(output), stdio(error)))
}
