//! Calendar expressions, seeded at random, against `systemd-analyze calendar`.

use std::process::Command;
use std::{env, fs};

use fastrand::Rng;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use systemd_unit::Calendar;

const ROUNDS: usize = 12;
const EXPRESSIONS: usize = 250;
const ELAPSES: usize = 5;
const ZONES: [&str; 4] = ["UTC", "Europe/Berlin", "America/New_York", "Asia/Kolkata"];

/// Now and then a number is out of range, so that both sides must also refuse the same.
fn field(rng: &mut Rng, first: u32, last: u32) -> String {
    if rng.u8(..3) == 0 {
        return "*".into();
    }
    let item = |rng: &mut Rng| {
        let last = last + u32::from(rng.u8(..20) == 0);
        let start = rng.u32(first..=last);
        let (end, step) = (rng.u32(start..=last), rng.u32(1..=(last - first) / 2));
        match rng.u8(..7) {
            0 => format!("{start}..{end}"),
            1 => format!("{start}/{step}"),
            2 => format!("{start}..{end}/{step}"),
            3 => format!("{start:02}"),
            _ => start.to_string(),
        }
    };
    let items: Vec<_> = (0..rng.usize(1..=2)).map(|_| item(rng)).collect();
    items.join(",")
}

fn expression(rng: &mut Rng) -> String {
    let pick = |rng: &mut Rng, words: &str| {
        let words: Vec<_> = words.split(' ').collect();
        rng.choice(words).unwrap().to_owned()
    };
    let mut parts = Vec::new();
    if rng.u8(..12) == 0 {
        let names = "minutely hourly daily weekly monthly quarterly semiannually yearly Daily";
        parts.push(pick(rng, names));
    } else {
        if rng.u8(..3) == 0 {
            let days = "Mon tue Sunday Mon..Fri Sat,Sun Thu..Sat,Mon Fri..Mon Wed, Mon-Wed Mo";
            parts.push(pick(rng, days));
        }
        if rng.bool() {
            let year = [String::new(), "*-".into(), field(rng, 2024, 2040) + "-"];
            let (year, month) = (rng.choice(year).unwrap(), field(rng, 1, 12));
            parts.push(match rng.u8(..5) {
                0 => format!("{year}{month}~{}", field(rng, 1, 28)),
                _ => format!("{year}{month}-{}", field(rng, 1, 31)),
            });
        }
        if parts.is_empty() || rng.u8(..4) > 0 {
            let seconds = [String::new(), format!(":{}", field(rng, 0, 59))];
            let seconds = rng.choice(seconds).unwrap();
            parts.push(format!(
                "{}:{}{seconds}",
                field(rng, 0, 23),
                field(rng, 0, 59)
            ));
        }
    }
    if rng.u8(..4) == 0 {
        parts.push(rng.choice(ZONES).unwrap().into());
    }
    parts.join(" ")
}

/// The next elapses in UTC, or `None` for an expression that is refused.
fn ours(text: &str, base: Timestamp) -> Option<Vec<String>> {
    let calendar = Calendar::parse(text).ok()?;
    let name = calendar.zone().unwrap_or("UTC");
    let data = fs::read(format!("/usr/share/zoneinfo/{name}")).unwrap();
    let zone = TimeZone::tzif(name, &data).unwrap();
    let times = std::iter::successors(Some(base), |&time| calendar.next(time, &zone));
    let times = times.skip(1).take(ELAPSES);
    Some(
        times
            .map(|it| it.strftime("%a %F %T UTC").to_string())
            .collect(),
    )
}

/// The elapses of each expression that systemd takes, in their order.
fn theirs(texts: &[String], base: Timestamp) -> Vec<Vec<String>> {
    let root = env::var("POD_ROLES_TOOLS").unwrap() + "/debian-root/usr";
    let libraries = format!("{root}/lib/{}-linux-gnu", env::consts::ARCH);
    let loaders = glob::glob(&format!("{libraries}/ld-linux*")).unwrap();
    let output = Command::new(loaders.flatten().next().unwrap())
        .args([
            "--library-path",
            &format!("{libraries}:{libraries}/systemd"),
        ])
        .args([&format!("{root}/bin/systemd-analyze"), "calendar"])
        .arg(format!("--iterations={ELAPSES}"))
        .arg(format!("--base-time=@{}", base.as_second()))
        .args(texts)
        .env("TZ", "UTC")
        .output()
        .unwrap();
    let mut elapses: Vec<Vec<String>> = Vec::new();
    for line in String::from_utf8(output.stdout).unwrap().lines() {
        match line.trim().split_once(": ") {
            Some(("Normalized form", _)) => elapses.push(Vec::new()),
            Some((key, time)) if key == "Next elapse" || key.starts_with("Iteration") => {
                let last = elapses.last_mut().unwrap();
                last.extend((time != "never").then(|| time.to_owned()));
            }
            _ => {}
        }
    }
    elapses
}

#[test]
#[ignore = "cluster tier"]
fn calendar_expressions_agree_with_systemd() {
    let mut rng = Rng::with_seed(11);
    let (mut taken, mut refused) = (0, 0);
    let mut differences = Vec::new();
    for round in 0..ROUNDS {
        // These are the nights before the clocks of Berlin and of New York change in 2026.
        let nights = [1_774_738_800, 1_792_882_800, 1_772_942_400, 1_793_505_600];
        let base = nights.get(round).copied();
        let base = base.unwrap_or_else(|| rng.i64(1_700_000_000..2_000_000_000));
        let base = Timestamp::from_second(base).unwrap();
        let texts = (0..EXPRESSIONS).map(|_| expression(&mut rng));
        let (good, bad): (Vec<_>, Vec<_>) = texts.partition(|it| Calendar::parse(it).is_ok());
        assert!(
            theirs(&bad, base).is_empty(),
            "systemd takes one of {bad:#?}"
        );
        let answers = theirs(&good, base);
        assert_eq!(
            answers.len(),
            good.len(),
            "systemd refuses one of {good:#?}"
        );
        for (text, theirs) in good.iter().zip(answers) {
            let ours = ours(text, base).unwrap();
            if ours != theirs {
                differences.push(format!("{text} after {base}:\n  {ours:?}\n  {theirs:?}"));
            }
        }
        taken += good.len();
        refused += bad.len();
    }
    println!("{taken} expressions taken, {refused} refused");
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    assert!(taken > refused && refused > 100, "{taken}, {refused}");
}
