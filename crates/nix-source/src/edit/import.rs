//! Adds an import to a module.

use std::path::{Component, Path};

use rnix::{SyntaxKind, SyntaxNode};

use super::layout::{Layout, quote};

/// The text of the module in `file`, with `imported` among its imports. Both paths are absolute.
pub fn with_import(file: &Path, text: &str, imported: &Path) -> Option<String> {
    let path = path_expression(file.parent()?, imported)?;
    let mut layout = Layout::new(text);
    let module = body(rnix::Root::parse(text).syntax().first_child()?, true)?;
    let is_imports = |entry: &SyntaxNode| {
        entry
            .first_child()
            .is_some_and(|name| name.text() == "imports")
    };
    let is_inherited = |entry: SyntaxNode| {
        entry.kind() == SyntaxKind::NODE_INHERIT
            && entry.children().any(|it| it.text() == "imports")
    };
    let range = |node: &SyntaxNode| node.text_range().into();
    if module.kind() != SyntaxKind::NODE_ATTR_SET || module.children().any(is_inherited) {
        layout.surround(
            range(&module),
            "{ imports = [ (",
            &format!(") {path} ]; }}"),
        );
    } else if let Some(entry) = module.children().find(is_imports) {
        let value = body(entry.last_child()?, false)?;
        let mut lists = [value.clone()].into_iter().chain(
            value
                .children()
                .filter(|_| value.kind() == SyntaxKind::NODE_BIN_OP),
        );
        match lists.find(|it| it.kind() == SyntaxKind::NODE_LIST) {
            Some(list) => layout.append(&list, vec![path]),
            None => layout.surround(range(&value), &format!("[ {path} ] ++ ("), ")"),
        }
    } else {
        layout.append(&module, vec![format!("imports = [ {path} ];")]);
    }
    Some(layout.finish())
}

/// Whether the module in `file` has the path that [`with_import`] would add.
pub fn imports(file: &Path, text: &str, imported: &Path) -> bool {
    let path = file
        .parent()
        .and_then(|directory| path_expression(directory, imported));
    let mut nodes = rnix::Root::parse(text).syntax().descendants();
    path.is_some_and(|path| nodes.any(|node| node.text() == path.as_str()))
}

/// What an expression comes to after its `let`, `with` and, for a module, its arguments.
fn body(mut node: SyntaxNode, mut is_module: bool) -> Option<SyntaxNode> {
    use SyntaxKind::{NODE_ASSERT, NODE_LAMBDA, NODE_LET_IN, NODE_PAREN, NODE_WITH};
    loop {
        match node.kind() {
            NODE_LAMBDA if is_module => is_module = false,
            NODE_ASSERT | NODE_LET_IN | NODE_PAREN | NODE_WITH => {}
            _ => return Some(node),
        }
        node = node.last_child()?;
    }
}

/// A path of Nix that leads from `directory` to `file`.
fn path_expression(directory: &Path, file: &Path) -> Option<String> {
    let pairs = directory.components().zip(file.components());
    let shared = pairs.take_while(|(one, other)| one == other).count();
    let up = directory
        .components()
        .skip(shared)
        .map(|_| Component::ParentDir);
    let relative: std::path::PathBuf = up.chain(file.components().skip(shared)).collect();
    let relative = relative.to_str()?;
    let is_plain = relative
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "._-+/".contains(c));
    Some(match (is_plain, relative.starts_with("../")) {
        (true, true) => relative.into(),
        (true, false) => format!("./{relative}"),
        (false, _) => format!("(./. + {})", quote(&format!("/{relative}"))),
    })
}
