//! `check --no-eval --units` and `explain`, which need no Nix.

use std::fs;

use crate::support::common::{in_repo, pod_roles};
use crate::support::host::{Host, RUNS, linked};

#[test]
fn drop_ins_and_job_scripts_count() {
    let host = Host::new("");
    assert!(host.findings(0).is_empty());
    let script = "store/a-unit-script-job-pre-start/bin/job-pre-start";
    host.write(script, "#!/bin/sh\ncat /run/web/token\n");
    let text = format!("[Service]\r\nExecStartPre={:?}\r\n", host.path(script));
    host.write("units/job.service.d/overrides.conf", &text);
    assert_eq!(host.findings(1), ["shared-local-path job"]);
}

#[test]
fn a_shipped_unit_needs_a_list_once_something_starts_it() {
    let host = Host::new("");
    host.write("package/lib/systemd/system/agent.service", RUNS);
    host.link(
        "units/agent.service",
        "../package/lib/systemd/system/agent.service",
    );
    host.write("systemd/example/systemd/system/own.service", RUNS);
    host.link(
        "units/own.service",
        "../systemd/example/systemd/system/own.service",
    );
    host.link("units/sysinit.target.wants/own.service", "../own.service");
    host.link("units/masked.service", "/dev/null");
    host.link("units/www.service", "web.service");
    host.write(
        "units/web.timer.d/pod-role.conf",
        "[Unit]\nConditionEnvironment=POD_ROLE=main\n",
    );
    assert!(host.findings(0).is_empty());
    host.link(
        "units/multi-user.target.wants/agent.service",
        "../agent.service",
    );
    assert_eq!(host.findings(1), ["unclassified-unit agent"]);
}

#[test]
fn a_listed_unit_with_no_command_is_a_phantom() {
    let host = Host::new(r#"sharedUnits = [ "wbe" ];"#);
    host.write("units/wbe.service", "[Service]\nRestart=always\n");
    assert_eq!(host.findings(1), ["phantom-unit wbe"]);
    assert!(
        host.run("check", "human")
            .stdout
            .contains("did you mean `web`?")
    );
}

#[test]
fn an_instance_runs_where_its_template_does() {
    let host = Host::new(r#"sharedUnits = [ "sync@" ];"#);
    host.write(
        "units/sync@.service",
        &format!("[Unit]\nBindsTo=%i.service\n{RUNS}"),
    );
    host.link(
        "units/multi-user.target.wants/sync@web.service",
        "../sync@.service",
    );
    assert_eq!(host.findings(1), ["hard-dependency-across-pods sync@web"]);
}

#[test]
fn an_acknowledgement_is_reported_when_its_warning_is_gone() {
    let host = Host::new(
        r#"acknowledged = [ { code = "state-in-role"; unit = "job"; reason = "A cache."; } ];"#,
    );
    assert_eq!(host.findings(0), ["unused-acknowledgement job"]);
    host.write("units/job.service", &format!("{RUNS}StateDirectory=job\n"));
    assert!(host.findings(0).is_empty());
    assert!(
        host.run("explain", "table")
            .stdout
            .contains("state-in-role, acknowledged")
    );
}

#[test]
fn a_directory_that_cannot_serve_is_refused_with_its_cause() {
    let refuses = |host: &Host, cause: &str| {
        let message = host.run("check", "json").exits(2).stderr;
        assert!(message.contains(cause), "{message}");
    };
    let host = Host::new("");
    host.write("units/huge.service", &"#".repeat(5 << 20));
    refuses(&host, "huge.service: it exceeds 4 MiB");
    fs::remove_dir_all(host.path("units")).unwrap();
    refuses(&host, "No such file");
    host.link("units/web.service", "/nix/store/missing/web.service");
    host.link("units/loop.service", "loop.service");
    refuses(&host, "links whose targets are missing");
    host.write(
        "units/t@.service",
        "[Unit]\nWants=t@%ia.service t@%ib.service\n",
    );
    refuses(&host, "more than 20000 units");
}

#[test]
fn explain_shows_pods_and_links() {
    let host = linked();
    for format in ["table", "mermaid"] {
        insta::assert_snapshot!(format, host.run("explain", format).exits(0).stdout);
    }
}

#[test]
fn explain_prints_the_page_of_every_code() {
    let refusal = pod_roles(["explain", "--code", "none"]).exits(2).stderr;
    let (_, codes) = refusal.split_once("possible values: ").unwrap();
    for code in codes.split(']').next().unwrap().split(", ") {
        let page = fs::read_to_string(in_repo(&format!("docs/findings/{code}.md"))).unwrap();
        assert!(page.starts_with(&format!("# {code}\n")));
        assert_eq!(pod_roles(["explain", "--code", code]).exits(0).stdout, page);
    }
}
