//! What the text tells of the options of one unit, as far as an error can depend on them.

use anyhow::Result;
use nix_source::{Children, Definitions, Files, Gap, Id};

use crate::node::{is_platform_unit, template_of};

/// Whether a unit has something to run.
#[derive(Clone)]
pub enum Command {
    Present,
    Absent,
    Unknown(Gap),
}

impl Command {
    /// The answer for a unit that may get its command in either way.
    pub fn or(self, other: Self) -> Self {
        match (self, other) {
            (Self::Present, _) | (_, Self::Present) => Self::Present,
            (Self::Absent, other) => other,
            (unknown, _) => unknown,
        }
    }
}

/// The options of a unit, and the keys of `unitConfig` that they set, which start other units.
const PULLS: [(&str, &str); 4] = [
    ("wants", "Wants"),
    ("requires", "Requires"),
    ("bindsTo", "BindsTo"),
    ("upholds", "Upholds"),
];

pub struct UnitText<'a> {
    files: &'a Files,
    /// The name of the unit in its first definition.
    key: Id,
    options: Children,
}

impl<'a> UnitText<'a> {
    /// `entry` has at least one definition.
    pub fn new(files: &'a Files, entry: Definitions) -> Result<Self> {
        Ok(Self {
            files,
            key: entry.seen[0].key,
            options: entry.children(files)?,
        })
    }

    pub fn option(&self, name: &str) -> Definitions {
        self.options.get(name)
    }

    pub fn gap(&self, reason: String) -> Gap {
        Gap::clone(&self.files.gap(self.key, reason))
    }

    /// The definitions of one key of `serviceConfig` or `unitConfig`.
    fn setting(&self, section: &str, key: &str) -> Result<Definitions> {
        let section = self.option(section).settled(self.files)?;
        Ok(section.entries(self.files)?.get(key))
    }

    /// Whether these definitions give a text that is not empty.
    fn text(&self, given: Definitions) -> Result<Command> {
        let files = self.files;
        // A call such as `lib.getExe` is computed and yet gives a text, unless a priority replaces it.
        let plain = given.clone().unwrapped(files);
        let is_contested = plain.seen.iter().any(|it| it.is_ranked()) && plain.seen.len() > 1;
        let settled = given.settled(files)?;
        let deciding = if is_contested { &settled } else { &plain };
        if deciding.sure().any(|it| files.is_filled(it.value)) {
            return Ok(Command::Present);
        }
        let is_empty = |value| {
            files.string(value).is_some_and(|text| text.is_empty())
                || files.items(value) == (Vec::new(), None)
        };
        let other = settled.sure().find(|it| !is_empty(it.value));
        let gap = other.map(|it| files.computed(it.value)).or(settled.doubt());
        Ok(gap.map_or(Command::Absent, |gap| Command::Unknown(Gap::clone(&gap))))
    }

    /// Systemd runs a unit that has `ExecStart=`, `ExecStop=` or `SuccessAction=`. A drop-in
    /// expects them of a file that a package ships.
    pub fn command(&self) -> Result<Command> {
        let strategy = self.option("overrideStrategy").settled(self.files)?;
        let is_drop_in = |value| self.files.string(value).as_deref() == Some("asDropin");
        if strategy.sure().any(|it| is_drop_in(it.value)) {
            return Ok(Command::Present);
        }
        let doubt = strategy
            .doubt()
            .map(|gap| Command::Unknown(Gap::clone(&gap)));
        let mut command = doubt.unwrap_or(Command::Absent);
        for given in [
            self.option("script"),
            self.option("preStop"),
            self.setting("serviceConfig", "ExecStart")?,
            self.setting("serviceConfig", "ExecStop")?,
            self.setting("unitConfig", "SuccessAction")?,
        ] {
            command = self.text(given)?.or(command);
        }
        Ok(command)
    }

    /// Whether the unit is NixOS's own, as `nix/model/services.nix` decides it, and why that is not certain.
    pub fn is_platform(&self, name: &str) -> Result<(bool, Option<Gap>)> {
        let script = self.text(self.option("script"))?;
        if !is_platform_unit(name) || matches!(script, Command::Present) {
            return Ok((false, None));
        }
        let command = script.or(self.text(self.setting("serviceConfig", "ExecStart")?)?);
        let may_be_own = template_of(name).is_some() || !matches!(command, Command::Absent);
        let reason = format!("only evaluation tells whether NixOS defines `{name}` too");
        Ok((true, may_be_own.then(|| self.gap(reason))))
    }

    /// Why the unit's file may have another name than `name`, which is the one that lists use.
    pub fn other_name(&self, name: &str) -> Option<Gap> {
        let own = Some(format!("{name}.service"));
        let given = self.option("name").unwrapped(self.files).seen;
        let mut live = given.iter().filter(|it| it.may_count());
        let other = live.find(|it| self.files.string(it.value) != own);
        let reason = format!("`systemd.services.{name}.name` may rename the unit");
        other.map(|it| Gap::clone(&self.files.gap(it.key, reason)))
    }

    /// Why the unit may start an instance of a template that systemd ships.
    pub fn starts_instance(&self) -> Result<Option<Gap>> {
        let is_shipped = |word: &str| {
            let name = word.rsplit_once('.').map_or(word, |(name, _)| name);
            template_of(name).is_some() && (is_platform_unit(name) || name.starts_with("systemd-"))
        };
        for (option, key) in PULLS {
            let mut named = words(self.files, self.option(option));
            named.extend(words(self.files, self.setting("unitConfig", key)?));
            let mut words = named.into_iter();
            if let Some((_, gap)) = words.find(|(word, _)| word.as_deref().is_none_or(is_shipped)) {
                return Ok(Some(gap));
            }
        }
        Ok(None)
    }

    /// The units without which this one may fail, for [`crate::node::UnitDoubts::bonds`].
    pub fn bonds(&self) -> Result<Vec<(Option<String>, Gap)>> {
        let mut bonds = Vec::new();
        for option in ["bindsTo", "requisite"] {
            bonds.extend(words(self.files, self.option(option)));
        }
        for key in ["BindsTo", "Requisite", "JoinsNamespaceOf"] {
            bonds.extend(words(self.files, self.setting("unitConfig", key)?));
        }
        Ok(bonds)
    }
}

/// The texts that the definitions may hold, split into words. `None` stands for unknown ones.
pub fn words(files: &Files, given: Definitions) -> Vec<(Option<String>, Gap)> {
    let given = given.unwrapped(files);
    let unseen = given.unseen.iter();
    let mut words: Vec<_> = unseen.map(|it| (None, Gap::clone(&it.gap))).collect();
    for definition in given.seen.iter().filter(|it| it.may_count()) {
        let (mut values, unknown) = files.items(definition.value);
        values.extend(unknown);
        for value in values {
            let Some(text) = files.string(value) else {
                words.push((None, Gap::clone(&files.computed(value))));
                continue;
            };
            for word in text.split_whitespace() {
                let reason = format!("only evaluation follows the dependency on `{word}`");
                words.push((Some(word.into()), Gap::clone(&files.gap(value, reason))));
            }
        }
    }
    words
}
