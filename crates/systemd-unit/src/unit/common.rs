//! The section `[Unit]`, as `systemd.unit(5)` has it.

use std::time::Duration;

use super::{Concern, Condition, KEPT, Reading, Setting, Treatment, Unit};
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
    pub(super) fn read_common(&mut self, setting: Setting) -> Reading {
        let Setting { key, value, .. } = setting;
        if let Some(relation) = Relation::of(key) {
            // A backslash belongs to the name of a unit, so these are not read as quoted words.
            for name in value.split_whitespace() {
                self.relations.push((relation, setting.expand(name)?));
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
