//! What a service's processes start with, as `systemd.exec(5)` has it.

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::{KEPT, Reading, Service, Setting, Treatment, left};
use crate::environment::is_variable_name;
use crate::syntax::unescape;
use crate::value::{absolute_path, boolean, mode, number, scaled, size, time_span};
use crate::{OptionalPath, Parsed};

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum DirectoryKind {
    Runtime,
    State,
    Cache,
    Logs,
    Configuration,
}

impl DirectoryKind {
    pub const ALL: [Self; 5] = [
        Self::Runtime,
        Self::State,
        Self::Cache,
        Self::Logs,
        Self::Configuration,
    ];

    pub fn root(self) -> &'static str {
        match self {
            Self::Runtime => "/run",
            Self::State => "/var/lib",
            Self::Cache => "/var/cache",
            Self::Logs => "/var/log",
            Self::Configuration => "/etc",
        }
    }

    /// The setting that names such directories, such as `StateDirectory`.
    pub fn key(self) -> String {
        format!("{self:?}Directory")
    }

    /// The variable that holds the paths, such as `STATE_DIRECTORY`.
    pub fn variable(self) -> String {
        format!("{self:?}_DIRECTORY").to_ascii_uppercase()
    }
}

/// One word of a setting such as `StateDirectory=`.
#[derive(Clone, Debug, PartialEq)]
pub struct Directory {
    pub kind: DirectoryKind,
    /// Relative to the root of its kind, as the links are.
    pub name: String,
    pub links: Vec<String>,
    pub mode: u32,
}

impl Directory {
    pub fn path(&self) -> PathBuf {
        format!("{}/{}", self.kind.root(), self.name).into()
    }

    fn parse(kind: DirectoryKind, word: &str) -> Parsed<Self> {
        let mut paths = word.split(':').take(2).map(|path| {
            let parts: Vec<_> = path
                .split('/')
                .filter(|it| !["", "."].contains(it))
                .collect();
            match path.starts_with('/') || parts.contains(&"..") {
                true => Err(format!("`{path}` is no path below {}", kind.root())),
                false => Ok(parts.join("/")),
            }
        });
        Ok(Self {
            kind,
            name: paths.next().transpose()?.unwrap_or_default(),
            links: paths
                .next()
                .transpose()?
                .into_iter()
                .filter(|it| !it.is_empty())
                .collect(),
            mode: 0o755,
        })
    }
}

/// When the runtime directories outlast the service.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Preserve {
    No,
    Restart,
    Yes,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Credential {
    pub id: String,
    pub source: CredentialSource,
}

#[derive(Clone, Debug, PartialEq)]
pub enum CredentialSource {
    /// `LoadCredential=`. A relative path is searched for in the credential stores.
    File(PathBuf),
    /// `SetCredential=`, which is also the default for a file that is missing.
    Text(String),
    /// `ImportCredential=`: the id is a pattern for files of the credential stores.
    Store,
}

/// A setting such as `LimitNOFILE=`. `None` is no limit.
#[derive(Clone, Debug, PartialEq)]
pub struct Limit {
    /// Such as `NOFILE`.
    pub resource: String,
    pub soft: Option<u64>,
    pub hard: Option<u64>,
}

impl Limit {
    fn parse(resource: &str, value: &str) -> Parsed<Option<Self>> {
        let read: fn(&str) -> Parsed<u64> = match resource {
            "CPU" => |text| Ok(time_span(text)?.as_secs_f64().ceil() as u64),
            "RTTIME" => |text| number(text).or_else(|_| Ok(time_span(text)?.as_micros() as u64)),
            "NICE" => |text| match text.starts_with(['+', '-']) {
                true => Ok(20_u64.saturating_add_signed(-i64::from(number::<i8>(text)?))),
                false => number(text),
            },
            "FSIZE" | "DATA" | "STACK" | "CORE" | "RSS" | "AS" | "MEMLOCK" | "MSGQUEUE" => size,
            "NOFILE" | "NPROC" | "LOCKS" | "SIGPENDING" | "RTPRIO" => number,
            _ => return Ok(None),
        };
        let bound = |text| (text != "infinity").then(|| read(text)).transpose();
        let (soft, hard) = value.split_once(':').unwrap_or((value, value));
        Ok(Some(Self {
            resource: resource.into(),
            soft: bound(soft)?,
            hard: bound(hard)?,
        }))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    Null,
    /// What `StandardInputText=` and `StandardInputData=` hold.
    Data,
    File(PathBuf),
    Socket,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Output {
    /// The journal, which is the container's log.
    Log,
    /// The same as the stream before it.
    Inherit,
    Null,
    Socket,
    File(PathBuf),
    Append(PathBuf),
    Truncate(PathBuf),
}

impl Output {
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::File(path) | Self::Append(path) | Self::Truncate(path) => Some(path),
            _ => None,
        }
    }

