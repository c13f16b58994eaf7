//! The bindings of a set or a `let`, with `a.b = …; a.c = …;` merged as Nix merges them.

use std::collections::BTreeMap;

use rnix::TextRange;
use rnix::ast::{self, HasEntry, InterpolPart};
use rowan::ast::AstNode;

use super::{Mistake, mistake, strings};

pub struct Bindings {
    pub range: TextRange,
    pub recursive: bool,
    pub braces: bool,
    pub named: BTreeMap<String, (TextRange, Bound)>,
    pub computed: Vec<(ast::Attr, Bound)>,
}

pub enum Bound {
    Set(Bindings),
    Expr(ast::Expr),
    /// `inherit name;` or `inherit (from) name;`.
    Inherited(Option<ast::Expr>),
}

/// A child of a node. A tree without errors has them all.
pub fn child<T>(child: Option<T>) -> T {
    child.expect("the parser reported no error")
}

/// The name of an attribute, unless it is computed.
pub fn name_of(attr: &ast::Attr) -> Option<String> {
    let string = match attr {
        ast::Attr::Ident(ident) => return Some(ident.to_string()),
        ast::Attr::Str(string) => string.clone(),
        ast::Attr::Dynamic(dynamic) => dynamic.expr()?.try_into().ok()?,
    };
    match &mut strings::parts(&string)[..] {
        [] => Some(String::new()),
        [InterpolPart::Literal(name)] => Some(std::mem::take(name)),
        _ => None,
    }
}

impl Bindings {
    fn empty(range: TextRange) -> Self {
        Self {
            range,
            recursive: false,
            braces: false,
            named: BTreeMap::new(),
            computed: Vec::new(),
        }
    }

    pub fn of(node: &impl HasEntry, recursive: bool) -> Result<Self, Mistake> {
        let mut bindings = Self::empty(node.syntax().text_range());
        (bindings.recursive, bindings.braces) = (recursive, true);
        for entry in node.entries() {
            match entry {
                ast::Entry::Inherit(inherit) => {
                    let from = inherit.from().and_then(|from| from.expr());
                    for attr in inherit.attrs() {
                        if name_of(&attr).is_none() {
                            let at = attr.syntax().text_range().start();
                            return mistake(at, "syntax error: `inherit` takes no computed name");
                        }
                        bindings.add(attr, Bound::Inherited(from.clone()))?;
                    }
                }
                ast::Entry::AttrpathValue(entry) => {
                    let mut path: Vec<_> = child(entry.attrpath()).attrs().collect();
                    let mut bound = Bound::of(child(entry.value()))?;
                    for attr in path.split_off(1).into_iter().rev() {
                        let mut implied = Self::empty(entry.syntax().text_range());
                        implied.add(attr, bound)?;
                        bound = Bound::Set(implied);
                    }
                    bindings.add(path.remove(0), bound)?;
                }
            }
        }
        Ok(bindings)
    }

    fn add(&mut self, attr: ast::Attr, bound: Bound) -> Result<(), Mistake> {
        match name_of(&attr) {
            Some(name) => self.add_named(name, attr.syntax().text_range(), bound),
            None => {
                self.computed.push((attr, bound));
                Ok(())
            }
        }
    }

    fn add_named(&mut self, name: String, key: TextRange, bound: Bound) -> Result<(), Mistake> {
        match (self.named.get_mut(&name), bound) {
            (None, bound) => {
                self.named.insert(name, (key, bound));
            }
            (Some((_, Bound::Set(first))), Bound::Set(second)) => {
                if second.braces && !first.braces {
                    (first.range, first.braces) = (second.range, true);
                }
                first.computed.extend(second.computed);
                for (name, (key, bound)) in second.named {
                    first.add_named(name, key, bound)?;
                }
            }
            _ => return mistake(key.start(), format!("`{name}` is already defined")),
        }
        Ok(())
    }
}

impl Bound {
    fn of(mut value: ast::Expr) -> Result<Self, Mistake> {
        while let ast::Expr::Paren(paren) = value {
            value = child(paren.expr());
        }
        Ok(match value {
            ast::Expr::AttrSet(set) => Self::Set(Bindings::of(&set, set.rec_token().is_some())?),
            other => Self::Expr(other),
        })
    }
}
