//! The section `[Service]`, as `systemd.service(5)` and `systemd.kill(5)` have it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{
    Bind, Credential, Directory, DirectoryKind, Input, KEPT, Limit, Output, PathSettings, Preserve,
    Reading, Sandbox, Setting,
};
use crate::value::{boolean, number, time_span, timeout};
use crate::{Command, ExitSet, OptionalPath, Parsed, Signal};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(90);

/// Each field is the setting of a like name. A time-out of `None` never ends.
#[derive(Clone, Debug)]
pub struct Service {
    pub kind: ServiceType,
    pub remain_after_exit: bool,
    pub pid_file: Option<PathBuf>,
    pub guess_main_pid: bool,
    /// `ExitType=cgroup`: the service runs as long as any of its processes does.
    pub outlives_main: bool,
    pub notify_access: NotifyAccess,
    pub sockets: Vec<String>,
    pub non_blocking: bool,

    pub restart: Restart,
    pub success_exits: ExitSet,
    pub restart_prevent: ExitSet,
    pub restart_force: ExitSet,
    pub start_timeout: Option<Duration>,
    pub stop_timeout: Option<Duration>,
    pub abort_timeout: Option<Duration>,
    pub runtime_max: Option<Duration>,
    pub runtime_extra: Duration,
    pub watchdog: Option<Duration>,

    pub kill_mode: KillMode,
    pub kill_signal: Signal,
    pub restart_kill_signal: Option<Signal>,
    pub final_kill_signal: Signal,
    pub watchdog_signal: Signal,
    pub reload_signal: Signal,
    pub send_sighup: bool,
    pub send_sigkill: bool,

    pub user: Option<String>,
    pub group: Option<String>,
    pub groups: Vec<String>,
    pub dynamic_user: bool,
    /// Those of `AmbientCapabilities=` that root must pass on, such as `CHOWN`.
    pub capabilities: Vec<&'static str>,
    pub login_environment: Option<bool>,
    pub umask: u32,
    pub ignore_sigpipe: bool,
    pub private_tmp: bool,
    pub sandbox: Sandbox,
    pub paths: PathSettings,
    /// In bytes.
    pub memory_max: Option<u64>,
    /// In thousandths of a processor.
    pub cpu_quota: Option<u64>,
    /// Those that show a path at another place.
    pub binds: Vec<Bind>,
    pub limits: Vec<Limit>,
    /// The path `~` is the user's home.
    pub working_directory: Option<OptionalPath>,
    pub search_path: Vec<PathBuf>,
    pub directories: Vec<Directory>,
    pub preserve: Preserve,
    pub environment: Vec<(String, String)>,
    pub environment_files: Vec<OptionalPath>,
    pub pass_environment: Vec<String>,
    pub unset_environment: Vec<String>,
    pub credentials: Vec<Credential>,
    pub input: Option<Input>,
    pub input_data: Vec<u8>,
    pub output: Option<Output>,
    pub error: Output,

    commands: BTreeMap<Step, Vec<Command>>,
    restart_delay: Duration,
    restart_steps: u32,
    restart_max_delay: Option<Duration>,
    written: Written,
    pub(super) directory_modes: BTreeMap<DirectoryKind, u32>,
    pub(super) own_root: Option<String>,
    pub(super) binds_store: bool,
}

/// What the unit says where the default, or the effect, depends on other settings.
#[derive(Clone, Debug, Default)]
struct Written {
    kind: bool,
    start_timeout: bool,
    abort_timeout: bool,
    permissions_start_only: bool,
}

/// The settings that hold commands: `ExecCondition=`, `ExecStartPre=`, and so on.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Step {
    Condition,
    StartPre,
    Start,
    StartPost,
    Reload,
    ReloadPost,
    Stop,
    StopPost,
}

impl Step {
    pub const ALL: [Self; 8] = [
        Self::Condition,
        Self::StartPre,
        Self::Start,
        Self::StartPost,
        Self::Reload,
        Self::ReloadPost,
        Self::Stop,
        Self::StopPost,
    ];