    fn parse(text: &str) -> Parsed<Self> {
        Ok(match text.split_once(':') {
            Some(("file", path)) => Self::File(absolute_path(path)?),
            Some(("append", path)) => Self::Append(absolute_path(path)?),
            Some(("truncate", path)) => Self::Truncate(absolute_path(path)?),
            _ => match text.trim_end_matches("+console") {
                "journal" | "kmsg" | "syslog" => Self::Log,
                "inherit" => Self::Inherit,
                "null" => Self::Null,
                "socket" => Self::Socket,
                _ => return Err(format!("a container has no `{text}` to write to")),
            },
        })
    }
}

impl Service {
    pub(super) fn read_process(&mut self, setting: Setting) -> Reading {
        let Setting { key, value, .. } = setting;
        if let Some(resource) = key.strip_prefix("Limit") {
            self.limits.retain(|limit| limit.resource != resource);
            let limit = Limit::parse(resource, value)?;
            self.limits.extend(limit.clone());
            return Ok(limit.map(|_| Treatment::Kept));
        }
        for kind in DirectoryKind::ALL {
            match key.strip_prefix(&format!("{kind:?}Directory")) {
                Some("") => return self.read_directories(kind, setting),
                Some("Mode") => {
                    self.directory_modes.insert(kind, mode(value)?);
                    return KEPT;
                }
                _ => {}
            }
        }
        match key {
            "User" => self.user = setting.optional_text()?,
            "Group" => self.group = setting.optional_text()?,
            "SupplementaryGroups" => setting.extend(&mut self.groups, || setting.words())?,
            "DynamicUser" => self.dynamic_user = boolean(value)?,
            "SetLoginEnvironment" => self.login_environment = Some(boolean(value)?),
            "UMask" => self.umask = mode(value)?,
            "IgnoreSIGPIPE" => self.ignore_sigpipe = boolean(value)?,
            "PrivateTmp" => self.private_tmp = value == "disconnected" || boolean(value)?,
            "WorkingDirectory" => {
                self.working_directory =
                    setting.optional_text()?.map(|it| OptionalPath::parse(&it));
            }
            "ExecSearchPath" => setting.extend(&mut self.search_path, || {
                setting
                    .text()?
                    .split(':')
                    .map(absolute_path)
                    .collect::<Parsed<Vec<_>>>()
            })?,
            "RuntimeDirectoryPreserve" => {
                self.preserve = match value {
                    "restart" => Preserve::Restart,
                    _ if boolean(value)? => Preserve::Yes,
                    _ => Preserve::No,
                };
            }
            "Environment" => setting.extend(&mut self.environment, || variables(setting))?,
            "EnvironmentFile" => setting.extend(&mut self.environment_files, || {
                // systemd skips a file whose path is not absolute.
                let file = OptionalPath::parse(&setting.text()?);
                Ok(file.path.is_absolute().then_some(file))
            })?,
            "PassEnvironment" => setting.extend(&mut self.pass_environment, || setting.words())?,
            "UnsetEnvironment" => {
                setting.extend(&mut self.unset_environment, || setting.words())?
            }
            "LoadCredential" | "SetCredential" | "ImportCredential" => {
                self.read_credential(setting)?;
            }
            "StandardInput" => self.input = Some(input(&setting.text()?)?),
            "StandardInputText" => setting.extend(&mut self.input_data, || {
                Ok((setting.expand(&unescape(value))? + "\n").into_bytes())
            })?,
            "StandardInputData" => setting.extend(&mut self.input_data, || {
                let data = BASE64_STANDARD.decode(value.replace(' ', ""));
                data.map_err(|_| "it is not Base64".into())
            })?,
            "StandardOutput" => self.output = Some(Output::parse(&setting.text()?)?),
            "StandardError" => self.error = Output::parse(&setting.text()?)?,
            "AmbientCapabilities" => setting.extend(&mut self.capabilities, || {
                let names = setting.words()?;
                let kept: Parsed<Vec<_>> = names.iter().map(|name| capability(name)).collect();
                Ok(kept?.into_iter().flatten())
            })?,
            "RootDirectory" => {
                self.own_root = setting.optional_text()?.filter(|it| it != "/");
                return Ok(Some(Treatment::Sandbox));
            }
            "BindPaths" | "BindReadOnlyPaths" => return self.read_binds(setting),
            // A share of the machine's memory, and `infinity`, give no limit.
            "MemoryMax" | "MemoryLimit" => {
                self.memory_max = size(value).ok().filter(|&it| it > 0);
                return self.memory_max.map_or(left::read(setting), |_| KEPT);
            }
            "CPUQuota" => {
                let percent = value.strip_suffix('%').and_then(|it| scaled(it, 10));
                self.cpu_quota = percent.filter(|&it| it > 0);
                return self.cpu_quota.map_or(left::read(setting), |_| KEPT);
            }
            _ => {
                let treatment = self.sandbox.read(setting)?.or(self.paths.read(setting)?);
                return Ok(treatment.or(left::read(setting)?));
            }
        }
        KEPT
    }

