//! Reads and lays out single definitions, such as `a.b = { c = [ 1 2 ]; };`.

use rnix::{SyntaxKind, SyntaxNode};

fn parse(definition: &str) -> Option<SyntaxNode> {
    let root = rnix::Root::parse(&format!("{{ {definition} }}"));
    root.errors().is_empty().then_some(())?;
    root.syntax().first_child()?.first_child()
}

/// The text of its attribute path, and that of its value.
pub fn split_definition(definition: &str) -> Option<(String, String)> {
    let entry = parse(definition)?;
    Some((
        entry.first_child()?.to_string(),
        entry.last_child()?.to_string(),
    ))
}

/// One list with the elements of both, if both values are lists in brackets.
pub fn joined_lists(one: &str, other: &str) -> Option<String> {
    let mut items = Vec::new();
    for text in [one, other] {
        let list = rnix::Root::parse(text).syntax().first_child();
        for item in list
            .filter(|it| it.kind() == SyntaxKind::NODE_LIST)?
            .children()
        {
            let item = format!("{item} ");
            if !items.contains(&item) {
                items.push(item);
            }
        }
    }
    Some(format!("[ {}]", items.concat()))
}

/// The lines of a definition as nixfmt lays it out: a set, or a list of several, has a line for
/// each part.
pub fn expanded(definition: &str) -> Vec<String> {
    parse(definition).map_or_else(|| vec![definition.into()], |entry| lines(&entry))
}

fn lines(node: &SyntaxNode) -> Vec<String> {
    let parts: Vec<_> = node.children().collect();
    let after = |head: String, value: &SyntaxNode, end: &str| {
        let mut lines = lines(value);
        lines[0].insert_str(0, &head);
        lines.last_mut().into_iter().for_each(|line| *line += end);
        lines
    };
    let between = |open: &str, close: &str| {
        let inner = parts.iter().flat_map(lines).map(|line| format!("  {line}"));
        [open.into()]
            .into_iter()
            .chain(inner)
            .chain([close.into()])
            .collect()
    };
    match (node.kind(), &parts[..]) {
        (SyntaxKind::NODE_ATTRPATH_VALUE, [path, value]) => after(format!("{path} = "), value, ";"),
        (SyntaxKind::NODE_APPLY, [function, value]) => after(format!("{function} "), value, ""),
        (SyntaxKind::NODE_ATTR_SET, [_, ..]) => between("{", "}"),
        (SyntaxKind::NODE_LIST, [only]) if lines(only).len() > 1 => between("[", "]"),
        (SyntaxKind::NODE_LIST, [_, _, ..]) => between("[", "]"),
        _ => vec![node.to_string()],
    }
}
