use super::{Tree, module};
use crate::node::Method;
use crate::read::source::TextNode;

const MAIN_UNITS: &str = "fediversity.podRoles.mainUnits";

fn has_gap(text: &TextNode, option: &str) -> bool {
    let path: Vec<_> = option.split('.').collect();
    text.gaps.touching(&path).is_some()
}

fn with_main_units(value: &str) -> TextNode {
    Tree::module(&format!("{{ {MAIN_UNITS} = {value}; }}")).node()
}

#[test]
fn literal_lists_leave_no_gap() {
    for value in [
        r#"[ "a" ] ++ ([ ] ++ [ "b" ])"#,
        r#"let a = "a"; l = [ a b ]; b = "${""}b"; in l"#,
        r#"(rec { x = [ "a" y ]; y = "b"; }).x"#,
        r#"with { a = "a"; b = "c"; }; with { b = "b"; }; [ a b ]"#,
        r#"let a = "a"; in with { a = "c"; }; [ a "b" ]"#,
        r#"let inherit ({ l = [ "a" "b" ]; }) l; in let inherit l; in l"#,
        r#"({ l = [ ]; } // { l = [ "a" "b" ]; }).l"#,
        r#"{ }.l or (if true then [ "a" "b" ] else pkgs.x)"#,
        r#"with lib; mkMerge [ (mkAfter [ "b" ]) (mkIf false [ "c" ]) (mkIf true [ "a" ]) ]"#,
        r#"let inherit (args.lib) mkMerge mkOverride; strong = mkOverride 10; in
           mkMerge [ (lib.mkForce [ "c" ]) (strong [ "a" "b" ]) (lib.mkIf pkgs.x [ "d" ]) ]"#,
        r#"[ "\a" (lib.mkIf false "c") ''b'' ]"#,
    ] {
        let text = with_main_units(value);
        assert_eq!(text.node.main_units, ["a", "b"], "{value}");
        assert!(text.gaps.touching(&[]).is_none(), "{value}");
    }
}

