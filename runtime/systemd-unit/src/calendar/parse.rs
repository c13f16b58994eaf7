//! Reads a calendar expression: `[weekdays] [date] [time] [zone]`.

use std::ops::RangeInclusive;

use jiff::Timestamp;

use super::{Calendar, Field, LAST_YEAR, SECOND, Series};
use crate::value::scaled;

const WEEKDAYS: [&str; 7] = [
    "monday",
    "tuesday",
    "wednesday",
    "thursday",
    "friday",
    "saturday",
    "sunday",
];

impl Calendar {
    pub fn parse(text: &str) -> Result<Self, String> {
        parse(text.trim()).ok_or_else(|| format!("`{text}` is no calendar expression"))
    }
}

fn parse(text: &str) -> Option<Calendar> {
    let (text, zone) = match text.rsplit_once(' ') {
        Some((before, last)) if last.starts_with(char::is_alphabetic) => {
            (before.trim_end(), Some(zone(last)?))
        }
        _ => (text, None),
    };
    if let Some(seconds) = text.strip_prefix('@') {
        let time = Timestamp::from_second(seconds.parse().ok()?).ok()?;
        return parse(&time.strftime("%Y-%m-%d %H:%M:%S UTC").to_string());
    }
    let text = text.to_ascii_lowercase();
    let mut parts = spell_out(&text).split_whitespace().peekable();
    parts.peek()?;
    let weekdays = match parts.next_if(|part| part.starts_with(char::is_alphabetic)) {
        Some(part) => weekdays(part)?,
        None => 0x7f,
    };
    let date = parts.next_if(|part| !part.contains(':')).unwrap_or("*-*");
    let time = parts.next().unwrap_or("0:0");
    if parts.next().is_some() {
        return None;
    }

    let (year_and_month, day) = date.rsplit_once(['-', '~'])?;
    let from_end = date.contains('~');
    let (year, month) = year_and_month
        .split_once('-')
        .unwrap_or(("*", year_and_month));
    let (hour, rest) = time.split_once(':')?;
    let (minute, second) = rest.split_once(':').unwrap_or((rest, "0"));
    let second = if second == "*" { "0/1" } else { second };

    let mut year = field(year, 1)?;
    for series in &mut year.0 {
        series.first = full_year(series.first);
        series.last = series.last.map(full_year);
    }
    let day = match from_end {
        true => field(day, 1)?.counted_from_end()?,
        false => field(day, 1)?.within(1..=31, 1)?,
    };
    Some(Calendar {
        weekdays,
        year: year.within(1970..=LAST_YEAR, 1)?,
        month: field(month, 1)?.within(1..=12, 1)?,
        day,
        from_end,
        hour: field(hour, 1)?.within(0..=23, 1)?,
        minute: field(minute, 1)?.within(0..=59, 1)?,
        microsecond: field(second, SECOND)?.within(0..=60 * SECOND - 1, 1)?,
        zone,
    })
}

/// The database of time zones is in the pod's image, so only the form of the name is checked here.
fn zone(name: &str) -> Option<String> {
    const AREAS: &str = "Africa America Antarctica Arctic Asia Atlantic Australia Brazil Canada \
        Chile Etc Europe Indian Mexico Pacific US";
    const PLAIN: &str = "CET EET EST GMT HST MET MST WET";
    if name.eq_ignore_ascii_case("UTC") {
        return Some("UTC".into());
    }
    let (known, first) = match name.split_once('/') {
        Some((area, _)) => (AREAS, area),
        None => (PLAIN, name),
    };
    let is_legal = |c: char| c.is_ascii_alphanumeric() || "/_+-".contains(c);
    (known.split(' ').any(|it| it == first) && name.chars().all(is_legal)).then(|| name.into())
}

fn spell_out(text: &str) -> &str {
    match text {
        "minutely" => "*:*",
        "hourly" => "*:0",
        "daily" => "0:0",
        "weekly" => "mon",
        "monthly" => "*-1",
        "quarterly" => "1,4,7,10-1",
        "semiannually" | "semi-annually" | "biannually" | "bi-annually" => "1,7-1",
        "yearly" | "annually" | "anually" => "1-1",
        other => other,
    }
}

fn full_year(year: i32) -> i32 {
    match year {
        0..70 => year + 2000,
        70..100 => year + 1900,
        _ => year,
    }
}

fn weekdays(text: &str) -> Option<u8> {
    let day = |name: &str| {
        WEEKDAYS
            .iter()
            .position(|day| *day == name || day[..3] == *name)
    };
    let mut days = 0;
    for item in text.strip_suffix(',').unwrap_or(text).split(',') {
        let range = item.split_once("..").or(item.split_once('-'));
        let (first, last) = range.unwrap_or((item, item));
        let (first, last) = (day(first)?, day(last)?);
        if first > last {
            return None;
        }
        days = (first..=last).fold(days, |days, day| days | 1 << day);
    }
    Some(days)
}

/// Reads numbers in units of `1 / scale`, so only seconds may have a fraction.
fn field(text: &str, scale: i32) -> Option<Field> {
    if text == "*" {
        return Some(Field::default());
    }
    let number = |text: &str| {
        let is_number = text.starts_with(|c: char| c.is_ascii_digit());
        if !is_number || (scale == 1 && text.contains('.')) {
            return None;
        }
        // One more digit is read, to round to the nearest.
        i32::try_from((scaled(text, scale as u64 * 10)? + 5) / 10).ok()
    };
    let series = text.split(',').map(|item| {
        let (range, step) = match item.split_once('/') {
            Some((range, step)) => (range, Some(number(step).filter(|&step| step > 0)?)),
            None => (item, None),
        };
        let Some((first, last)) = range.split_once("..") else {
            let (first, last) = (number(range)?, None);
            return Some(Series { first, last, step });
        };
        let (first, last) = (number(first)?, number(last)?);
        // systemd refuses a range of seconds that has no step and holds only one of them.
        if scale > 1 && step.is_none() && last - first < scale {
            return None;
        }
        let (last, step) = (Some(last), step.or(Some(scale)));
        Some(Series { first, last, step })
    });
    series.collect::<Option<_>>().map(Field)
}

impl Field {
    /// systemd takes the last 28 days in the first entry of a sorted list, and three fewer in each next.
    fn counted_from_end(self) -> Option<Self> {
        let mut all = self.within(1..=28, -1)?;
        all.0.sort_by_key(|it| (it.first, it.last, it.step));
        all.0.dedup_by_key(|it| (it.first, it.last, it.step));
        let mut limits = all.0.iter().zip((0..).map(|at| 28 - 3 * at));
        let fits = limits.all(|(series, limit)| series.last.unwrap_or(series.first) <= limit);
        fits.then_some(all)
    }

    /// Ends each range at its last value, and checks the bounds. A step without an end must fit
    /// once in the `direction` in which it counts.
    fn within(mut self, bounds: RangeInclusive<i32>, direction: i32) -> Option<Self> {
        for series in &mut self.0 {
            let (first, step) = (series.first, series.step.unwrap_or(0));
            let end = match &mut series.last {
                Some(last) if *last < first => return None,
                Some(last) => {
                    *last -= (*last - first) % step;
                    *last
                }
                None => first.checked_add(direction * step)?,
            };
            if !bounds.contains(&first) || !bounds.contains(&end) {
                return None;
            }
        }
        Some(self)
    }
}
