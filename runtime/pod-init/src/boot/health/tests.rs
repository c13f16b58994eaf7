use super::*;

const BOOT: &str = "WantedBy=multi-user.target";
const RAN: &str = "InactiveExitTimestampMonotonic=1";

/// The verdict at 100 s, where `web` and `job@` are the pod's own and `job@exempt` is exempt.
/// Units are separated by `|`, and their properties by spaces.
fn verdict(units: &str) -> &'static str {
    let shown = format!("Id=multi-user.target ActiveState=inactive | {units}");
    let shown = shown.replace(" | ", "\n\n").replace(' ', "\n");
    let watched = Watched {
        own: &["web", "job@", r"a\x2db"].map(String::from).into(),
        exempt: &["job@exempt".to_owned()].into(),
    };
    let troubles = watched.troubles(&UnitStatus::parse_all(&shown), Duration::from_secs(100));
    match troubles.iter().map(|trouble| trouble.is_final).max() {
        None => "up",
        Some(false) => "waiting",
        Some(true) => "dead",
    }
}

#[test]
fn a_unit_that_boot_starts_must_be_up() {
    let running = |since: u64, restarts: u32| {
        format!(
            "ActiveState=active SubState=running ActiveEnterTimestampMonotonic={since}000000 NRestarts={restarts}"
        )
    };
    let skipped = "ActiveState=inactive ConditionResult=no ConditionTimestampMonotonic=";
    for (properties, expected) in [
        (&*running(97, 0), "up"),
        (&running(99, 0), "waiting"),
        (&running(97, 1), "waiting"),
        (&running(80, 5), "up"),
        ("ActiveState=reloading SubState=reload", "up"),
        ("ActiveState=activating SubState=start", "waiting"),
        ("ActiveState=activating SubState=auto-restart", "waiting"),
        (
            "ActiveState=failed SubState=failed-before-auto-restart",
            "waiting",
        ),
        ("ActiveState=deactivating", "waiting"),
        ("ActiveState=inactive Job=7", "waiting"),
        ("ActiveState=failed Result=start-limit-hit", "dead"),
        ("ActiveState=failed Type=oneshot", "dead"),
        ("ActiveState=active SubState=exited Type=oneshot", "up"),
        (&format!("ActiveState=inactive Type=oneshot {RAN}"), "up"),
        (&format!("ActiveState=inactive Type=simple {RAN}"), "dead"),
        ("ActiveState=inactive Type=oneshot", "dead"),
        (&format!("{skipped}5"), "up"),
        (&format!("{skipped}0"), "dead"),
        (
            &format!("ActiveState=inactive Result=exec-condition {RAN}"),
            "up",
        ),
        ("ActiveState=inactive LoadState=masked", "up"),
    ] {
        let unit = format!("Id=web.service {BOOT} {properties}");
        assert_eq!(verdict(&unit), expected, "{properties}");
    }
}

#[test]
fn only_the_pods_own_units_count() {
    for (unit, expected) in [
        ("Id=web-other.service", "up"),
        ("Id=job@1.service", "dead"),
        ("Id=job@exempt.service", "up"),
        ("Id=nightly.timer Triggers=web.service", "dead"),
        ("Id=web.timer Triggers=other.service", "up"),
        ("Id=web.path Triggers=job@exempt.service", "up"),
        ("Id=job.socket", "dead"),
        (r#"Id=a.socket Triggers="a\\x2db.service""#, "dead"),
    ] {
        let failed = format!("{unit} {BOOT} ActiveState=failed");
        assert_eq!(verdict(&failed), expected, "{unit}");
    }
}

#[test]
fn a_unit_on_demand_may_be_down_but_not_keep_crashing() {
    let job = "TriggeredBy=web.timer Type=oneshot";
    for (properties, expected) in [
        ("ActiveState=inactive", "up"),
        (&*format!("ActiveState=failed {RAN}"), "up"),
        (&format!("ActiveState=failed {job} {BOOT} {RAN}"), "up"),
        (&format!("ActiveState=activating {job}"), "up"),
        ("ActiveState=inactive TriggeredBy=web.socket", "up"),
        ("SubState=auto-restart TriggeredBy=web.socket", "waiting"),
        (
            &format!("ActiveState=failed TriggeredBy=web.socket {BOOT}"),
            "dead",
        ),
    ] {
        let unit = format!("Id=web.service {properties}");
        assert_eq!(verdict(&unit), expected, "{properties}");
    }
}

#[test]
fn boot_starts_a_unit_through_other_units() {
    let web = "Id=web.service ActiveState=inactive RequiredBy=app.target";
    let app = "Id=app.target ActiveState=inactive";
    assert_eq!(verdict(&format!("{web} | {app}")), "up");
    assert_eq!(verdict(&format!("{web} | {app} {BOOT}")), "dead");
    assert_eq!(
        verdict(&format!("{web} | {app} ActiveState=active")),
        "dead"
    );

    let pulled = "Id=web.service WantedBy=elsewhere.service";
    assert_eq!(verdict(&format!("{pulled} ActiveState=inactive")), "up");
    assert_eq!(
        verdict(&format!("{pulled} ActiveState=failed {RAN}")),
        "dead"
    );
}
