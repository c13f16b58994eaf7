use super::{Tree, module};

/// The lists that are reported, without `fediversity.podRoles.`.
fn reported(tree: &Tree) -> Vec<String> {
    let findings = tree.load().unwrap().lists_that_read_units();
    let list = |subject: &str| subject["fediversity.podRoles.".len()..].to_owned();
    findings.iter().map(|it| list(&it.subject)).collect()
}

fn reads(value: &str) -> bool {
    let text = module(&format!("{{ fediversity.podRoles.mainUnits = {value}; }}"));
    let helper = "{ c }: builtins.attrNames c.systemd.services";
    reported(&Tree::of(&[("n.nix", &text), ("names.nix", helper)])) == ["mainUnits"]
}

#[test]
fn a_read_is_found_through_any_binding() {
    for value in [
        "builtins.attrNames config.systemd.services",
        r#"[ config."systemd".${"services"}.a.name ]"#,
        "let all = config.systemd.services; names = lib.attrNames all; in names",
        "let c = config; s = c.systemd; in lib.attrNames s.services",
        "lib.attrNames args.config.systemd.services",
        "let inherit (config.systemd) services; in lib.attrNames services",
        "with config.systemd; with lib; attrNames services",
        "with config; lib.attrNames systemd.services",
        "with config.systemd.services; [ a.name ]",
        "(c: lib.attrNames c.systemd.services) config",
        "({ systemd, ... }: lib.attrNames systemd.services) config",
        "({ c ? config }: lib.attrNames c.systemd.services) { }",
        "import ./names.nix { c = config; }",
        "lib.attrNames (config.systemd.services or { })",
        "pkgs.a or (lib.attrNames config.systemd.services)",
        r#"lib.optional (config.systemd.services ? a) "a""#,
        r#"if config ? systemd.services.a then [ "a" ] else [ ]"#,
        r#"lib.filter (name: config.systemd.services.${name}.enable) [ "a" ]"#,
        r#"[ "${config.systemd.services.a.description}" ]"#,
        "lib.attrNames ({ a = 1; } // config.systemd.services)",
    ] {
        assert!(reads(value), "{value}");
    }
}

#[test]
fn what_only_looks_like_a_read_is_none() {
    for value in [
        r#"[ "config.systemd.services" ]"#,
        "lib.attrNames config.services.mastodon.sidekiqProcesses",
        "lib.attrNames config.systemd.timers",
        "lib.attrNames config.containers.a.config.systemd.services",
        "let config.systemd.services.a = 1; in lib.attrNames config.systemd.services",
        "let services = { }; in with config.systemd; lib.attrNames services",
        "with config.systemd; with { services = { }; }; lib.attrNames services",
        "let unused = config.systemd.services; in [ ]",
        "{ a = config.systemd.services; b = [ ]; }.b",
        "(config: lib.attrNames config.systemd.services) pkgs.a",
        "lib.concatMap ({ config, ... }: lib.attrNames config.systemd.services) pkgs.a",
        "(unused: [ ]) config.systemd.services",
        "import ./names.nix { c = pkgs.a; }",
        r#"lib.optional (config.systemd ? services) "a""#,
        "let f = x: f x ++ f [ x ]; in f config",
    ] {
        assert!(!reads(value), "{value}");
    }
}

#[test]
fn each_list_is_named() {
    let names = "(lib.attrNames config.systemd.services)";
    let has = "(config.systemd.services ? a)";
    for (body, lists) in [
        (
            format!(
                "fediversity.podRoles = {{ units.a = {names}; units.b = [ ]; sharedUnits = {names}; readinessExempt = {names}; }};"
            ),
            &["units.a", "sharedUnits"][..],
        ),
        (
            format!("fediversity.podRoles.units = lib.genAttrs {names} lib.singleton;"),
            &["units"],
        ),
        (
            format!("config = lib.mkIf {has} {{ fediversity.podRoles.mainUnits = [ ]; }};"),
            &["mainUnits"],
        ),
        (
            format!(
                "config = lib.mkMerge [ (lib.mkIf {has} {{ a = 1; }}) {{ fediversity.podRoles.mainUnits = [ ]; }} ];"
            ),
            &[],
        ),
        (
            format!(
                "imports = [ ({{ config, ... }}: {{ config.fediversity.podRoles.mainUnits = {names}; }}) ];"
            ),
            &["mainUnits"],
        ),
    ] {
        assert_eq!(
            reported(&Tree::module(&format!("{{ {body} }}"))),
            lists,
            "{body}"
        );
    }
}
