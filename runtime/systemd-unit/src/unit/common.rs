//! The section `[Unit]`, as `systemd.unit(5)` has it.

use std::time::Duration;

use super::{Concern, Condition, KEPT, Reading, Setting, Treatment, Unit};
use crate::Name;
use crate::value::{boolean, number, time_span};

/// What a unit says of another one. Each is the setting of the same name.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Relation {
    After,
    Before,
    Wants,
    Requires,
    Requisite,
    BindsTo,
    PartOf,
    Upholds,
    Conflicts,
    OnFailure,
    OnSuccess,
    PropagatesReloadTo,
    ReloadPropagatedFrom,
    PropagatesStopTo,
    StopPropagatedFrom,
    JoinsNamespaceOf,
}

impl Relation {
    /// Those with which a unit that starts also starts another.
    pub const PULLS: [Self; 4] = [Self::Wants, Self::Requires, Self::BindsTo, Self::Upholds];

    fn of(key: &str) -> Option<Self> {
        Some(match key {
            "After" => Self::After,
            "Before" => Self::Before,
            "Wants" => Self::Wants,
            "Requires" => Self::Requires,
            "Requisite" => Self::Requisite,
            "BindsTo" | "BindTo" => Self::BindsTo,
            "PartOf" => Self::PartOf,
            "Upholds" => Self::Upholds,
            "Conflicts" => Self::Conflicts,
            "OnFailure" => Self::OnFailure,
            "OnSuccess" => Self::OnSuccess,
            "PropagatesReloadTo" => Self::PropagatesReloadTo,
            "ReloadPropagatedFrom" => Self::ReloadPropagatedFrom,
            "PropagatesStopTo" => Self::PropagatesStopTo,
            "StopPropagatedFrom" => Self::StopPropagatedFrom,
            "JoinsNamespaceOf" => Self::JoinsNamespaceOf,
            _ => return None,
        })
    }
}

/// A unit starts at most `burst` times in `interval`. A zero in either lifts the limit.
#[derive(Clone, Copy, Debug)]
pub struct StartLimit {
    pub interval: Duration,
    pub burst: usize,
}

impl Default for StartLimit {
    fn default() -> Self {
        Self {
            interval: Duration::from_secs(10),
            burst: 5,
        }
    }
}

impl Unit {
    /// Adds a relation. A template stands for its instance of this unit's name, and systemd ignores
    /// what is no name of a unit.
    pub fn relate(&mut self, relation: Relation, other: &str) {
        let (own, name) = (Name::new(&self.name), Name::new(other));
        let other = match name.instance {
            _ if !name.is_valid() => return,
            Some("") => name.with_instance(own.instance.unwrap_or(own.prefix)),
            _ => other.to_owned(),
        };
        self.relations.push((relation, other));
    }

    /// Those of `[Unit]`, and those that `Sockets=` implies.
    pub fn all_relations(&self) -> impl Iterator<Item = (Relation, &str)> {
        let sockets = self.service().into_iter().flat_map(|it| &it.sockets);
        let sockets =
            sockets.flat_map(|it| [Relation::Wants, Relation::After].map(|how| (how, &**it)));
        let written = self.relations.iter().map(|(how, other)| (*how, &**other));
        written.chain(sockets)
    }

    /// The full names of the units that it names in one of these relations.
    pub fn related<'a>(&'a self, relations: &'a [Relation]) -> impl Iterator<Item = &'a str> {
        let all = self.all_relations();
        all.filter_map(|(how, other)| relations.contains(&how).then_some(other))
    }

    pub(super) fn read_common(&mut self, setting: Setting) -> Reading {
        let Setting { key, value, .. } = setting;
        if let Some(relation) = Relation::of(key) {
            // A backslash belongs to the name of a unit, so these are not read as quoted words.
            for name in value.split_whitespace() {
                self.relate(relation, &setting.expand(name)?);
            }
            return KEPT;
        }
        if key.starts_with("Condition") || key.starts_with("Assert") {
            return Condition::read(&mut self.conditions, setting);
        }
        match key {
            "Description" => self.description = setting.text().unwrap_or_else(|_| value.into()),
            "DefaultDependencies" => self.default_dependencies = boolean(value)?,
            "StartLimitIntervalSec" | "StartLimitInterval" => {
                self.start_limit.interval = time_span(value)?;
            }
            "StartLimitBurst" => self.start_limit.burst = number(value)?,
            "RefuseManualStart" => self.refuse_manual_start = boolean(value)?,
            "RefuseManualStop" => self.refuse_manual_stop = boolean(value)?,
            // A container's volumes are mounted before it starts, and nothing isolates a target.
            "RequiresMountsFor" | "WantsMountsFor" | "AllowIsolate" | "IgnoreOnIsolate" => {}
            "Documentation" | "SourcePath" => {}
            "StopWhenUnneeded" if !boolean(value)? => {}
            "FailureAction" | "SuccessAction" | "StartLimitAction" if value == "none" => {}
            "CollectMode" => return Ok(Some(Treatment::Left(Concern::Resources))),
            _ => return Ok(None),
        }
        KEPT
    }
}
