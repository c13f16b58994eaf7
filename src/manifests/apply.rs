//! The command that applies the manifests, and deletes what an earlier plan of the node left.

use pod_spec::handover::{layout_name, ledger_name};

use super::additions::PRUNED_KINDS;
use super::object::{node_selector, selector_text};
use crate::node::Node;

pub fn script(node: &Node) -> String {
    let claims: Vec<_> = node
        .k8s
        .volumes
        .keys()
        .map(|it| node.claim_of(it))
        .collect();
    let values = [
        ("namespace", node.k8s.namespace.clone()),
        ("selector", selector_text(&node_selector(node))),
        ("pruned_kinds", PRUNED_KINDS.trim_end().into()),
        ("layout", layout_name(&node.name)),
        ("ledger", ledger_name(&node.name)),
        ("claims", claims.join(" ")),
    ];
    let blank = values.each_ref().map(|(name, _)| format!("{name}=''"));
    let filled = values.map(|(name, value)| format!("{name}={}", quoted(&value)));
    let (head, tail) = include_str!("apply.sh")
        .split_once(&blank.join(" "))
        .expect("the script has a line with these variables");
    format!("{head}{}{tail}", filled.join("\n"))
}

pub fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}
