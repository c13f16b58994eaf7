use super::{Tree, module};
use crate::finding::Site;
use crate::node::{List, Node, SystemdService};
use crate::read::source::ModuleFiles;

/// Checks that `site` is located at the text between `«` and `»`, as for an evaluated node.
#[track_caller]
fn assert_at(site: Site, marked: &str) {
    let marked = module(marked);
    let start = marked.find('«').unwrap();
    let end = marked.find('»').unwrap() - '«'.len_utf8();
    let text = marked.replace(['«', '»'], "");
    let tree = Tree::of(&[("n.nix", &text)]);
    let files = vec!["<unknown-file>".into(), tree.0.path().join("n.nix")];
    let mut sources = ModuleFiles::empty();
    let mut node = Node::default();
    if let Site::Unit(name) = &site {
        let unit = SystemdService {
            files,
            ..SystemdService::default()
        };
        node.systemd_services.insert(name.clone(), unit);
    } else {
        sources.include(&files);
    }
    let span = sources.locate(&node, &site).expect(&marked);
    assert_eq!(span.bytes, start..end, "{marked}");
    assert_eq!(sources.text(&span.file), Some(&*text));
}

#[test]
fn an_item_is_its_string() {
    for list in [
        r#"[ "é" «"web-1"» ]"#,
        r#"let other = "web-1"; name = «"web-1"»; in lib.mkIf pkgs.x [ name ]"#,
        r#"[ "a" ] ++ lib.optionals pkgs.x (lib.unique [ «"web-1"» ])"#,
        r#"lib.mkMerge [ (lib.mkIf false [ "web-1" ]) [ «"web-1"» ] ]"#,
        r#"map (n: "w${n}") pkgs.x ++ map (n: «"web-${n}"») pkgs.x"#,
    ] {
        let body = format!(
            "{{ config = lib.mkIf pkgs.y {{ fediversity.podRoles.mainUnits = {list}; }}; }}"
        );
        assert_at(List::Main.site("web-1"), &body);
    }
}

#[test]
fn what_is_out_of_sight_is_at_the_nearest_definition() {
    assert_at(
        List::Main.site("a"),
        "{ fediversity.podRoles.«mainUnits» = pkgs.x; }",
    );
    assert_at(
        List::Role("a").site("b"),
        "{ fediversity.podRoles.«units» = pkgs.x; }",
    );
    let port = Site::option(&["fediversity", "podRoles", "roles", "a", "ports", "b"]);
    assert_at(
        port,
        "{ fediversity.podRoles.roles = pkgs.f { a.ports.«b».port = 1; }; }",
    );
}

#[test]
fn a_unit_is_where_its_name_is_made() {
    for config in [
        r#"{ systemd.services.a.after = [ "web-1" ]; systemd.services.«web-1» = { }; }"#,
        r#"lib.mkMerge [ { systemd.services.a = { }; } { systemd.services.«"web-1"» = { }; } ]"#,
        r#"{ systemd.services = lib.mapAttrs' (n: _: lib.nameValuePair «"web-${n}"» { }) pkgs.x; }"#,
        r#"{ systemd.services.«"web-${pkgs.x}"».script = ""; }"#,
        "{ systemd.«services» = pkgs.x; }",
        "{ system.services.«web-1» = pkgs.x; }",
    ] {
        let body = format!("{{ config = lib.mkIf pkgs.y ({config}); }}");
        assert_at(Site::Unit("web-1".into()), &body);
    }
}

#[test]
fn an_item_is_in_the_definition_that_wins() {
    let list = |value: &str| format!("fediversity.podRoles.mainUnits = {value} [ \"a\" ];");
    let entry = module(&format!("{{ imports = [ ./strong.nix ]; {} }}", list("")));
    let strong = module(&format!("{{ {} }}", list("lib.mkForce")));
    let tree = Tree::of(&[("n.nix", &entry), ("strong.nix", &strong)]);
    let span = tree
        .load()
        .unwrap()
        .locate(&tree.node().node, &List::Main.site("a"));
    assert!(span.unwrap().file.ends_with("strong.nix"));
}