    pub fn key(self) -> String {
        format!("Exec{self:?}")
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ServiceType {
    Simple,
    Exec,
    Forking,
    Oneshot,
    Notify,
    NotifyReload,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Restart {
    No,
    Always,
    OnSuccess,
    OnFailure,
    OnAbnormal,
    OnAbort,
    OnWatchdog,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NotifyAccess {
    None,
    Main,
    Exec,
    All,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum KillMode {
    ControlGroup,
    Mixed,
    Process,
    None,
}

impl Default for Service {
    fn default() -> Self {
        Self {
            kind: ServiceType::Simple,
            remain_after_exit: false,
            pid_file: None,
            guess_main_pid: true,
            outlives_main: false,
            notify_access: NotifyAccess::None,
            sockets: Vec::new(),
            non_blocking: false,
            restart: Restart::No,
            success_exits: ExitSet::default(),
            restart_prevent: ExitSet::default(),
            restart_force: ExitSet::default(),
            start_timeout: Some(DEFAULT_TIMEOUT),
            stop_timeout: Some(DEFAULT_TIMEOUT),
            abort_timeout: None,
            runtime_max: None,
            runtime_extra: Duration::ZERO,
            watchdog: None,
            kill_mode: KillMode::ControlGroup,
            kill_signal: Signal::TERM,
            restart_kill_signal: None,
            final_kill_signal: Signal::KILL,
            watchdog_signal: Signal::ABRT,
            reload_signal: Signal::HUP,
            send_sighup: false,
            send_sigkill: true,
            user: None,
            group: None,
            groups: Vec::new(),
            dynamic_user: false,
            capabilities: Vec::new(),
            login_environment: None,
            umask: 0o022,
            ignore_sigpipe: true,
            private_tmp: false,
            sandbox: Sandbox::default(),
            paths: PathSettings::default(),
            memory_max: None,
            cpu_quota: None,
            binds: Vec::new(),
            limits: Vec::new(),
            working_directory: None,
            search_path: Vec::new(),
            directories: Vec::new(),
            preserve: Preserve::No,
            environment: Vec::new(),
            environment_files: Vec::new(),
            pass_environment: Vec::new(),
            unset_environment: Vec::new(),
            credentials: Vec::new(),
            input: None,
            input_data: Vec::new(),
            output: None,
            error: Output::Inherit,
            commands: BTreeMap::new(),
            restart_delay: Duration::from_millis(100),
            restart_steps: 0,
            restart_max_delay: None,
            written: Written::default(),
            directory_modes: BTreeMap::new(),
            own_root: None,
            binds_store: false,
        }
    }
}

impl Service {
    pub fn commands(&self, step: Step) -> &[Command] {
        self.commands.get(&step).map_or(&[], Vec::as_slice)
    }

    pub fn all_commands(&self) -> impl Iterator<Item = &Command> {
        self.commands.values().flatten()
    }

    /// Lets the service's own user run a program that has the prefix `+` or `!`.
    pub fn do_without_root(&mut self, program: &str) {
        for command in self.commands.values_mut().flatten() {
            command.privileged &= command.program != program;
        }
    }

    /// systemd refuses to load a service that has nothing to run.
    pub fn has_commands(&self) -> bool {
        !self.commands(Step::Start).is_empty() || !self.commands(Step::Stop).is_empty()
    }

    /// What the instances of a socket with `Accept=` have in common: a service that has their
    /// directories and credentials, runs nothing, and ends all their processes when it stops.
    pub fn for_all_connections(&self) -> Self {
        Self {
            kind: ServiceType::Oneshot,
            remain_after_exit: true,
            restart: Restart::No,
            kill_mode: KillMode::ControlGroup,
            watchdog: None,
            commands: BTreeMap::new(),
            ..self.clone()
        }
    }

    pub fn can_reload(&self) -> bool {
        self.kind == ServiceType::NotifyReload || !self.commands(Step::Reload).is_empty()
    }

    /// The pause before a restart, when there were `earlier` ones.
    pub fn restart_delay(&self, earlier: u32) -> Duration {
        let (first, steps) = (self.restart_delay, self.restart_steps);
        match self.restart_max_delay {
            Some(longest) if steps > 0 && !first.is_zero() && longest > first => {
                let progress = f64::from(earlier.min(steps)) / f64::from(steps);
                // `f64::powf` would load the C library of mathematics into every container.
                first.mul_f64(libm::pow(longest.div_duration_f64(first), progress))
            }
            _ => first,
        }
    }

    pub(super) fn read(&mut self, setting: Setting) -> Reading {
        let Setting { key, value, .. } = setting;
        if let Some(step) = Step::ALL.into_iter().find(|step| step.key() == key) {
            setting.extend(self.commands.entry(step).or_default(), || {
                Command::parse_line(value, |word| setting.expand(word))
            })?;
            return KEPT;
        }
        match key {
            "Type" => (self.kind, self.written.kind) = (service_type(value)?, true),
            "BusName" => {}
            "RemainAfterExit" => self.remain_after_exit = boolean(value)?,
            "PIDFile" => {
                self.pid_file = setting
                    .optional_text()?
                    .map(|it| Path::new("/run").join(it))
            }
            "GuessMainPID" => self.guess_main_pid = boolean(value)?,
            "ExitType" => self.outlives_main = choice(value, &[("main", false), ("cgroup", true)])?,
            "NotifyAccess" => self.notify_access = notify_access(value)?,
            "Sockets" => self.sockets.extend(setting.words()?),
            "NonBlocking" => self.non_blocking = boolean(value)?,
            "PermissionsStartOnly" => self.written.permissions_start_only = boolean(value)?,

            "Restart" => self.restart = restart(value)?,
            "RestartSec" => self.restart_delay = time_span(value)?,
            "RestartSteps" => self.restart_steps = number(value)?,
            "RestartMaxDelaySec" => self.restart_max_delay = timeout(value)?,
            // The units that require this one wait for its restart in every mode.
            "RestartMode" => choice(value, &[("normal", ()), ("direct", ())])?,
            "SuccessExitStatus" => self.success_exits.assign(value)?,
            "RestartPreventExitStatus" => self.restart_prevent.assign(value)?,
            "RestartForceExitStatus" => self.restart_force.assign(value)?,
            "TimeoutStartSec" | "TimeoutSec" => {
                (self.start_timeout, self.written.start_timeout) = (timeout(value)?, true);
                if key == "TimeoutSec" {
                    self.stop_timeout = self.start_timeout;
                }
            }
            "TimeoutStopSec" => self.stop_timeout = timeout(value)?,
            "TimeoutAbortSec" => {
                (self.abort_timeout, self.written.abort_timeout) = (timeout(value)?, true);
            }
            "TimeoutStartFailureMode" | "TimeoutStopFailureMode" if value == "terminate" => {}
            "RuntimeMaxSec" => self.runtime_max = timeout(value)?,
            "RuntimeRandomizedExtraSec" => self.runtime_extra = timeout(value)?.unwrap_or_default(),
            "WatchdogSec" => self.watchdog = timeout(value)?,
            "FileDescriptorStoreMax" if value == "0" => {}

            "KillMode" => self.kill_mode = kill_mode(value)?,
            "KillSignal" => self.kill_signal = Signal::parse(value)?,
            "RestartKillSignal" => self.restart_kill_signal = Some(Signal::parse(value)?),
            "FinalKillSignal" => self.final_kill_signal = Signal::parse(value)?,
            "WatchdogSignal" => self.watchdog_signal = Signal::parse(value)?,
            "ReloadSignal" => self.reload_signal = Signal::parse(value)?,
            "SendSIGHUP" => self.send_sighup = boolean(value)?,
            "SendSIGKILL" => self.send_sigkill = boolean(value)?,
            _ => return self.read_process(setting),
        }
        KEPT
    }

    /// Fills in the defaults that depend on other settings. Returns the settings that do not go
    /// with the others, each with the reason.
    pub(super) fn complete(&mut self) -> Vec<(&'static str, &'static str)> {
        let starts = self.commands(Step::Start).len();
        if !self.written.kind && starts == 0 {
            self.kind = ServiceType::Oneshot;
        }
        if !self.written.start_timeout && self.kind == ServiceType::Oneshot {
            self.start_timeout = None;
        }
        if !self.written.abort_timeout {
            self.abort_timeout = self.stop_timeout;
        }
        let notifies = matches!(self.kind, ServiceType::Notify | ServiceType::NotifyReload);
        if self.notify_access == NotifyAccess::None && (notifies || self.watchdog.is_some()) {
            self.notify_access = NotifyAccess::Main;
        }
        if self.input.is_none() && !self.input_data.is_empty() {
            self.input = Some(Input::Data);
        }
        if self.dynamic_user {
            self.private_tmp = true;
            self.sandbox.no_new_privileges = true;
            self.sandbox.restrict_suid_sgid = true;
            self.paths.are_implied = true;
        }
        for directory in &mut self.directories {
            directory.mode = *self.directory_modes.get(&directory.kind).unwrap_or(&0o755);
        }
        for (&step, commands) in &mut self.commands {
            for command in commands {
                if self.written.permissions_start_only && step != Step::Start {
                    (command.privileged, command.is_sandboxed) = (true, false);
                }
            }
        }

        let mut conflicts = Vec::new();
        if starts > 1 && self.kind != ServiceType::Oneshot {
            conflicts.push(("ExecStart", "only Type=oneshot may have several commands"));
        }
        // A root into which the store is bound is a sandbox made of the system's own files.
        if self.own_root.is_some() && !self.binds_store {
            conflicts.push(("RootDirectory", "a container cannot change its root"));
        }
        conflicts
    }
}

fn choice<T: Copy>(value: &str, choices: &[(&str, T)]) -> Parsed<T> {
    let found = choices.iter().find(|(name, _)| *name == value);
    found
        .map(|(_, choice)| *choice)
        .ok_or_else(|| format!("the value `{value}` is not supported"))
}

fn service_type(value: &str) -> Parsed<ServiceType> {
    let types = [
        ("simple", ServiceType::Simple),
        ("idle", ServiceType::Simple),
        ("exec", ServiceType::Exec),
        // With no bus on which to take a name, such a daemon is up once it runs.
        ("dbus", ServiceType::Exec),
        ("forking", ServiceType::Forking),
        ("oneshot", ServiceType::Oneshot),
        ("notify", ServiceType::Notify),
        ("notify-reload", ServiceType::NotifyReload),
    ];
    choice(value, &types)
}

fn restart(value: &str) -> Parsed<Restart> {
    let policies = [
        ("no", Restart::No),
        // NixOS writes this for `Restart = false`. systemd skips it, which leaves the default.
        ("false", Restart::No),
        ("always", Restart::Always),
        ("on-success", Restart::OnSuccess),
        ("on-failure", Restart::OnFailure),
        ("on-abnormal", Restart::OnAbnormal),
        ("on-abort", Restart::OnAbort),
        ("on-watchdog", Restart::OnWatchdog),
    ];
    choice(value, &policies)
}

fn notify_access(value: &str) -> Parsed<NotifyAccess> {
    let senders = [
        ("none", NotifyAccess::None),
        ("main", NotifyAccess::Main),
        ("exec", NotifyAccess::Exec),
        ("all", NotifyAccess::All),
    ];
    choice(value, &senders)
}

fn kill_mode(value: &str) -> Parsed<KillMode> {
    let modes = [
        ("control-group", KillMode::ControlGroup),
        ("mixed", KillMode::Mixed),
        ("process", KillMode::Process),
        ("none", KillMode::None),
    ];
    choice(value, &modes)
}
