//! When a timer elapses, as `systemd.timer(5)` has it.

use std::fs::{self, DirBuilder};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use pod_spec::names::TIMER_STAMPS;
use pod_spec::native::Container;
use systemd_unit::{Calendar, Since, Timer};

use crate::log::say;
use crate::units::Pod;
use crate::units::table::{Table, now};

pub struct Alarm<'a> {
    name: &'a str,
    timer: &'a Timer,
    calendars: Vec<(&'a Calendar, TimeZone)>,
    /// The time since 1970 after which the calendars count, until the timer has elapsed once.
    origin: Duration,
    delay: Duration,
    offset: Duration,
}

fn real_time() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

impl<'a> Alarm<'a> {
    pub fn new(pod: &Pod, container: &Container, name: &'a str, timer: &'a Timer) -> Result<Self> {
        let environment = &pod.layout.service(container).environment;
        let zones = environment.iter().rfind(|(name, _)| name == "TZDIR");
        let zones = zones.map(|(_, directory)| directory.as_str());
        let calendars = timer.calendars.iter();
        let calendars = calendars.map(|it| Ok((it, zone(it.zone(), zones)?)));
        let mut hasher = DefaultHasher::new();
        (&pod.native.host_name, name).hash(&mut hasher);
        let fixed_share = fastrand::Rng::with_seed(hasher.finish()).f64();
        let mut alarm = Self {
            name,
            timer,
            calendars: calendars.collect::<Result<_>>()?,
            origin: real_time(),
            delay: timer.random_delay.mul_f64(fixed_share),
            offset: timer.random_offset.mul_f64(fixed_share),
        };
        alarm.draw_delay();
        if timer.persistent {
            let stamp = fs::metadata(alarm.stamp()).and_then(|it| it.modified());
            match stamp.map(|it| it.duration_since(SystemTime::UNIX_EPOCH)) {
                Ok(time) => alarm.origin = alarm.origin.min(time.unwrap_or_default()),
                Err(_) => alarm.write_stamp(),
            }
        }
        Ok(alarm)
    }

    /// When it elapses next, by the monotonic clock. `target` is the unit that it starts.
    pub fn due(&self, table: &Table, target: &str) -> Option<Duration> {
        let (own, target) = (table.get(self.name), table.get(target));
        let (last, last_real) = own.elapsed.unzip();
        let spans = self.timer.spans.iter().filter_map(|&(since, span)| {
            let base = match since {
                Since::Boot => table.booted,
                Since::TimerStarted => own.activated,
                Since::UnitStarted => target.started.max(last),
                Since::UnitEnded => target.ended.max(last),
            };
            let is_once = matches!(since, Since::Boot | Since::TimerStarted);
            let due = base?.checked_add(span)?;
            (!is_once || last.is_none_or(|last| last < due)).then_some(due)
        });

        // The two clocks differ by the time of the machine's boot.
        let boot = real_time().saturating_sub(now());
        let ended = target.ended.filter(|_| self.timer.defer_reactivation);
        let base = last_real
            .max(ended.map(|it| it + boot))
            .unwrap_or(self.origin);
        let base = base.saturating_sub(self.offset).as_micros();
        let base = Timestamp::from_microsecond(base as i64).ok()?;
        let dates = self.calendars.iter().filter_map(|(calendar, zone)| {
            let date = Duration::from_micros(calendar.next(base, zone)?.as_microsecond() as u64);
            // A run that was missed is due from the timer's start on.
            let due = (date + self.offset).saturating_sub(boot);
            Some(due.max(own.activated.unwrap_or_default()))
        });
        spans.chain(dates).min()?.checked_add(self.delay)
    }

    /// Returns the time by the monotonic clock, and since 1970.
    pub fn elapse(&mut self) -> (Duration, Duration) {
        self.draw_delay();
        if self.timer.persistent {
            self.write_stamp();
        }
        (now(), real_time())
    }

    fn draw_delay(&mut self) {
        if !self.timer.fixed_random_delay {
            self.delay = self.timer.random_delay.mul_f64(fastrand::f64());
        }
    }

    fn stamp(&self) -> PathBuf {
        Path::new(TIMER_STAMPS).join(format!("stamp-{}", self.name))
    }

    /// If the stamp is missing or another user's, a new file takes its place.
    fn write_stamp(&self) {
        // The kernel's own date is coarse, and could lie before the time that has just come.
        let touch = |file: &fs::File| file.set_modified(SystemTime::now());
        let write = || -> Result<()> {
            if fs::File::open(self.stamp())
                .and_then(|it| touch(&it))
                .is_ok()
            {
                return Ok(());
            }
            DirBuilder::new()
                .recursive(true)
                .mode(0o755)
                .create(TIMER_STAMPS)?;
            let file = tempfile::NamedTempFile::new_in(TIMER_STAMPS)?;
            touch(file.as_file())?;
            file.persist(self.stamp())?;
            Ok(())
        };
        if let Err(error) = write() {
            say(format_args!(
                "cannot write {}: {error:#}",
                self.stamp().display()
            ));
        }
    }
}

/// The zone of this name, or the local one.
fn zone(name: Option<&str>, directory: Option<&str>) -> Result<TimeZone> {
    let data = match name {
        Some("UTC") => return Ok(TimeZone::UTC),
        None => match fs::read("/etc/localtime") {
            Ok(data) => data,
            Err(_) => return Ok(TimeZone::UTC),
        },
        Some(name) => directory
            .into_iter()
            .chain(["/etc/zoneinfo", "/usr/share/zoneinfo"])
            .find_map(|directory| fs::read(Path::new(directory).join(name)).ok())
            .with_context(|| format!("the image has no time zone {name}"))?,
    };
    TimeZone::tzif(name.unwrap_or("local"), &data).map_err(|error| anyhow!("{error}"))
}
