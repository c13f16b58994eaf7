//! The command that applies the manifests, and deletes what an earlier plan of the node left.

use super::additions::PRUNED_KINDS;
use super::object::{node_selector, selector_text};
use crate::node::Node;

pub fn script(node: &Node) -> String {
    let (head, tail) = include_str!("apply.sh")
        .split_once("namespace=@NAMESPACE@\nselector=@SELECTOR@\npruned_kinds=@KINDS@")
        .expect("the script has these three lines");
    let namespace = quoted(&node.k8s.namespace);
    let selector = quoted(&selector_text(&node_selector(node)));
    let kinds = quoted(PRUNED_KINDS.trim_end());
    format!("{head}namespace={namespace}\nselector={selector}\npruned_kinds={kinds}{tail}")
}

pub fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}
