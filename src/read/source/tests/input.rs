use std::fs;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::Tree;
use crate::node::Method;

fn error(text: &str) -> String {
    Tree::of(&[("n.nix", text)]).error()
}

#[test]
fn a_bad_file_is_refused_with_its_cause_and_place() {
    for (text, message) in [
        ("", "1:1: syntax error: unexpected end of file"),
        ("{\n  é = 1;\n}", "2:3: syntax error: the character U+00E9"),
        (
            "{\n  a = \"é\"\n}",
            "3:1: syntax error: unexpected `}`, expected `;`",
        ),
        (
            "{\r\n  a = ( 1 ];\r\n}",
            "2:11: syntax error: unexpected `]`",
        ),
        (
            "{\n  a = \"x;\n}",
            "2:7: syntax error: this `\"` is never closed",
        ),
        ("{ a = [ ];", "1:1: syntax error: this `{` is never closed"),
        ("{\u{a0}}", "1:2: syntax error: the character U+00A0"),
        ("\u{feff}{ }", "1:1: Nix refuses a byte order mark"),
        ("# a\r{ }", "1:4: a line ends in CR alone"),
        (
            "{ a.b = 1; a = { b = 2; }; }",
            "1:18: `b` is already defined",
        ),
        ("{ a = lib.mkForce 1; }", "1:7: undefined variable `lib`"),
        ("[ ]", "1:1: a list is not a module"),
        (
            "{ config = { }; a = 1; }",
            "1:17: `a` stands beside `config`",
        ),
        (
            "{ imports = [ ./gone.nix ]; }",
            "1:15: cannot read gone.nix",
        ),
        (
            "{ networking.hostName = import ./gone.nix; }",
            "1:25: cannot read gone.nix",
        ),
        (
            "{ imports = [ ./n.nix ]; }",
            "1:15: import cycle: n.nix imports n.nix",
        ),
        ("import ./n.nix", "1:1: import cycle"),
    ] {
        let error = error(text);
        assert!(error.starts_with(&format!("n.nix:{message}")), "{error}");
    }
}

#[test]
fn a_cycle_names_its_files() {
    let tree = Tree::of(&[
        ("a.nix", "{ imports = [ ./b.nix ]; }"),
        ("b.nix", "{ imports = [ ./c.nix ]; }"),
        ("c.nix", "{ imports = [ (import ./b.nix) ]; }"),
    ]);
    let expected = "c.nix:1:16: import cycle: b.nix imports c.nix imports b.nix";
    assert_eq!(tree.error(), expected);
}

#[test]
fn other_encodings_and_huge_files_are_refused() {
    let tree = Tree::of(&[("n.nix", "")]);
    let path = tree.0.path().join("n.nix");
    fs::write(&path, b"{\n # caf\xe9\n}").unwrap();
    assert!(tree.error().starts_with("n.nix:2:7: the file is not UTF-8"));
    fs::File::create(&path).unwrap().set_len(1 << 30).unwrap();
    assert_eq!(tree.error(), "n.nix is larger than the limit of 16 MiB");
}

#[test]
fn crlf_gives_the_same_node() {
    let text = "{\n  # a\n  fediversity.podRoles.mainUnits = [\n    \"a\nb\" # c\n  ];\n}\n";
    let text = Tree::of(&[("n.nix", &text.replace('\n', "\r\n"))]).node();
    assert_eq!(text.node.main_units, ["a\nb"]);
}

/// Reads a text in every way, on the small stack of a test.
fn read(text: &str) -> anyhow::Result<()> {
    let sources = Tree::of(&[("n.nix", text)]).load()?;
    sources.lists_that_read_units();
    sources.node(Method::K8s).map(drop)
}

#[test]
fn no_depth_overflows_the_stack() {
    for (before, core, after) in [
        ("[", "", "]"),
        ("(", "x", ")"),
        ("{ a = ", "x", "; }"),
        ("\"${", "x", "}\""),
        ("let a = ", "x", "; in a"),
        ("let a = x; in ", "x", ""),
        ("with x; ", "x", ""),
        ("assert x; ", "x", ""),
        ("a: ", "x", ""),
        ("if x then x else ", "x", ""),
        ("[ ] ++ ", "x", ""),
        ("x // ", "x", ""),
        ("x -> ", "x", ""),
        ("! ", "x", ""),
        ("- ", "x", ""),
        ("x.a or ", "x", ""),
        ("", "x", " x"),
        ("", "x", " + x - x"),
        ("", "x", " ? a"),
        ("", "x", ".a"),
        ("x.mkMerge [ (", "x", ") ]"),
        ("(", "x", " x x x x x x x x x)"),
    ] {
        let text = |count| {
            let value = format!("{}{core}{}", before.repeat(count), after.repeat(count));
            format!(
                "{{ lib, ... }}: let x = lib; in {{ fediversity.podRoles.mainUnits = {value}; }}"
            )
        };
        for count in [190, 490, 990] {
            let _ = read(&text(count));
        }
        let error = read(&text(60_000)).unwrap_err().to_string();
        assert!(error.contains("the limit of"), "{before}{after}: {error}");
    }
    let path = |count| format!("{{ a{} = 1; }}", ".a".repeat(count));
    read(&path(190)).unwrap();
    let _ = read(&path(990));
    assert!(read(&path(60_000)).is_err());
}

#[test]
fn bindings_that_chain_or_double_end_as_unknown() {
    for (link, count) in [
        ("A", 5000),
        ("A ++ A", 200),
        ("lib.mkMerge [ A A ]", 200),
        ("[ \"${A}${A}\" ]", 200),
        ("{ b = A; }.b", 5000),
        ("(f: f (f A)) (x: x ++ x)", 200),
    ] {
        let binding = |n: usize| format!("a{} = {};\n", n + 1, link.replace('A', &format!("a{n}")));
        let bindings: String = (0..count).map(binding).collect();
        let tree = Tree::module(&format!(
            "let a0 = [ \"a\" ]; {bindings} in {{ fediversity.podRoles.mainUnits = a{count}; }}"
        ));
        let sources = tree.load().unwrap();
        assert!(sources.lists_that_read_units().is_empty());
        let text = sources.node(Method::K8s).unwrap();
        assert!(text.gaps.touching(&["fediversity"]).is_some(), "{link}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_module_is_read_or_refused_with_a_place(
        cuts in prop::collection::vec((any::<prop::sample::Index>(), 0..4usize, "[]\\[{}()\"'$;=.:@?/\\\\#é\r ]{0,2}"), 1..3),
    ) {
        let mut text: Vec<char> = r#"{ lib, x ? 1, ... }@a: with lib; let inherit (a) b; c.d = ./e/${b}.nix; in
            rec { fediversity.podRoles = mkIf (a ? f.g) { mainUnits = [ "h${x}" ''i''${'' ] ++ c.j or [ ]; }; }"#.chars().collect();
        for (at, length, new) in cuts {
            let at = at.index(text.len() - length);
            text.splice(at..at + length, new.chars());
        }
        if let Err(error) = read(&text.into_iter().collect::<String>()) {
            prop_assert!(error.to_string().contains("n.nix:"), "{error}");
        }
    }
}
