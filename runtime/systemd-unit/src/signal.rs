//! Signals, and the ways in which a process ends.

use std::fmt;

use crate::Parsed;

/// The names of Linux's signals, from number 1 on.
const SIGNALS: [&str; 31] = [
    "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2",
    "PIPE", "ALRM", "TERM", "STKFLT", "CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG",
    "XCPU", "XFSZ", "VTALRM", "PROF", "WINCH", "IO", "PWR", "SYS",
];

/// The names of exit statuses: those of the C library and LSB from 0 on, and BSD's from 64 on.
const STATUSES: [(u8, &str); 2] = [
    (
        0,
        "SUCCESS FAILURE INVALIDARGUMENT NOTIMPLEMENTED NOPERMISSION NOTINSTALLED NOTCONFIGURED \
         NOTRUNNING",
    ),
    (
        64,
        "USAGE DATAERR NOINPUT NOUSER NOHOST UNAVAILABLE SOFTWARE OSERR OSFILE CANTCREAT IOERR \
         TEMPFAIL PROTOCOL NOPERM CONFIG",
    ),
];

/// A signal that is not a real-time one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Signal(i32);

impl Signal {
    pub const HUP: Self = Self(1);
    pub const ABRT: Self = Self(6);
    pub const KILL: Self = Self(9);
    pub const TERM: Self = Self(15);
    pub const CONT: Self = Self(18);

    /// Reads `SIGTERM`, `TERM` or `15`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let name = text.strip_prefix("SIG").unwrap_or(text);
        let mut signals = (1..).zip(SIGNALS);
        let found = signals.find(|&(number, known)| known == name || text.parse() == Ok(number));
        let (number, _) = found.ok_or_else(|| format!("`{text}` is no standard signal"))?;
        Ok(Self(number))
    }

    pub fn number(self) -> i32 {
        self.0
    }
}

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exit {
    Status(u8),
    Signal(i32),
    /// A signal that left a core dump.
    Dump(i32),
}

impl Exit {
    /// Whether a daemon that ends so has ended well: with 0, or by HUP, INT, PIPE or TERM.
    pub fn is_clean_for_daemon(self) -> bool {
        matches!(self, Self::Status(0) | Self::Signal(1 | 2 | 13 | 15))
    }

    /// The value of `$EXIT_CODE`.
    pub fn code(self) -> &'static str {
        match self {
            Self::Status(_) => "exited",
            Self::Signal(_) => "killed",
            Self::Dump(_) => "dumped",
        }
    }

    /// The value of `$EXIT_STATUS`.
    pub fn status(self) -> String {
        match self {
            Self::Status(status) => status.to_string(),
            Self::Signal(number) | Self::Dump(number) => (1..)
                .zip(SIGNALS)
                .find(|&(known, _)| known == number)
                .map_or_else(|| number.to_string(), |(_, name)| name.into()),
        }
    }

    /// The status as a shell gives it.
    pub fn shell_status(self) -> u8 {
        match self {
            Self::Status(status) => status,
            Self::Signal(number) | Self::Dump(number) => 128 + number as u8,
        }
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Status(status) => write!(f, "exited with status {status}"),
            _ => write!(f, "was killed by signal {}", self.status()),
        }
    }
}

/// The value of a setting such as `SuccessExitStatus=`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ExitSet(Vec<Exit>);

impl ExitSet {
    pub fn contains(&self, exit: Exit) -> bool {
        self.0.contains(&match exit {
            Exit::Dump(number) => Exit::Signal(number),
            other => other,
        })
    }

    pub(crate) fn assign(&mut self, value: &str) -> Parsed<()> {
        if value.is_empty() {
            self.0.clear();
        }
        for word in value.split_whitespace() {
            let named = STATUSES.iter().find_map(|(first, names)| {
                Some(first + names.split(' ').position(|name| name == word)? as u8)
            });
            self.0.push(match word.parse().ok().or(named) {
                Some(status) => Exit::Status(status),
                None => Exit::Signal(Signal::parse(word)?.0),
            });
        }
        Ok(())
    }
}