#[test]
fn a_computed_list_keeps_only_what_is_certain() {
    for (value, certain) in [
        (r#"[ "a" ] ++ lib.optional pkgs.x "b""#, &["a"][..]),
        (r#"[ "a" "b-${pkgs.x}" ]"#, &["a"]),
        (
            r#"lib.mkMerge [ [ "a" ] (lib.mkIf pkgs.x [ "b" ]) ]"#,
            &["a"],
        ),
        (
            r#"lib.mkMerge [ [ "a" ] (lib.mkIf pkgs.x (lib.mkForce [ ])) ]"#,
            &[],
        ),
        (r#"lib.mkMerge [ [ "a" ] (lib.id (lib.mkForce [ ])) ]"#, &[]),
        (r#"lib.mkMerge [ (lib.mkDefault [ "a" ]) pkgs.x ]"#, &[]),
        (r#"let lib = pkgs.x; in lib.mkForce [ "a" ]"#, &[]),
        (r#"with { a = "a"; }; with pkgs; [ a ]"#, &[]),
        (r#"if pkgs.x then [ "a" ] else [ "b" ]"#, &[]),
        ("let a = a; in a", &[]),
        (r#"let a = [ "a" ] ++ a ++ a; in a"#, &[]),
    ] {
        let text = with_main_units(value);
        assert_eq!(text.node.main_units, certain, "{value}");
        assert!(has_gap(&text, MAIN_UNITS), "{value}");
    }
}

#[test]
fn a_foreign_option_opens_only_what_it_can_change() {
    for (setting, units, lists) in [
        ("users.users.a.isSystemUser = true", false, false),
        (
            r#"systemd.services.a.script = "${pkgs.hello}/bin/hello""#,
            false,
            false,
        ),
        (
            r#"fileSystems."/" = { device = "/dev/a"; fsType = "ext4"; }"#,
            false,
            false,
        ),
        (
            r#"fileSystems."/" = { device = "a:/"; fsType = "nfs"; }"#,
            true,
            false,
        ),
        (
            "services = lib.mkIf false { mastodon.enable = true; }",
            false,
            false,
        ),
        ("services.mastodon.enable = true", true, false),
        ("users = pkgs.x", true, false),
        (r#""users.users".a = 1"#, true, false),
        ("fediversity.lldap.enable = true", true, true),
        (
            "imports = [ <nixpkgs/nixos/modules/profiles/minimal.nix> ]",
            true,
            true,
        ),
        (
            "fediversity.podRoles = lib.mkIf pkgs.x { mainUnit = [ ]; }",
            false,
            true,
        ),
        ("disabledModules = [ ./other.nix ]", true, true),
        ("${pkgs.x} = 1", true, true),
    ] {
        let text = Tree::module(&format!("{{ {setting}; }}")).node();
        assert_eq!(has_gap(&text, "systemd.services"), units, "{setting}");
        assert_eq!(has_gap(&text, "networking.firewall"), units, "{setting}");
        assert_eq!(has_gap(&text, MAIN_UNITS), lists, "{setting}");
    }
}

#[test]
fn units_tell_whether_they_are_enabled_and_have_a_command() {
    let text = Tree::module(
        r#"let name = "web"; in {
          systemd.services.${name} = { serviceConfig.ExecStart = pkgs.x; };
          systemd.services.off = { enable = false; script = ""; };
          systemd.services.typo.environment.A = pkgs.x;
          systemd.services.open.serviceConfig = pkgs.x;
          systemd.services.never = lib.mkIf false { script = ""; };
          systemd.services.modular.after = [ ];
          system.services.modular.process.argv = [ pkgs.x ];
        }"#,
    )
    .node();
    let units = text.node.systemd_services.iter();
    let units: Vec<_> = units
        .map(|(name, it)| (&**name, it.enable, text.units[name].is_commandless))
        .collect();
    let expected = [
        ("modular", true, false),
        ("off", false, true),
        ("open", true, false),
        ("typo", true, true),
        ("web", true, false),
    ];
    assert_eq!(units, expected);
    assert_eq!(text.node.modular_services["modular"], ["modular"]);
    assert_eq!(text.node.name, "nixos");
    assert!(text.gaps.touching(&[]).is_none());

    let text = Tree::module("{ system.services.a.imports = [ pkgs.x ]; }").node();
    assert_eq!(text.node.modular_services["a"], ["a"]);
    assert!(has_gap(&text, "system.services.a") && has_gap(&text, "systemd.services"));
}

#[test]
fn a_weak_definition_loses_to_that_of_nixos() {
    let text = Tree::module(
        r#"{
      networking.firewall.trustedInterfaces = lib.mkDefault [ "eth0" ];
      systemd.services = lib.mkDefault { a.script = ""; };
    }"#,
    )
    .node();
    assert!(
        text.node.firewall.trusted_interfaces.is_empty() && text.node.systemd_services.is_empty()
    );
}

#[test]
fn imports_are_followed_once() {
    let list = |name: &str| format!("{MAIN_UNITS} = [ \"{name}\" ];");
    let entry = module(&format!(
        r#"{{ imports = [ ./dir (./. + "/ノード b.nix") ./${{"ノード b"}}.nix {{ {} }} ]; }}"#,
        list("inline")
    ));
    let text = Tree::of(&[
        ("node.nix", &entry),
        (
            "dir/default.nix",
            &format!("{{ config.{MAIN_UNITS} = import ../list.nix; }}"),
        ),
        ("list.nix", r#"[ "dir" ]"#),
        (
            "ノード b.nix",
            &format!("a: a.lib.mkMerge [ {{ {} }} ]", list("spaced")),
        ),
    ])
    .node();
    assert_eq!(text.node.main_units, ["inline", "spaced", "dir"]);
    assert!(text.gaps.touching(&[]).is_none());
}

#[test]
fn the_projects_own_module_is_known() {
    let module = concat!(env!("CARGO_MANIFEST_DIR"), "/modules/k8s-pod.nix");
    let tree = Tree::module(&format!("{{ imports = [ (/. + {module:?}) ]; }}"));
    let text = tree.load().unwrap().node(Method::Machine).unwrap();
    assert_eq!(text.node.method, Method::K8s);
    assert!(text.gaps.touching(&[]).is_none());
}

#[test]
fn what_the_module_system_refuses_is_refused() {
    for (setting, message) in [
        (
            "mainUnit = [ ]",
            "2:24: there is no option `fediversity.podRoles.mainUnit`; the nearest is `mainUnits`",
        ),
        ("roles.a.replica = 2", "the nearest is `replicas`"),
        (
            r#"mainUnits = "a""#,
            r#"2:36: `fediversity.podRoles.mainUnits` needs a list here, not `"a"`"#,
        ),
        ("mainUnits = [ 1 ]", "needs a string here, not `1`"),
        ("roles.a.replicas = -1", "needs an integer from 0 to"),
        (
            r#"roles.a.replicas = "${pkgs.x}""#,
            "needs an integer from 0 to",
        ),
        (
            r#"roles.a.ports.b.protocol = "UDP""#,
            "ports.b.port` needs a value",
        ),
        (
            "roles.a.replicas = lib.mkMerge [ 1 2 ]",
            "2:59: `fediversity.podRoles.roles.a.replicas` has conflicting definitions: `2` here, and `1` at node.nix:2:57",
        ),
    ] {
        let error = Tree::module(&format!("{{ fediversity.podRoles.{setting}; }}")).error();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn a_large_node_is_read_in_full() {
    let unit = |n| format!("systemd.services.u{n} = common // {{ script = \"${{pkgs.x}}\"; }};\n");
    let role = |n| {
        format!("fediversity.podRoles = {{ roles.r{n} = {{ }}; units.r{n} = [ \"u{n}\" ]; }};\n")
    };
    let entries: String = (0..10_000).map(unit).chain((0..500).map(role)).collect();
    let text = Tree::module(&format!("let common.after = [ ]; in {{ {entries} }}")).node();
    assert_eq!(
        (text.node.systemd_services.len(), text.node.units.len()),
        (10_000, 500)
    );
    assert!(text.gaps.touching(&[]).is_none());
}
