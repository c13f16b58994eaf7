//! Writes random modules, which say a few things in many ways.

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

pub struct Writer {
    random: TestRng,
    /// Whether the text may hold what only Nix can read.
    pub computes: bool,
}

impl Writer {
    pub fn new(seed: u8) -> Self {
        Self {
            random: TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]),
            computes: false,
        }
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.random.next_u32() as usize % bound
    }

    pub fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.below(choices.len())]
    }

    /// The same value, through a binding.
    fn disguise(&mut self, value: String) -> String {
        let forms = [
            "(let v = @; in v)",
            "(rec { a = b; b = @; }).a",
            "(with { w = @; }; with { }; w)",
            "(let inherit ({ i = @; }) i; in i)",
            "({ u = 0; } // { u = @; }).u",
            "({ }.o or (@))",
            "(if false then 0 else @)",
        ];
        match self.below(12) {
            0 | 1 => self.pick(&forms).replace('@', &value),
            2 if self.computes => format!("(lib.id {value})"),
            _ => value,
        }
    }

    pub fn list(&mut self, choices: &[&str]) -> String {
        let mut parts = Vec::new();
        for _ in 0..=self.below(2) {
            let mut items = String::new();
            for _ in 0..self.below(3) {
                let item = format!("\"{}\"", self.pick(choices));
                items += &format!("{} ", self.disguise(item));
            }
            parts.push(self.disguise(format!("[ {items}]")));
        }
        format!("({})", parts.join(" ++ "))
    }

    /// A string of either kind, with escapes and uneven lines.
    pub fn string(&mut self) -> String {
        let shared = [
            "a", "é", " ", "  ", "\n", "\n  ", "\r\n", "\t", "$ ", "$${", "${\"x\"}",
        ];
        let (quote, own) = match self.below(2) {
            0 => ("\"", ["\\n", "\\\"", "\\${", "\\\\", "''", "\\q"]),
            _ => ("''", ["''\\n", "'''", "''${", "\\", "\"", "''\\ "]),
        };
        let pieces = [&shared[..], &own].concat();
        let mut text = |count| (0..count).map(|_| self.pick(&pieces)).collect::<String>();
        format!("{quote}{}z{}{quote}", text(4), text(4))
    }

    fn condition(&mut self) -> &'static str {
        let conditions = ["true", "true", "false", "(1 == 1)", "(1 == 2)"];
        self.pick(&conditions[..if self.computes { 5 } else { 3 }])
    }

    /// `path = value;`, with properties at any level. Only one priority stands on each way down.
    pub fn definition(&mut self, path: &str, mut value: String, is_list: bool) -> String {
        let mut is_plain = true;
        if is_list && self.below(4) == 0 {
            let order = self.pick(&["mkBefore", "mkAfter", "mkOrder 700"]);
            value = format!("(lib.{order} {value})");
        }
        for name in path.rsplit('.') {
            if (is_plain || self.computes) && self.below(7) == 0 {
                let priority = ["mkForce", "mkDefault", "mkOverride 100", "mkOverride 70"];
                value = format!("(lib.{} {value})", self.pick(&priority));
                is_plain = false;
            }
            let wrapped = match self.below(14) {
                0 => format!("(lib.mkIf {} {value})", self.condition()),
                1 => format!("(with lib; mkMerge [ {value} ])"),
                2 => format!(
                    "(if {} then {value} else lib.mkMerge [ ])",
                    self.condition()
                ),
                _ => value.clone(),
            };
            is_plain &= wrapped == value;
            value = self.disguise(wrapped);
            value = match (self.below(2), value.strip_prefix("{ ")) {
                (0, Some(entry)) => format!("{{ {name}.{entry}"),
                _ => format!("{{ {name} = {value}; }}"),
            };
        }
        value
    }

    /// The files of a node, which spread the definitions over modules of each kind.
    pub fn files(&mut self, definitions: Vec<String>) -> [(&'static str, String); 3] {
        let mut shares = [const { Vec::new() }; 4];
        for definition in definitions {
            shares[self.below(4)].push(definition);
        }
        let [own, inline, near, far] = shares.map(|share| share.join("\n"));
        let module = |imports: &str, merged: &str| {
            format!(
                "{{ lib, ... }}: {{ imports = [ {imports} ]; config = lib.mkMerge [\n{merged}\n]; }}"
            )
        };
        [
            (
                "node.nix",
                module(&format!("./near.nix {inline} ./near.nix"), &own),
            ),
            ("near.nix", module("./far.nix", &near)),
            ("far.nix", module("", &far)),
        ]
    }
}
