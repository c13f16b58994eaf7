//! The calendar expressions of `systemd.time(7)`, such as `Mon..Fri *-*-* 03:00 Europe/Berlin`.

mod parse;

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::{AmbiguousOffset, TimeZone};
use jiff::{SignedDuration, Timestamp};

const LAST_YEAR: i32 = 2199;
const SECOND: i32 = 1_000_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Calendar {
    /// A bit for each day of the week, from Monday on.
    weekdays: u8,
    year: Field,
    month: Field,
    day: Field,
    /// Whether `day` counts back from the end of the month, as after `~`.
    from_end: bool,
    hour: Field,
    minute: Field,
    microsecond: Field,
    zone: Option<String>,
}

/// The values of one field. No series at all stands for `*`.
#[derive(Clone, Debug, Default, PartialEq)]
struct Field(Vec<Series>);

/// `first..last/step`. Without a step it is `first` alone.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Series {
    first: i32,
    last: Option<i32>,
    step: Option<i32>,
}

impl Series {
    fn at_least(self, value: i32) -> Option<i32> {
        if self.first >= value {
            return Some(self.first);
        }
        let (distance, step) = (i64::from(value - self.first), i64::from(self.step?));
        let next =
            i32::try_from(i64::from(self.first) + (distance + step - 1) / step * step).ok()?;
        self.last.is_none_or(|last| next <= last).then_some(next)
    }
}

impl Field {
    /// The values from `first` to `last` that the field holds, in order.
    fn between(&self, first: i32, last: i32) -> impl Iterator<Item = i32> {
        let at_least = move |value| match self.0.is_empty() {
            true => Some(value),
            false => self.0.iter().filter_map(|it| it.at_least(value)).min(),
        };
        std::iter::successors(at_least(first), move |value| at_least(value + 1))
            .take_while(move |&value| value <= last)
    }
}

impl Calendar {
    /// The time zone that the expression names, such as `Europe/Berlin`.
    pub fn zone(&self) -> Option<&str> {
        self.zone.as_deref()
    }

    /// The first time that matches and is later than `after`. `zone` is the one that
    /// [`Self::zone`] names, or else the local one.
    pub fn next(&self, after: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        let tick = SignedDuration::from_micros(1);
        let mut from = zone.to_datetime(after.checked_add(tick).ok()?);
        loop {
            let civil = self.next_civil(from)?;
            let offsets = match zone.to_ambiguous_timestamp(civil).offset() {
                AmbiguousOffset::Unambiguous { offset } => vec![offset],
                AmbiguousOffset::Fold { before, after } => vec![before, after],
                // The clocks skip this time, and so does systemd.
                AmbiguousOffset::Gap { .. } => vec![],
            };
            let mut times = offsets.iter().flat_map(|it| it.to_timestamp(civil));
            if let Some(time) = times.find(|&time| time > after) {
                return Some(time);
            }
            from = civil.checked_add(tick).ok()?;
        }
    }

    fn next_civil(&self, from: DateTime) -> Option<DateTime> {
        for year in self.year.between(from.year().into(), LAST_YEAR) {
            for month in self.month.between(1, 12) {
                let first = Date::new(year as i16, month as i8, 1).ok()?;
                for date in self
                    .dates(first)
                    .into_iter()
                    .filter(|&it| it >= from.date())
                {
                    let earliest = match date == from.date() {
                        true => from.time(),
                        false => Time::midnight(),
                    };
                    if let Some(time) = self.next_time(earliest) {
                        return Some(date.to_datetime(time));
                    }
                }
            }
        }
        None
    }

    /// The dates that match in the month that begins with `first`.
    fn dates(&self, first: Date) -> Vec<Date> {
        let length = i32::from(first.days_in_month());
        let mut days = self.day.clone();
        for series in days.0.iter_mut().filter(|_| self.from_end) {
            let earliest = series.last.unwrap_or(series.first);
            series.last = series.last.map(|_| length + 1 - series.first);
            series.first = length + 1 - earliest;
        }
        days.between(1, length)
            .flat_map(|day| first.with().day(day as i8).build())
            .filter(|date| self.weekdays & (1 << date.weekday().to_monday_zero_offset()) != 0)
            .collect()
    }

    fn next_time(&self, from: Time) -> Option<Time> {
        let (from_hour, from_minute) = (i32::from(from.hour()), i32::from(from.minute()));
        let from_microsecond = i32::from(from.second()) * SECOND + from.subsec_nanosecond() / 1000;
        for hour in self.hour.between(from_hour, 23) {
            let first = if hour == from_hour { from_minute } else { 0 };
            for minute in self.minute.between(first, 59) {
                let is_same = (hour, minute) == (from_hour, from_minute);
                let first = if is_same { from_microsecond } else { 0 };
                if let Some(micro) = self.microsecond.between(first, 60 * SECOND - 1).next() {
                    let (second, nanosecond) = (micro / SECOND, micro % SECOND * 1000);
                    return Time::new(hour as i8, minute as i8, second as i8, nanosecond).ok();
                }
            }
        }
        None
    }
}

#[cfg(test)]
mod tests;
