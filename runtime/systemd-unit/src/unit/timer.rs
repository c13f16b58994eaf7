//! The section `[Timer]`, as `systemd.timer(5)` has it.

use std::time::Duration;

use super::{KEPT, Reading, Setting};
use crate::Calendar;
use crate::value::{boolean, time_span, timeout};

#[derive(Clone, Debug, Default)]
pub struct Timer {
    pub calendars: Vec<Calendar>,
    pub spans: Vec<(Since, Duration)>,
    pub persistent: bool,
    pub random_delay: Duration,
    pub fixed_random_delay: bool,
    pub random_offset: Duration,
    pub defer_reactivation: bool,
    pub(super) unit: Option<String>,
}

/// The moment from which a monotonic timer counts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Since {
    /// `OnBootSec=` and `OnStartupSec=`.
    Boot,
    /// `OnActiveSec=`.
    TimerStarted,
    /// `OnUnitActiveSec=`.
    UnitStarted,
    /// `OnUnitInactiveSec=`.
    UnitEnded,
}

impl Timer {
    pub(super) fn read(&mut self, setting: Setting) -> Reading {
        let Setting { key, value, .. } = setting;
        let span = || time_span(&setting.text()?);
        match key {
            "OnClockChange" | "OnTimezoneChange" if boolean(value)? => return Ok(None),
            "OnClockChange" | "OnTimezoneChange" => {}
            _ if key.starts_with("On") && value.is_empty() => {
                self.calendars.clear();
                self.spans.clear();
            }
            "OnCalendar" => self.calendars.push(Calendar::parse(&setting.text()?)?),
            "OnBootSec" | "OnStartupSec" => self.spans.push((Since::Boot, span()?)),
            "OnActiveSec" => self.spans.push((Since::TimerStarted, span()?)),
            "OnUnitActiveSec" => self.spans.push((Since::UnitStarted, span()?)),
            "OnUnitInactiveSec" => self.spans.push((Since::UnitEnded, span()?)),
            "Persistent" => self.persistent = boolean(value)?,
            "RandomizedDelaySec" => self.random_delay = timeout(value)?.unwrap_or_default(),
            "RandomizedOffsetSec" => self.random_offset = timeout(value)?.unwrap_or_default(),
            "FixedRandomDelay" => self.fixed_random_delay = boolean(value)?,
            "DeferReactivation" => self.defer_reactivation = boolean(value)?,
            // systemd ignores each `Unit=` after the first.
            "Unit" => self.unit = self.unit.take().or(setting.optional_text()?),
            // A timer elapses at the start of its window of accuracy, and a pod never sleeps.
            "AccuracySec" | "WakeSystem" => {}
            "RemainAfterElapse" if boolean(value)? => {}
            _ => return Ok(None),
        }
        KEPT
    }
}
