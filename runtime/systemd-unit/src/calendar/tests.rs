//! The expected times are those of `systemd-analyze calendar`. The `cluster` tier compares the two on
//! random expressions.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::Calendar;

fn elapses(text: &str, after: &str, zone: &TimeZone) -> Vec<String> {
    let calendar = Calendar::parse(text).unwrap();
    let times = std::iter::successors(after.parse::<Timestamp>().ok(), |&time| {
        calendar.next(time, zone)
    });
    times
        .skip(1)
        .take(2)
        .map(|it| it.strftime("%F %T").to_string())
        .collect()
}

#[test]
fn gives_the_next_elapses() {
    for (text, expected) in [
        ("daily", &["2026-02-28 00:00:00", "2026-03-01 00:00:00"][..]),
        ("weekly", &["2026-03-02 00:00:00", "2026-03-09 00:00:00"]),
        ("quarterly", &["2026-04-01 00:00:00", "2026-07-01 00:00:00"]),
        ("*:0/20", &["2026-02-27 12:20:00", "2026-02-27 12:40:00"]),
        (
            "Sat,Sun 8..9:15",
            &["2026-02-28 08:15:00", "2026-02-28 09:15:00"],
        ),
        (
            "*-*~1 23:59:59",
            &["2026-02-28 23:59:59", "2026-03-31 23:59:59"],
        ),
        ("*-02-29", &["2028-02-29 00:00:00", "2032-02-29 00:00:00"]),
        (
            "Fri *-*-13",
            &["2026-03-13 00:00:00", "2026-11-13 00:00:00"],
        ),
        ("2026-03-01", &["2026-03-01 00:00:00"]),
        ("2025-01-01", &[]),
    ] {
        assert_eq!(
            elapses(text, "2026-02-27T12:00:00Z", &TimeZone::UTC),
            expected,
            "{text}"
        );
    }
}

#[test]
fn skips_a_time_that_the_change_of_the_clocks_leaves_out() {
    let berlin = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
    let times = elapses("02:30", "2026-03-27T12:00:00Z", &berlin);
    assert_eq!(times, ["2026-03-28 01:30:00", "2026-03-30 00:30:00"]);
}

#[test]
fn refuses_what_systemd_refuses() {
    for text in [
        "",
        "sometimes",
        "24:00",
        "*-13-01",
        "*-*-32",
        "Mo 12:00",
        "*:0/0",
    ] {
        assert!(Calendar::parse(text).is_err(), "{text}");
    }
}
