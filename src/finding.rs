//! A mistake in a node, as a value. Failures of the tool itself are `anyhow` errors.

use std::fmt;

use clap::ValueEnum;
pub use nix_source::Span;
use serde::{Deserialize, Serialize};

use crate::node::{Bridge, List};

/// The stable name of a kind of finding. Each has a page in `docs/findings/`.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Code {
    ListReadsUnits,
    UnknownUnit,
    UnitInTwoLists,
    UnclassifiedUnit,
    RoleWithoutRequest,
    RoleWithoutUnits,
    UnknownService,
    ServiceRoleWithUnits,
    SecretsWithoutService,
    InvalidSecret,
    ClosedPort,
    InvalidCompanion,
    InvalidName,
    InvalidValue,
    InvalidApplication,
    UnsupportedSetting,
    NeedsRoot,
    NixosAssertion,
    PhantomUnit,
    HardDependencyAcrossPods,
    SharedLocalPath,
    LoopbackAcrossPods,
    PrivateNetwork,
    StateInRole,
    ReplicatedTimer,
    RunsTwice,
    SharedDataDirectory,
    StateOffVolume,
    MissingFile,
    NeedsMachine,
    RunsEverywhere,
    UnservedPort,
    RedirectLoop,
    ExposedDatabase,
    ExternalServer,
    UnusedAcknowledgement,
    NixosWarning,
}

impl Code {
    /// Whether an acknowledgement lifts an error of this code. These rules judge what a unit does
    /// from its definition, and the operator may know better.
    pub fn can_be_acknowledged(self) -> bool {
        matches!(
            self,
            Self::SharedLocalPath
                | Self::LoopbackAcrossPods
                | Self::StateInRole
                | Self::ReplicatedTimer
                | Self::StateOffVolume
                | Self::MissingFile
                | Self::ExternalServer
        )
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = self.to_possible_value().expect("no code is hidden");
        f.write_str(value.get_name())
    }
}

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Undecided,
    /// It is shown, and never changes the verdict.
    Note,
}

/// A position in the node, as a rule can name it without reading any file.
#[derive(Clone, Debug, Eq, PartialEq)]
pub enum Site {
    /// The definition of an option, or of an attribute below one.
    Option(Vec<String>),
    /// A string that is the value of an option, or an element of it.
    Item(Vec<String>, String),
    /// The definition of `systemd.services.<name>`.
    Unit(String),
    /// The definition of this key of the unit of this name, if the text spells it out.
    Setting(String, String),
    Span(Span),
}

impl Site {
    pub fn option(path: &[&str]) -> Self {
        Self::Option(path.iter().map(|&name| name.to_owned()).collect())
    }

    pub fn item(path: &[&str], text: &str) -> Self {
        let path = path.iter().map(|&name| name.to_owned()).collect();
        Self::Item(path, text.to_owned())
    }
}

impl List<'_> {
    /// Where this list names `unit`.
    pub fn site(self, unit: &str) -> Site {
        Site::item(&self.option(), unit)
    }
}

#[derive(Clone, Debug)]
pub struct Label {
    pub site: Site,
    pub text: String,
}

/// What lets the text for people show many findings as one block.
#[derive(Clone, Debug)]
pub struct Cause {
    /// The title of the block, after the number of its findings: "units are in no list".
    pub shared: String,
    /// The line of this finding in the block.
    pub own: String,
}

/// What the help of a finding asks for, where `split` must merge it with the helps of others.
#[derive(Clone, Debug)]
pub enum Remedy {
    Volume {
        path: String,
        pods: Vec<String>,
    },
    Bridge(Bridge),
    /// The unit runs in every pod.
    Share(String),
    /// One more definition, as a line of Nix.
    Line(String),
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub code: Code,
    pub severity: Severity,
    pub subject: String,
    /// The path or port that tells this finding from others of its code and subject.
    pub about: Option<String>,
    pub message: String,
    /// What to do about it.
    pub help: String,
    /// The first label that can be located gives the finding its position.
    pub labels: Vec<Label>,
    pub cause: Option<Cause>,
    /// What mends it with no judgement of a person.
    pub remedies: Vec<Remedy>,
    /// The options on whose whole values it rests. A node that was not evaluated may have more in them.
    pub premises: Vec<Vec<String>>,
}

impl Finding {
    pub fn new(
        severity: Severity,
        code: Code,
        subject: impl Into<String>,
        message: impl Into<String>,
    ) -> Self {
        Self {
            code,
            severity,
            subject: subject.into(),
            about: None,
            message: message.into(),
            help: String::new(),
            labels: Vec::new(),
            cause: None,
            remedies: Vec::new(),
            premises: Vec::new(),
        }
    }

    pub fn error(code: Code, subject: impl Into<String>, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, code, subject, message)
    }

    pub fn warning(code: Code, subject: impl Into<String>, message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, code, subject, message)
    }

    pub fn about(mut self, about: impl Into<String>) -> Self {
        self.about = Some(about.into());
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = help.into();
        self
    }

    pub fn cause(mut self, shared: impl Into<String>, own: impl Into<String>) -> Self {
        let (shared, own) = (shared.into(), own.into());
        self.cause = Some(Cause { shared, own });
        self
    }

    pub fn label(mut self, site: Site, text: impl Into<String>) -> Self {
        let text = text.into();
        self.labels.push(Label { site, text });
        self
    }
}
