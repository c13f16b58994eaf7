//! Inserts text in the layout that a list or a set already has. Nothing is ever removed.

use std::ops::Range;

use rnix::{SyntaxKind, SyntaxNode, TextRange, TextSize};

pub struct Layout<'a> {
    text: &'a str,
    tree: SyntaxNode,
    insertions: Vec<(usize, String)>,
}

/// `text` as a Nix string literal.
pub fn quote(text: &str) -> String {
    let mut literal = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' | '$' => literal.extend(['\\', c]),
            '\r' => literal.push_str("\\r"),
            _ => literal.push(c),
        }
    }
    literal + "\""
}

/// `path = [ names ];`, with one name a line if there are several. `step` indents them.
pub fn definition(path: &[&str], names: &[&str], step: &str) -> Vec<String> {
    let attribute = |name: &&str| {
        let kinds: Vec<_> = rnix::tokenize(name).map(|(kind, _)| kind).collect();
        match kinds[..] {
            [SyntaxKind::TOKEN_IDENT] => name.to_string(),
            _ => quote(name),
        }
    };
    let path = path.iter().map(attribute).collect::<Vec<_>>().join(".");
    if let [name] = names {
        return vec![format!("{path} = [ {} ];", quote(name))];
    }
    let names = names.iter().map(|name| format!("{step}{}", quote(name)));
    let mut lines = vec![format!("{path} = [")];
    lines.extend(names);
    lines.push("];".into());
    lines
}

impl<'a> Layout<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            text,
            tree: rnix::Root::parse(text).syntax(),
            insertions: Vec::new(),
        }
    }

    fn node(&self, bytes: &Range<usize>) -> SyntaxNode {
        let size = |offset: usize| TextSize::new(offset as u32);
        let range = TextRange::new(size(bytes.start), size(bytes.end));
        let element = self.tree.covering_element(range);
        element.into_node().expect("brackets are a node")
    }

    fn line_start(&self, at: usize) -> usize {
        self.text[..at].rfind('\n').map_or(0, |end| end + 1)
    }

    /// The white space at the start of the line of `at`.
    fn indent(&self, at: usize) -> &'a str {
        let line = &self.text[self.line_start(at)..at];
        &line[..line.len() - line.trim_start().len()]
    }

    fn starts_line(&self, at: usize) -> bool {
        self.line_start(at) + self.indent(at).len() == at
    }

    /// One level of indentation: that of the first line that has any.
    fn step(&self) -> &'a str {
        let indents = self.text.lines().filter_map(|line| {
            let end = line.find(|c| c != ' ' && c != '\t')?;
            Some(&line[..end]).filter(|indent| !indent.is_empty() && !line[end..].starts_with('*'))
        });
        indents.into_iter().next().unwrap_or("  ")
    }

    /// Inserts whole lines at the start of a line. They end as the line before does.
    fn insert_lines(&mut self, at: usize, indent: &str, lines: Vec<String>) {
        let end = if self.text[..at].ends_with("\r\n") {
            "\r\n"
        } else {
            "\n"
        };
        let lines = lines.iter().map(|line| format!("{indent}{line}{end}"));
        self.insertions.push((at, lines.collect()));
    }

    /// Adds `lines` before the closing bracket of `node`: as lines, if that starts one.
    pub fn append(&mut self, node: &SyntaxNode, lines: Vec<String>) {
        let close = usize::from(node.text_range().end()) - 1;
        if self.starts_line(close) {
            let starts = node
                .children()
                .map(|child| usize::from(child.text_range().start()));
            let indent = match starts.filter(|&at| self.starts_line(at)).last() {
                Some(at) => self.indent(at).to_owned(),
                None => format!("{}{}", self.indent(close), self.step()),
            };
            return self.insert_lines(self.line_start(close), &indent, lines);
        }
        let at = self.text[..close].trim_end().len();
        let words: String = lines
            .iter()
            .map(|line| format!(" {}", line.trim()))
            .collect();
        let is_tight = at == close && node.first_child().is_none();
        self.insertions
            .push((at, words + if is_tight { " " } else { "" }));
    }

    pub fn surround(&mut self, bytes: Range<usize>, before: &str, after: &str) {
        self.insertions
            .extend([(bytes.start, before.into()), (bytes.end, after.into())]);
    }

    pub fn extend_list(&mut self, bytes: Range<usize>, names: &[&str]) {
        let lines = names.iter().map(|name| quote(name)).collect();
        self.append(&self.node(&bytes), lines);
    }

    /// Defines lists, by path and names, in a set: after the entry whose path is most like theirs.
    pub fn extend_set(&mut self, bytes: Range<usize>, lists: &[(&[&str], &[&str])]) {
        let set = self.node(&bytes);
        let (path, step) = (lists[0].0, self.step());
        let lines = lists
            .iter()
            .flat_map(|(path, names)| definition(path, names, step));
        let lines = lines.collect();
        let shared_names = |entry: &SyntaxNode| {
            let names = entry.first_child().into_iter().flat_map(|it| it.children());
            names
                .zip(path)
                .take_while(|(name, ours)| name.text() == **ours)
                .count()
        };
        let sibling = set
            .children()
            .max_by_key(shared_names)
            .filter(|it| shared_names(it) > 0);
        let line_after = sibling.and_then(|entry| {
            let Range { start, end } = entry.text_range().into();
            let (rest, _) = self.text[end..].split_once('\n')?;
            let ends_line = rest.trim().is_empty() || rest.trim_start().starts_with('#');
            (ends_line && self.starts_line(start))
                .then(|| (end + rest.len() + 1, self.indent(start)))
        });
        match line_after {
            Some((at, indent)) => self.insert_lines(at, indent, lines),
            None => self.append(&set, lines),
        }
    }

    pub fn finish(mut self) -> String {
        self.insertions.sort_by_key(|&(at, _)| at);
        let (mut new, mut copied) = (String::new(), 0);
        for (at, insertion) in self.insertions {
            new += &self.text[copied..at];
            new += &insertion;
            copied = at;
        }
        new + &self.text[copied..]
    }
}
