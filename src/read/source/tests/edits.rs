use super::{Tree, module};
use crate::node::List;
use crate::read::source::Addition;

/// The text with `names` added to `list`, unless that is left to the operator.
fn edited(text: &str, list: List, names: &[&str]) -> Option<String> {
    let tree = Tree::of(&[("n.nix", text)]);
    let additions = [Addition {
        option: list.option(),
        names: names.to_vec(),
        merges: None,
    }];
    let mut edits = tree.load().unwrap().edit(&additions, &|_| true).unwrap();
    assert_eq!(edits.left.len() + edits.rewrites.len(), 1);
    edits.rewrites.pop().map(|rewrite| rewrite.new)
}

/// Checks that the edit inserts just the text between `«` and `»`, with either line end.
#[track_caller]
fn assert_inserts(list: List, names: &[&str], marked: &str) {
    for end in ["\n", "\r\n"] {
        let marked = module(marked).replace('\n', end);
        let (before, rest) = marked.split_once('«').unwrap();
        let (inserted, after) = rest.split_once('»').unwrap();
        let new = edited(&[before, after].concat(), list, names);
        assert_eq!(new, Some([before, inserted, after].concat()));
    }
}

#[test]
fn a_list_grows_in_its_own_layout() {
    for list in [
        r#"[ "a"« "x"» ]"#,
        r#"[« "x" »]"#,
        r#"lib.mkForce [ "a" /* é */« "x"» ]"#,
        "[\n\t\t\"a\" # why\n\t\t# \"b\"\n«\t\t\"x\"\n»\t]",
        r#"[ "a" ] ++ [ "b"« "x"» ]"#,
        r#"let names = [ "a"« "x"» ]; in names"#,
        r#"lib.mkMerge [ [ "a"« "x"» ] (lib.mkDefault [ ]) (lib.mkIf pkgs.x [ ]) ]"#,
    ] {
        let body = format!("{{ fediversity.podRoles.mainUnits = {list}; }}");
        assert_inserts(List::Main, &["x"], &body);
    }
    let quoted = r#"{ fediversity.podRoles.mainUnits = [« "a\\x2d\${b}\""» ]; }"#;
    assert_inserts(List::Main, &["a\\x2d${b}\""], quoted);
}

#[test]
fn a_new_list_stands_beside_its_siblings() {
    for body in [
        "{\n  fediversity.podRoles = {\n    roles.a = { };\n«    mainUnits = [\n      \"x\"\n      \"y\"\n    ];\n»  };\n}",
        "{\n fediversity.podRoles.roles.a = { }; # c\n« fediversity.podRoles.mainUnits = [\n  \"x\"\n  \"y\"\n ];\n» a = 1;\n}",
        "{ config = lib.mkMerge [ { a = 1; } { fediversity = { k8s = { };« podRoles.mainUnits = [ \"x\" \"y\" ];» }; } ]; }",
        "{« fediversity.podRoles.mainUnits = [ \"x\" \"y\" ];» }",
    ] {
        assert_inserts(List::Main, &["x", "y"], body);
    }
    let role = "{ fediversity.podRoles.units = { a = [ ];« \"in\" = [ \"x\" ];» }; }";
    assert_inserts(List::Role("in"), &["x"], role);
}

#[test]
fn what_is_computed_or_shared_is_left_alone() {
    for body in [
        "{ fediversity.podRoles.units.a = map toString [ 1 ]; }",
        r#"{ fediversity.podRoles.units.a = [ "a" ] ++ pkgs.x; }"#,
        "{ fediversity.podRoles.units.a = lib.mkIf pkgs.x [ ]; }",
        "{ fediversity.podRoles.units = lib.mkDefault { b = [ ]; }; }",
        "{ fediversity.podRoles = pkgs.x; }",
        "let l = [ ]; in { fediversity.podRoles.units.a = l; systemd.services.b.after = l; }",
        "let s.l = [ ]; in { fediversity.podRoles.units.a = s.l; other = s; }",
    ] {
        assert_eq!(
            edited(&module(body), List::Role("a"), &["x"]),
            None,
            "{body}"
        );
    }
}

#[test]
fn an_import_goes_where_the_module_has_its_imports() {
    for marked in [
        "{ imports = [ ./a.nix« ./pods.nix» ]; }",
        "{ lib, ... }: let a = 1; in with lib; {\n  imports = [\n    ./a.nix # why\n«    ./pods.nix\n»  ];\n}",
        "{ imports = more ++ [ ./a.nix« ./pods.nix» ]; }",
        "{ imports = «[ ./pods.nix ] ++ (»if a then b else c«)»; }",
        "{\r\n  a = 1;\r\n«  imports = [ ./pods.nix ];\r\n»}",
        "«{ imports = [ (»import ./a.nix \"b\"«) ./pods.nix ]; }»",
        "_: «{ imports = [ (»{ inherit imports; }«) ./pods.nix ]; }»",
    ] {
        let parts: Vec<_> = marked.split(['«', '»']).collect();
        let old: String = parts.iter().step_by(2).copied().collect();
        let (file, imported) = (
            "/etc/nixos/node.nix".as_ref(),
            "/etc/nixos/pods.nix".as_ref(),
        );
        let new = nix_source::with_import(file, &old, imported).unwrap();
        assert_eq!(new, parts.concat());
        assert!(
            nix_source::imports(file, &new, imported) && !nix_source::imports(file, &old, imported)
        );
    }
    let far = nix_source::with_import("/a/b/n.nix".as_ref(), "{ }", "/a/${é} x.nix".as_ref());
    assert_eq!(
        far.unwrap(),
        r#"{ imports = [ (./. + "/../\${é} x.nix") ]; }"#
    );
}
