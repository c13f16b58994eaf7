//! The names of units, and the specifiers that stand for their parts.

use std::convert::Infallible;

use crate::syntax::unescape;
use crate::{DirectoryKind, specifiers};

const KINDS: [&str; 11] = [
    "service",
    "socket",
    "target",
    "timer",
    "path",
    "mount",
    "automount",
    "swap",
    "slice",
    "scope",
    "device",
];

/// `prefix@instance.kind`.
#[derive(Clone, Copy, Debug)]
pub struct Name<'a> {
    /// All before the kind.
    pub stem: &'a str,
    pub prefix: &'a str,
    /// Empty for a template.
    pub instance: Option<&'a str>,
    pub kind: &'a str,
}

impl<'a> Name<'a> {
    pub fn new(name: &'a str) -> Self {
        let (stem, kind) = name.rsplit_once('.').unwrap_or((name, ""));
        let (prefix, instance) = match stem.split_once('@') {
            Some((prefix, instance)) => (prefix, Some(instance)),
            None => (stem, None),
        };
        Self {
            stem,
            prefix,
            instance,
            kind,
        }
    }

    /// The full name for what a person types, where a name without a kind is that of a service.
    pub fn complete(name: &str) -> String {
        match KINDS.contains(&Name::new(name).kind) {
            true => name.into(),
            false => format!("{name}.service"),
        }
    }

    pub fn is_valid(self) -> bool {
        let is_legal = |c: char| c.is_ascii_alphanumeric() || ":-_.\\@".contains(c);
        !self.prefix.is_empty() && KINDS.contains(&self.kind) && self.stem.chars().all(is_legal)
    }

    /// `getty@.service` for `getty@tty1.service`.
    pub fn template(self) -> Option<String> {
        let is_instance = self.instance.is_some_and(|instance| !instance.is_empty());
        is_instance.then(|| self.with_instance(""))
    }

    pub fn with_instance(self, instance: &str) -> String {
        format!("{}@{instance}.{}", self.prefix, self.kind)
    }

    /// The names whose `.d` and `.wants` directories apply to this unit, the strongest first.
    pub fn families(self) -> Vec<String> {
        let Self { stem, kind, .. } = self;
        let mut names = vec![format!("{stem}.{kind}")];
        names.extend(self.template());
        let dashes = self.prefix.rmatch_indices('-').filter(|(at, _)| *at > 0);
        names.extend(dashes.map(|(at, _)| format!("{}.{kind}", &self.prefix[..=at])));
        names
    }

    /// Replaces the specifiers that do not depend on the machine. The others stay.
    pub fn expand(self, text: &str) -> String {
        let value =
            |letter| Ok::<_, Infallible>(self.specifier(letter).unwrap_or(format!("%{letter}")));
        let Ok(expanded) = specifiers::replace(text, value);
        expanded
    }

    pub(crate) fn specifier(self, letter: char) -> Option<String> {
        let instance = self.instance.unwrap_or_default();
        let last = self.prefix.rsplit('-').next().unwrap_or_default();
        let plain = |escaped: &str| unescape(&escaped.replace('-', "/"));
        Some(match letter {
            'n' => format!("{}.{}", self.stem, self.kind),
            'N' => self.stem.into(),
            'p' => self.prefix.into(),
            'P' => plain(self.prefix),
            'i' => instance.into(),
            'I' => plain(instance),
            'f' => format!("/{}", plain(self.instance.unwrap_or(self.prefix))),
            'j' => last.into(),
            'J' => plain(last),
            't' => DirectoryKind::Runtime.root().into(),
            'S' => DirectoryKind::State.root().into(),
            'C' => DirectoryKind::Cache.root().into(),
            'L' => DirectoryKind::Logs.root().into(),
            'E' => DirectoryKind::Configuration.root().into(),
            'T' => "/tmp".into(),
            'V' => "/var/tmp".into(),
            _ => return None,
        })
    }
}
