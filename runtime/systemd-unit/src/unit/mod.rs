//! A unit's settings as typed values. The tool judges a node by them, and a native pod runs them.
//!
//! Settings are decided by an allow-list. Each one is kept, part of the sandbox, left to the
//! container, or unsupported, and one that no list names is unsupported.

mod bind;
mod common;
mod condition;
mod left;
mod path;
mod process;
mod sandbox;
mod service;
mod socket;
mod timer;
mod written;

use std::collections::BTreeMap;

pub use bind::Bind;
pub use common::{Relation, StartLimit};
pub use condition::{Condition, Test};
pub use path::{PathChange, PathWatch};
pub use process::{
    Credential, CredentialSource, Directory, DirectoryKind, Input, Limit, Output, Preserve,
};
pub use sandbox::{
    BindRules, PathAccess, PathSettings, Sandbox, Selection, SystemCallFilter, Verdict,
    system_calls_of,
};
pub use service::{KillMode, NotifyAccess, Restart, Service, ServiceType, Step};
pub use socket::{Address, Socket, Transport};
pub use timer::{Since, Timer};

use crate::syntax::{Assignment, assignments, words};
use crate::{Host, Name, Parsed};

#[derive(Clone, Debug)]
pub struct Unit {
    pub name: String,
    pub description: String,
    pub relations: Vec<(Relation, String)>,
    pub default_dependencies: bool,
    pub conditions: Vec<Condition>,
    pub start_limit: StartLimit,
    pub refuse_manual_start: bool,
    pub refuse_manual_stop: bool,
    pub body: Body,
    /// What became of each setting, by its key.
    pub settings: BTreeMap<String, Treatment>,
    written: written::Written,
}

#[derive(Clone, Debug)]
pub enum Body {
    Service(Box<Service>),
    Timer(Timer),
    Socket(Socket),
    Path(PathWatch),
    Target,
    /// A mount, a slice or another kind of unit that only systemd can run.
    Other,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Treatment {
    /// It means what it means under systemd.
    Kept,
    /// It only takes rights away, so the service also runs where it is not enforced.
    Sandbox,
    /// It has no effect, since the container has its own means for this.
    Left(Concern),
    /// Its meaning cannot be kept, for this reason.
    Unsupported(String),
}

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Concern {
    Resources,
    Log,
}

/// One assignment, with what its specifiers need.
#[derive(Clone, Copy)]
struct Setting<'a> {
    key: &'a str,
    value: &'a str,
    unit: Name<'a>,
    host: Host<'a>,
}

/// What a section's reader made of a setting. `None` is a key that it does not know.
type Reading = Parsed<Option<Treatment>>;

const KEPT: Reading = Ok(Some(Treatment::Kept));

impl Setting<'_> {
    fn expand(self, text: &str) -> Parsed<String> {
        self.host.expand(self.unit, text)
    }

    fn text(self) -> Parsed<String> {
        self.expand(self.value)
    }

    /// The text, or `None` for the empty value that resets a setting.
    fn optional_text(self) -> Parsed<Option<String>> {
        Ok(Some(self.text()?).filter(|text| !text.is_empty()))
    }

    fn words(self) -> Parsed<Vec<String>> {
        let words = words(self.value);
        words.iter().map(|word| self.expand(word)).collect()
    }

    /// Adds to a list, which an empty value clears.
    fn extend<T, I: IntoIterator<Item = T>>(
        self,
        list: &mut Vec<T>,
        items: impl FnOnce() -> Parsed<I>,
    ) -> Parsed<()> {
        match self.value {
            "" => list.clear(),
            _ => list.extend(items()?),
        }
        Ok(())
    }
}

impl Unit {
    /// A unit with no settings yet.
    pub fn new(name: &str) -> Self {
        Self {
            name: name.into(),
            description: String::new(),
            relations: Vec::new(),
            default_dependencies: true,
            conditions: Vec::new(),
            start_limit: StartLimit::default(),
            refuse_manual_start: false,
            refuse_manual_stop: false,
            body: match Name::new(name).kind {
                "service" => Body::Service(Box::default()),
                "timer" => Body::Timer(Timer::default()),
                "socket" => Body::Socket(Socket::default()),
                "path" => Body::Path(PathWatch::default()),
                "target" => Body::Target,
                _ => Body::Other,
            },
            settings: BTreeMap::new(),
            written: written::Written::default(),
        }
    }

    /// Reads the text of a unit file, followed by that of its drop-ins, and fills in the defaults
    /// that depend on other settings.
    pub fn parse(name: &str, text: &str, host: Host) -> Self {
        let mut unit = Self::new(name);
        unit.apply(text, host);
        if let Body::Service(service) = &mut unit.body {
            for (key, reason) in service.complete() {
                unit.record(key, Treatment::Unsupported(reason.into()));
            }
        }
        unit
    }

    /// Reads the main file or a drop-in.
    pub fn apply(&mut self, text: &str, host: Host) {
        let name = self.name.clone();
        let parts = Name::new(&name);
        let assignments = assignments(text);
        for (at, assignment) in assignments.iter().enumerate() {
            let Assignment {
                section,
                key,
                value,
            } = assignment;
            if section == "Install" || section.starts_with("X-") || key.starts_with("X-") {
                continue;
            }
            self.written.add(parts.kind, assignment);
            let setting = Setting {
                key,
                value,
                unit: parts,
                host,
            };
            let treatment = match self.read(section, setting) {
                Ok(Some(treatment)) => treatment,
                // An empty value resets a setting to its default, which needs no support.
                _ if value.is_empty() => continue,
                _ if is_reset(key, &assignments[at..]) => continue,
                Ok(None) => Treatment::Unsupported(left::reason(section, key)),
                Err(reason) => Treatment::Unsupported(reason),
            };
            self.record(key, treatment);
        }
    }

    fn read(&mut self, section: &str, setting: Setting) -> Reading {
        // These stood in `[Service]` once, and systemd still takes them there.
        if section == "Unit" || matches!(setting.key, "StartLimitInterval" | "StartLimitBurst") {
            return self.read_common(setting);
        }
        match (section, &mut self.body) {
            ("Service", Body::Service(service)) => service.read(setting),
            ("Timer", Body::Timer(timer)) => timer.read(setting),
            ("Socket", Body::Socket(socket)) => socket.read(setting),
            ("Path", Body::Path(path)) => path.read(setting),
            _ => Ok(None),
        }
    }

    fn record(&mut self, key: &str, treatment: Treatment) {
        if !matches!(self.settings.get(key), Some(Treatment::Unsupported(_))) {
            self.settings.insert(key.into(), treatment);
        }
    }

    pub fn service(&self) -> Option<&Service> {
        match &self.body {
            Body::Service(service) => Some(service),
            _ => None,
        }
    }

    /// The unit that this timer, socket or path starts.
    pub fn triggers(&self) -> Option<String> {
        let named = match &self.body {
            Body::Timer(timer) => &timer.unit,
            Body::Socket(socket) if socket.accept => {
                return Some(format!("{}@.service", Name::new(&self.name).prefix));
            }
            Body::Socket(socket) => &socket.service,
            Body::Path(path) => &path.unit,
            _ => return None,
        };
        let own = || format!("{}.service", Name::new(&self.name).stem);
        Some(named.clone().unwrap_or_else(own))
    }
}

fn is_reset(key: &str, later: &[Assignment]) -> bool {
    later.iter().any(|it| it.key == key && it.value.is_empty())
}