    fn read_directories(&mut self, kind: DirectoryKind, setting: Setting) -> Reading {
        if setting.value.is_empty() {
            self.directories.retain(|directory| directory.kind != kind);
        }
        for word in setting.words()? {
            let new = Directory::parse(kind, &word)?;
            match self
                .directories
                .iter_mut()
                .find(|old| old.path() == new.path())
            {
                Some(old) => old.links.extend(new.links),
                None if new.name.is_empty() => {}
                None => self.directories.push(new),
            }
        }
        KEPT
    }

    fn read_credential(&mut self, setting: Setting) -> Parsed<()> {
        let (id, rest) = setting.value.split_once(':').unwrap_or((setting.value, ""));
        let id = setting.expand(id)?;
        let source = match setting.key {
            "SetCredential" => CredentialSource::Text(unescape(rest)),
            "ImportCredential" if rest.is_empty() => CredentialSource::Store,
            "ImportCredential" => return Err("credentials cannot be renamed".into()),
            _ if rest.is_empty() => CredentialSource::File(id.clone().into()),
            _ => CredentialSource::File(setting.expand(rest)?.into()),
        };
        if id.contains('/') || id == "." || id == ".." {
            return Err(format!("`{id}` is no name for a credential"));
        }
        let kind = std::mem::discriminant(&source);
        self.credentials.retain(|old| {
            std::mem::discriminant(&old.source) != kind || !(id.is_empty() || old.id == id)
        });
        if !id.is_empty() {
            self.credentials.push(Credential { id, source });
        }
        Ok(())
    }
}

/// Like systemd, this skips a word that is no assignment or has a `%` that is no specifier.
fn variables(setting: Setting) -> Parsed<Vec<(String, String)>> {
    let mut variables = Vec::new();
    for word in crate::syntax::words(setting.value) {
        let word = match setting.expand(&word) {
            Err(_) if crate::specifiers::has_invalid(&word) => continue,
            other => other?,
        };
        let assignment = word.split_once('=').filter(|it| is_variable_name(it.0));
        variables.extend(assignment.map(|(name, value)| (name.into(), value.into())));
    }
    Ok(variables)
}

/// The capability that root must pass on, or `None` for one that a pod does without.
fn capability(name: &str) -> Parsed<Option<&'static str>> {
    // Ports below 1024 are open to every user of a pod, and the other two only lift limits.
    const NEEDLESS: &str = "NET_BIND_SERVICE SYS_RESOURCE SYS_NICE";
    // Root has these under containerd. CRI-O grants the first eight.
    const OF_ROOT: &str = "CHOWN DAC_OVERRIDE FOWNER FSETID KILL SETGID SETPCAP SETUID \
        AUDIT_WRITE MKNOD NET_RAW SETFCAP SYS_CHROOT";
    // A backup asks to read every file. A container can only have the right to write them too.
    let upper = name
        .to_ascii_uppercase()
        .replace("DAC_READ_SEARCH", "DAC_OVERRIDE");
    let find = |list: &'static str| {
        list.split(' ')
            .find(|it| upper.strip_prefix("CAP_") == Some(it))
    };
    match (find(NEEDLESS), find(OF_ROOT)) {
        (None, None) => Err(format!(
            "a container gets no added capability, such as {name}"
        )),
        (_, kept) => Ok(kept),
    }
}

fn input(text: &str) -> Parsed<Input> {
    Ok(match (text, text.strip_prefix("file:")) {
        (_, Some(path)) => Input::File(absolute_path(path)?),
        ("null", _) => Input::Null,
        ("data", _) => Input::Data,
        ("socket", _) => Input::Socket,
        _ => return Err(format!("a container has no `{text}` to read from")),
    })
}
