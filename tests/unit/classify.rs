//! `pod-roles classify`, on nodes that need no Nix.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use crate::support::common::{Run, assert_has, command, directory_with, pod_roles_in};
use tempfile::TempDir;

fn run(directory: &Path, args: &[&str]) -> Run {
    let mut command = command();
    Run::of(
        command
            .current_dir(directory)
            .args(args)
            .args(["--no-eval", "my node.nix"]),
    )
}

/// A node with these units, and these lines in `fediversity.podRoles`.
fn node(units: &[&str], pod_roles: &str) -> (TempDir, String) {
    let unit = |name| format!("  systemd.services.\"{name}\".script = \"true\";\n");
    let units: String = units.iter().map(unit).collect();
    let text = format!(
        "{{\n{units}  fediversity.podRoles = {{\n    # Größe\n    {pod_roles}\n  }};\n}}\n"
    );
    let directory = TempDir::new().unwrap();
    fs::write(directory.path().join("my node.nix"), &text).unwrap();
    (directory, text)
}

fn text(directory: &TempDir) -> String {
    fs::read_to_string(directory.path().join("my node.nix")).unwrap()
}

/// The first two columns of the table.
fn proposals(run: &Run) -> Vec<String> {
    let rows = run.stdout.lines().skip(1).take_while(|row| !row.is_empty());
    let columns = |row: &str| row.split_whitespace().take(2).collect::<Vec<_>>().join(" ");
    rows.map(columns).collect()
}

#[test]
fn a_node_without_lists_comes_to_pass() {
    let (directory, before) = node(
        &["app-worker-1", "app-web", "networker"],
        "roles.worker = { };",
    );
    let here = directory.path();
    run(here, &["check"]).exits(1);

    let proposed = run(here, &["classify"]).exits(0);
    let expected = [
        "app-worker-1 units.worker",
        "app-web mainUnits",
        "networker mainUnits",
    ];
    assert_eq!(proposals(&proposed), expected);
    assert_eq!(text(&directory), before);

    let written = run(here, &["classify", "--write"]).exits(0);
    assert!(
        written
            .stdout
            .contains("\n+    units.worker = [ \"app-worker-1\" ];\n")
    );
    run(here, &["check"]).exits(0);

    let after = text(&directory);
    run(here, &["classify", "--write"]).exits(0);
    assert_eq!(text(&directory), after);
}

#[test]
fn a_link_and_a_mode_survive() {
    let (directory, _) = node(&["a"], "");
    let (link, real) = (
        directory.path().join("my node.nix"),
        directory.path().join("real.nix"),
    );
    fs::rename(&link, &real).unwrap();
    symlink("real.nix", &link).unwrap();
    fs::set_permissions(&real, Permissions::from_mode(0o640)).unwrap();
    run(directory.path(), &["classify", "--write"]).exits(0);
    assert!(link.is_symlink() && text(&directory).contains("mainUnits = [ \"a\" ];"));
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 2);
}

#[test]
fn a_file_that_is_read_only_gets_its_lines_printed() {
    let (directory, before) = node(&["a"], "");
    let file = directory.path().join("my node.nix");
    fs::set_permissions(file, Permissions::from_mode(0o444)).unwrap();
    let printed = run(directory.path(), &["classify", "--write"])
        .exits(1)
        .stdout;
    assert!(printed.contains("  fediversity.podRoles.mainUnits = [ \"a\" ];\n"));
    assert_eq!(text(&directory), before);
}

#[test]
fn nothing_is_proposed_beside_a_list_that_cannot_be_read() {
    let (directory, before) = node(&["a"], "mainUnits = map toString [ \"a\" ];");
    run(directory.path(), &["classify", "--write"]).exits(3);
    assert_eq!(text(&directory), before);
}

#[test]
fn a_misspelt_name_tells_the_list_and_stays_an_error() {
    let (directory, _) = node(&["mailer"], "roles.a = { }; units.a = [ \"mialer\" ];");
    let proposed = run(directory.path(), &["classify"]).exits(1);
    assert_eq!(proposals(&proposed), ["mailer units.a"]);
    assert!(proposed.stderr.contains("unknown-unit"));
}

#[test]
fn a_template_runs_wherever_its_instances_do() {
    let units = ["a@", "a@1", "b@", "b@1", "b@2", "c@", "c@1"];
    let lists = r#"roles.r = { }; units.r = [ "a@1" "b@1" ]; mainUnits = [ "b@2" ];"#;
    let (directory, _) = node(&units, lists);
    let written = run(directory.path(), &["classify", "--write"]).exits(0);
    assert_eq!(
        proposals(&written),
        ["a@ units.r", "c@ mainUnits", "b@ sharedUnits"]
    );
    run(directory.path(), &["check"]).exits(0);
}

#[test]
fn a_module_that_another_host_imports_is_left_as_it_is() {
    let common = r#"{ imports = [ ./base.nix ]; fediversity.podRoles.roles.worker = { }; }"#;
    let base =
        r#"{ systemd.services.web.script = "true"; fediversity.podRoles.mainUnits = [ "web" ]; }"#;
    let host = r#"{
      imports = [ ../common ./a-lists.nix ];
      systemd.services = { worker.script = "true"; mail.script = "true"; };
    }"#;
    let directory = directory_with(&[
        ("common/default.nix", common),
        ("common/base.nix", base),
        ("hosts/a.nix", host),
        (
            "hosts/a-lists.nix",
            "{ fediversity.podRoles.units.worker = [ ]; }",
        ),
        ("hosts/b.nix", "{ imports = [ ../common ]; }"),
        ("hosts/a-in-a-vm.nix", "{ imports = [ ./a.nix ]; }"),
    ]);
    pod_roles_in(&directory, "classify --write --no-eval hosts/a.nix").exits(0);
    pod_roles_in(&directory, "check --no-eval hosts/a.nix").exits(0);
    let read = |name| fs::read_to_string(directory.path().join(name)).unwrap();
    assert_eq!(read("common/default.nix"), common);
    assert_eq!(read("common/base.nix"), base);
    assert_has(&read("hosts/a-lists.nix"), r#"worker = [ "worker" ];"#);
}
