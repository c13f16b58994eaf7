//! The plain values of settings: booleans, modes, sizes, paths and time spans.

use std::path::PathBuf;
use std::time::Duration;

use crate::Parsed;

pub fn boolean(text: &str) -> Parsed<bool> {
    match text.to_ascii_lowercase().as_str() {
        "1" | "yes" | "y" | "true" | "t" | "on" => Ok(true),
        "0" | "no" | "n" | "false" | "f" | "off" => Ok(false),
        _ => Err(format!("`{text}` is no boolean")),
    }
}

pub fn number<T: std::str::FromStr>(text: &str) -> Parsed<T> {
    text.parse().map_err(|_| format!("`{text}` is no number"))
}

pub fn mode(text: &str) -> Parsed<u32> {
    let mode = u32::from_str_radix(text, 8).ok();
    mode.filter(|&mode| mode <= 0o7777)
        .ok_or_else(|| format!("`{text}` is no octal mode"))
}

/// A number with an optional `K`, `M`, `G`, `T`, `P` or `E`, which are powers of 1024.
pub fn size(text: &str) -> Parsed<u64> {
    let digits = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let suffix = &text[digits.len()..];
    let suffixes = ["B", "K", "M", "G", "T", "P", "E"];
    let power = suffixes
        .iter()
        .position(|&s| s == suffix || suffix.is_empty());
    let power = power.ok_or_else(|| format!("`{text}` is no size"))?;
    scaled(digits.trim_end(), 1 << (10 * power)).ok_or_else(|| format!("`{text}` is no size"))
}

pub fn absolute_path(text: &str) -> Parsed<PathBuf> {
    match text.starts_with('/') {
        true => Ok(text.into()),
        false => Err(format!("`{text}` is no absolute path")),
    }
}

/// A path that may be missing if it was written with a `-` in front.
#[derive(Clone, Debug, PartialEq)]
pub struct OptionalPath {
    pub path: PathBuf,
    pub optional: bool,
}

impl OptionalPath {
    pub(crate) fn parse(text: &str) -> Self {
        Self {
            path: text.strip_prefix('-').unwrap_or(text).into(),
            optional: text.starts_with('-'),
        }
    }
}

/// A span of `systemd.time(7)`, such as `1h 30min`. `infinity` is [`Duration::MAX`].
pub fn time_span(text: &str) -> Result<Duration, String> {
    let span = match text.trim() {
        "infinity" => Some(Duration::MAX),
        "" => None,
        terms => microseconds(terms).map(Duration::from_micros),
    };
    span.ok_or_else(|| format!("`{text}` is no time span"))
}

/// A time-out, which both 0 and `infinity` turn off.
pub fn timeout(text: &str) -> Parsed<Option<Duration>> {
    Ok(Some(time_span(text)?).filter(|&span| !span.is_zero() && span != Duration::MAX))
}

fn microseconds(mut rest: &str) -> Option<u64> {
    let mut total = 0_u64;
    while !rest.is_empty() {
        let (number, after) = split_while(rest, |c| c.is_ascii_digit() || c == '.');
        let (unit, after) = split_while(after.trim_start(), char::is_alphabetic);
        total = total.checked_add(scaled(number, unit_length(unit)?)?)?;
        rest = after.trim_start();
    }
    Some(total)
}

/// A decimal number times `factor`, rounded down.
pub fn scaled(number: &str, factor: u64) -> Option<u64> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, "0"));
    if number.is_empty() || fraction.is_empty() {
        return None;
    }
    let mut total = format!("0{whole}")
        .parse::<u64>()
        .ok()?
        .checked_mul(factor)?;
    let mut place = factor;
    for digit in fraction.chars() {
        place /= 10;
        total = total.checked_add(u64::from(digit.to_digit(10)?) * place)?;
    }
    Some(total)
}

fn split_while(text: &str, test: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !test(c)).unwrap_or(text.len()))
}

fn unit_length(unit: &str) -> Option<u64> {
    const SECOND: u64 = 1_000_000;
    Some(match unit {
        "usec" | "us" | "µs" | "μs" => 1,
        "msec" | "ms" => 1000,
        "" | "seconds" | "second" | "sec" | "s" => SECOND,
        "minutes" | "minute" | "min" | "m" => 60 * SECOND,
        "hours" | "hour" | "hr" | "h" => 3600 * SECOND,
        "days" | "day" | "d" => 86_400 * SECOND,
        "weeks" | "week" | "w" => 604_800 * SECOND,
        "months" | "month" | "M" => 2_629_800 * SECOND,
        "years" | "year" | "y" => 31_557_600 * SECOND,
        _ => return None,
    })
}
