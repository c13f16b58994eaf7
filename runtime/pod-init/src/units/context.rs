//! What the processes of a unit start with, as `systemd.exec(5)` has it.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::os::fd::BorrowedFd;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context as _, Result, bail};
use pod_spec::native::{Confinement, Container, Identity};
use rustix::process::Pid;
use systemd_unit::environment::{self, Dialect, OpenQuote};
use systemd_unit::{Command, DirectoryKind, Input, Service};

use super::conditions::matches;
use super::launch::{Account, Launch};
use super::{Pod, credentials};
use crate::volumes;

const DEFAULT_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin";

pub type Variables = BTreeMap<String, String>;

pub struct Context<'a> {
    pub pod: &'a Pod,
    pub container: &'a Container,
    pub unit: &'a str,
    pub service: &'a Service,
    pub identity: &'a Identity,
    pub home: PathBuf,
    pub shell: PathBuf,
}

impl Context<'_> {
    /// `own` are the variables that the manager sets for one command, such as `MAINPID`.
    pub fn variables(&self, own: Variables) -> Result<Variables> {
        let service = self.service;
        let mut variables = of_the_cluster();
        variables.extend(self.defaults());
        variables.extend(own);
        let passed = of_this_process().filter(|(name, _)| service.pass_environment.contains(name));
        variables.extend(passed);
        variables.extend(service.environment.iter().cloned());
        for file in &service.environment_files {
            let mut paths: Vec<_> = matches(&file.path).collect();
            if paths.is_empty() {
                paths.push(file.path.clone());
            }
            for path in paths {
                match fs::read(volumes::readable(&path)) {
                    // A file that is there, but not for this user, would be read under systemd.
                    Err(error) if file.optional && error.kind() != ErrorKind::PermissionDenied => {}
                    read => {
                        let context = || format!("cannot read EnvironmentFile={}", path.display());
                        variables.extend(assignments(&read.with_context(context)?));
                    }
                }
            }
        }
        let unset = &service.unset_environment;
        variables.retain(|name, value| {
            !unset.contains(name) && !unset.contains(&format!("{name}={value}"))
        });
        Ok(variables)
    }

    fn defaults(&self) -> Variables {
        let service = self.service;
        let mut variables = Variables::new();
        let locale = assignments(&fs::read("/etc/locale.conf").unwrap_or_default());
        variables.extend(locale);
        let mut set = |name: &str, value: String| variables.insert(name.into(), value);
        set("PATH", self.search_path());
        set("USER", self.identity.user.clone());
        let has_user = service.user.is_some() || service.dynamic_user;
        if service.login_environment.unwrap_or(has_user) {
            set("LOGNAME", self.identity.user.clone());
            if self.home != Path::new("/") {
                set("HOME", self.home.display().to_string());
            }
            if !["nologin", "false", "true"]
                .iter()
                .any(|it| self.shell.ends_with(it))
            {
                set("SHELL", self.shell.display().to_string());
            }
        }
        for kind in DirectoryKind::ALL {
            let directories = service.directories.iter().filter(|it| it.kind == kind);
            let mut paths: Vec<_> = directories.map(|it| it.path()).collect();
            paths.sort();
            if !paths.is_empty() {
                set(&kind.variable(), joined(&paths));
            }
        }
        if !service.credentials.is_empty() {
            let directory = credentials::directory(self.unit);
            set("CREDENTIALS_DIRECTORY", directory.display().to_string());
        }
        if let Some(file) = &service.pid_file {
            set("PIDFILE", file.display().to_string());
        }
        variables.entry("LANG".into()).or_insert("C.UTF-8".into());
        variables
    }

    fn search_path(&self) -> String {
        match self.service.search_path.as_slice() {
            [] => DEFAULT_PATH.into(),
            directories => joined(directories),
        }
    }

    /// Starts a command with these named sockets. Returns the process, and whether it has come as far
    /// as its program.
    pub fn spawn(
        &self,
        command: &Command,
        mut own: Variables,
        sockets: &[(&str, BorrowedFd)],
    ) -> Result<(Pid, bool)> {
        let service = self.service;
        let mut pid_variables = vec!["SYSTEMD_EXEC_PID".to_owned()];
        let (names, sockets): (Vec<&str>, Vec<BorrowedFd>) = sockets.iter().copied().unzip();
        if !sockets.is_empty() && service.input != Some(Input::Socket) {
            own.insert("LISTEN_FDS".into(), sockets.len().to_string());
            own.insert("LISTEN_FDNAMES".into(), names.join(":"));
            pid_variables.push("LISTEN_PID".into());
        }
        if own.contains_key("WATCHDOG_USEC") {
            pid_variables.push("WATCHDOG_PID".into());
        }
        let variables = self.variables(own)?;
        let arguments = command.arguments(&variables);
        let mut launch = self.launch(&command.program, arguments, variables, command.privileged)?;
        launch.pid_variables = pid_variables;
        launch.ignores_sigpipe = service.ignore_sigpipe;
        let (native, layout) = (&self.pod.native, &self.pod.layout);
        let mut confinement = Confinement::of(native, layout, self.container, command.is_sandboxed);
        // A modular service declares no directories, and has its pod to itself.
        if self.pod.document.service.is_some() {
            confinement.common.retain(|it| !it.starts_with("/var"));
        }
        launch.confinement = Some(confinement);
        launch.spawn(service, &sockets)
    }

    /// A `privileged` process stays root.
    pub fn launch(
        &self,
        program: &str,
        arguments: Vec<String>,
        variables: Variables,
        privileged: bool,
    ) -> Result<Launch> {
        let service = self.service;
        if arguments.is_empty() {
            bail!("the command {program} has no words");
        }
        let (directory, optional) = match &service.working_directory {
            Some(it) if it.path == Path::new("~") => (self.home.clone(), it.optional),
            Some(it) => (it.path.clone(), it.optional),
            None => ("/".into(), false),
        };
        // NixOS's systemd finds a plain name among its own programs. Here they are in `PATH` or /bin.
        let path = variables.get("PATH").map_or("", String::as_str);
        let limits = service.limits.iter();
        let mut limits: Vec<_> = limits
            .map(|it| (it.resource.clone(), it.soft, it.hard))
            .collect();
        if !limits.iter().any(|it| it.0 == "NOFILE") {
            // This is systemd's default. A container's is often so high that `select` fails.
            limits.push(("NOFILE".into(), Some(1024), Some(524_288)));
        }
        let granted = service
            .capabilities
            .iter()
            .filter(|it| service.sandbox.may_have(it));
        Ok(Launch {
            program: program.into(),
            search_path: format!("{}:{path}:/bin", self.search_path()),
            arguments,
            variables,
            account: (!privileged).then(|| Account {
                uid: self.identity.uid,
                gid: self.identity.gid,
                groups: self.identity.groups.clone(),
                capabilities: granted.map(|&it| it.into()).collect(),
            }),
            umask: service.umask,
            limits,
            directory,
            is_directory_optional: optional,
            ..Launch::default()
        })
    }
}

fn of_this_process() -> impl Iterator<Item = (String, String)> {
    let variables = env::vars_os();
    variables.filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
}

/// The variables of the container, without those that the runtime gives every container. The address
/// of the API server is of use only with a token, and makes some programs look for one.
fn of_the_cluster() -> Variables {
    let has_token = Path::new("/run/secrets/kubernetes.io").exists();
    let is_given = |name: &str| {
        let is_of_api = ["KUBERNETES_PORT", "KUBERNETES_SERVICE_"].map(|it| name.starts_with(it));
        !["HOME", "HOSTNAME", "PATH"].contains(&name) && (has_token || !is_of_api.contains(&true))
    };
    of_this_process().filter(|it| is_given(&it.0)).collect()
}

fn joined(paths: &[PathBuf]) -> String {
    let paths: Vec<_> = paths.iter().map(|it| it.display().to_string()).collect();
    paths.join(":")
}

fn assignments(file: &[u8]) -> Vec<(String, String)> {
    environment::assignments(&String::from_utf8_lossy(file), Dialect::Systemd)
        .unwrap_or_else(|OpenQuote(assignments)| assignments)
}
