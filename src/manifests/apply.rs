//! The command that applies the manifests, and deletes what an earlier plan of the node left.

use super::object::{node_selector, selector_text};
use crate::node::Node;

pub fn script(node: &Node) -> String {
    let (head, tail) = include_str!("apply.sh")
        .split_once("namespace=@NAMESPACE@\nselector=@SELECTOR@")
        .expect("the script has these two lines");
    let namespace = quoted(&node.k8s.namespace);
    let selector = quoted(&selector_text(&node_selector(node)));
    format!("{head}namespace={namespace}\nselector={selector}{tail}")
}

pub fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}
