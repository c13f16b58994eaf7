//! From rnix's tree to [`Expr`]s.

use std::collections::HashMap;
use std::path::Path;

use rnix::TextRange;
use rnix::ast::{self, AstToken, BinOpKind, InterpolPart, LiteralKind, UnaryOpKind};
use rowan::ast::AstNode;

use super::bindings::{Bindings, Bound, child, name_of};
use super::{Mistake, mistake, strings};
use crate::expr::{Expr, Id, Kind, Member, Set};
use crate::path::normalize;

/// The variables that Nix binds, but for those that start with `__`.
const GLOBALS: &str = "abort baseNameOf break builtins derivation derivationStrict dirOf false \
    fetchClosure fetchGit fetchMercurial fetchTarball fetchTree fromTOML import isNull map null \
    placeholder removeAttrs scopedImport throw toString true";

type Result<T> = std::result::Result<T, Mistake>;

struct Lowering<'a> {
    directory: &'a Path,
    file: usize,
    exprs: Vec<Expr>,
    scopes: Vec<HashMap<String, Id>>,
    withs: Vec<Id>,
    /// The `from` of each `inherit (from) …;`, which all its names share.
    inherited: HashMap<TextRange, Id>,
}

pub fn lower(root: &ast::Root, directory: &Path, file: usize) -> Result<(Vec<Expr>, Id)> {
    let mut lowering = Lowering {
        directory,
        file,
        exprs: Vec::new(),
        scopes: Vec::new(),
        withs: Vec::new(),
        inherited: HashMap::new(),
    };
    let root = lowering.expr(root.expr())?;
    Ok((lowering.exprs, root))
}

impl Lowering<'_> {
    fn push(&mut self, range: TextRange, kind: Kind) -> Id {
        let (file, index) = (self.file, self.exprs.len());
        let bytes = range.into();
        self.exprs.push(Expr { bytes, kind });
        Id { file, index }
    }

    /// An expression whose kind follows when its operands are lowered.
    fn reserve(&mut self, range: TextRange) -> Id {
        self.push(range, Kind::Other(Vec::new()))
    }

    fn all(&mut self, exprs: impl IntoIterator<Item = ast::Expr>) -> Result<Vec<Id>> {
        let mut ids = Vec::new();
        for expr in exprs {
            ids.push(self.expr(Some(expr))?);
        }
        Ok(ids)
    }

    fn expr(&mut self, expr: Option<ast::Expr>) -> Result<Id> {
        use ast::Expr as E;
        let expr = child(expr);
        let range = expr.syntax().text_range();
        let kind = match &expr {
            E::Paren(paren) => return self.expr(paren.expr()),
            E::With(with) => return self.with(with),
            E::LetIn(body) => return self.let_in(body),
            E::Lambda(lambda) => return self.function(lambda),
            E::Ident(ident) => self.variable(ident.to_string(), range, self.scopes.len()),
            E::AttrSet(set) => self.attr_set(set),
            E::List(list) => self.all(list.items()).map(Kind::List),
            E::Str(string) => self.string(string),
            E::PathRel(path) => self.path(path.parts(), range),
            E::PathAbs(path) => self.path(path.parts(), range),
            E::Literal(literal) => Ok(literal_kind(literal)),
            E::Apply(apply) => self.apply(apply),
            E::BinOp(operation) => self.binary(operation),
            E::Select(select) => self.select(select),
            E::HasAttr(has) => self.has(has),
            _ => self.other(&expr),
        }?;
        Ok(self.push(range, kind))
    }

    fn other(&mut self, expr: &ast::Expr) -> Result<Kind> {
        let operands = self.all(expr.syntax().children().filter_map(ast::Expr::cast))?;
        Ok(match (expr, &operands[..]) {
            (ast::Expr::IfElse(_), &[condition, yes, no]) => Kind::If(condition, yes, no),
            (ast::Expr::UnaryOp(op), [operand]) => {
                match (op.operator(), &self.exprs[operand.index].kind) {
                    (Some(UnaryOpKind::Negate), Kind::Int(number)) => Kind::Int(-number),
                    _ => Kind::Other(operands),
                }
            }
            _ => Kind::Other(operands),
        })
    }

    /// A variable, as the first `visible` scopes bind it.
    fn variable(&self, name: String, range: TextRange, visible: usize) -> Result<Kind> {
        let mut scopes = self.scopes[..visible].iter().rev();
        if let Some(&bound) = scopes.find_map(|scope| scope.get(&name)) {
            Ok(Kind::Alias(bound))
        } else if name.starts_with("__") || GLOBALS.split(' ').any(|global| global == name) {
            Ok(Kind::Global(name))
        } else if self.withs.is_empty() {
            mistake(range.start(), format!("undefined variable `{name}`"))
        } else {
            let sets = self.withs.iter().rev().copied().collect();
            Ok(Kind::With { name, sets })
        }
    }

    fn with(&mut self, with: &ast::With) -> Result<Id> {
        let set = self.expr(with.namespace())?;
        self.withs.push(set);
        let body = self.expr(with.body());
        self.withs.pop();
        body
    }

    fn let_in(&mut self, node: &ast::LetIn) -> Result<Id> {
        self.open(Bindings::of(node, true)?)?;
        let body = self.expr(node.body());
        self.scopes.pop();
        body
    }

    fn attr_set(&mut self, set: &ast::AttrSet) -> Result<Kind> {
        self.set(Bindings::of(set, set.rec_token().is_some())?)
    }

    fn set(&mut self, bindings: Bindings) -> Result<Kind> {
        let outer = self.scopes.len();
        let set = self.open(bindings)?;
        self.scopes.truncate(outer);
        Ok(Kind::Set(set))
    }

    /// Lowers bindings. The scope of recursive ones stays open.
    fn open(&mut self, bindings: Bindings) -> Result<Set> {
        let outer = self.scopes.len();
        if bindings.recursive {
            let names = bindings.named.iter();
            let scope = names.map(|(name, (key, _))| (name.clone(), self.reserve(*key)));
            let scope = scope.collect();
            self.scopes.push(scope);
        }
        let mut set = Set {
            braces: bindings.braces,
            ..Set::default()
        };
        for (name, (range, bound)) in bindings.named {
            let key = self.push(range, Kind::Str(name.clone()));
            let value = match bound {
                Bound::Inherited(None) => {
                    let kind = self.variable(name.clone(), range, outer)?;
                    self.push(range, kind)
                }
                bound => self.bound(bound, key, range)?,
            };
            if bindings.recursive {
                self.exprs[self.scopes[outer][&name].index].kind = Kind::Alias(value);
            }
            set.named.insert(name, Member { key, value });
        }
        for (attr, bound) in bindings.computed {
            let key = self.key(&attr)?;
            let value = self.bound(bound, key, attr.syntax().text_range())?;
            set.computed.push(Member { key, value });
        }
        Ok(set)
    }

    fn bound(&mut self, bound: Bound, key: Id, range: TextRange) -> Result<Id> {
        match bound {
            Bound::Expr(expr) => self.expr(Some(expr)),
            Bound::Set(bindings) => {
                let (range, kind) = (bindings.range, self.set(bindings)?);
                Ok(self.push(range, kind))
            }
            Bound::Inherited(from) => {
                let range_of_source = child(from.as_ref()).syntax().text_range();
                let from = match self.inherited.get(&range_of_source) {
                    Some(&from) => from,
                    None => self.expr(from)?,
                };
                self.inherited.insert(range_of_source, from);
                let select = Kind::Select {
                    from,
                    keys: vec![key],
                    default: None,
                };
                Ok(self.push(range, select))
            }
        }
    }

    fn key(&mut self, attr: &ast::Attr) -> Result<Id> {
        match (name_of(attr), attr) {
            (None, ast::Attr::Dynamic(dynamic)) => self.expr(dynamic.expr()),
            (None, _) => self.expr(ast::Expr::cast(attr.syntax().clone())),
            (Some(name), _) => Ok(self.push(attr.syntax().text_range(), Kind::Str(name))),
        }
    }

    fn keys(&mut self, path: Option<ast::Attrpath>) -> Result<Vec<Id>> {
        child(path).attrs().map(|attr| self.key(&attr)).collect()
    }

    fn select(&mut self, select: &ast::Select) -> Result<Kind> {
        Ok(Kind::Select {
            from: self.expr(select.expr())?,
            keys: self.keys(select.attrpath())?,
            default: self.all(select.default_expr())?.pop(),
        })
    }

    fn has(&mut self, has: &ast::HasAttr) -> Result<Kind> {
        let (from, keys) = (self.expr(has.expr())?, self.keys(has.attrpath())?);
        Ok(Kind::Has { from, keys })
    }

    fn function(&mut self, lambda: &ast::Lambda) -> Result<Id> {
        let function = self.reserve(lambda.syntax().text_range());
        let (whole, entries, open) = match child(lambda.param()) {
            ast::Param::IdentParam(param) => (param.ident(), Vec::new(), true),
            ast::Param::Pattern(pattern) => (
                pattern.pat_bind().and_then(|bind| bind.ident()),
                pattern.pat_entries().collect(),
                pattern.ellipsis_token().is_some(),
            ),
        };
        let named = entries.iter().map(|e| (child(e.ident()), Some(e)));
        let params: Vec<_> = named.chain(whole.map(|ident| (ident, None))).collect();
        let mut scope = HashMap::new();
        for (ident, _) in &params {
            let range = ident.syntax().text_range();
            if scope
                .insert(ident.to_string(), self.reserve(range))
                .is_some()
            {
                return mistake(range.start(), format!("`{ident}` is already an argument"));
            }
        }
        self.scopes.push(scope.clone());
        for (ident, entry) in params {
            self.exprs[scope[&ident.to_string()].index].kind = Kind::Param {
                function,
                name: entry.map(|_| ident.to_string()),
                default: self.all(entry.and_then(ast::PatEntry::default))?.pop(),
            };
        }
        let body = self.expr(lambda.body())?;
        self.scopes.pop();
        self.exprs[function.index].kind = Kind::Function { body, open };
        Ok(function)
    }

    fn apply(&mut self, apply: &ast::Apply) -> Result<Kind> {
        let mut arguments = vec![child(apply.argument())];
        let mut function = child(apply.lambda());
        while let ast::Expr::Apply(inner) = function {
            arguments.push(child(inner.argument()));
            function = child(inner.lambda());
        }
        let function = self.expr(Some(function))?;
        let arguments = self.all(arguments.into_iter().rev())?;
        Ok(Kind::Apply(function, arguments))
    }

    /// A whole chain of one operator becomes one expression.
    fn binary(&mut self, operation: &ast::BinOp) -> Result<Kind> {
        let operator = operation.operator();
        let mut pending = vec![ast::Expr::BinOp(operation.clone())];
        let mut operands = Vec::new();
        while let Some(expr) = pending.pop() {
            match expr {
                ast::Expr::BinOp(link) if link.operator() == operator => {
                    pending.extend([child(link.rhs()), child(link.lhs())]);
                }
                operand => operands.push(self.expr(Some(operand))?),
            }
        }
        Ok(match operator {
            Some(BinOpKind::Add) => Kind::Join(operands),
            Some(BinOpKind::Concat) => Kind::Concat(operands),
            Some(BinOpKind::Update) => Kind::Update(operands),
            _ => Kind::Other(operands),
        })
    }

    fn string(&mut self, string: &ast::Str) -> Result<Kind> {
        let range = string.syntax().text_range();
        let mut parts = strings::parts(string);
        match &mut parts[..] {
            [] => Ok(Kind::Str(String::new())),
            [InterpolPart::Literal(text)] => Ok(Kind::Str(std::mem::take(text))),
            _ => self.join("", parts, range),
        }
    }

    fn join(
        &mut self,
        start: &str,
        parts: Vec<InterpolPart<String>>,
        at: TextRange,
    ) -> Result<Kind> {
        let mut ids = vec![self.push(at, Kind::Str(start.into()))];
        for part in parts {
            ids.push(match part {
                InterpolPart::Literal(text) => self.push(at, Kind::Str(text)),
                InterpolPart::Interpolation(inner) => self.expr(inner.expr())?,
            });
        }
        Ok(Kind::Join(ids))
    }

    fn path(&mut self, parts: Vec<InterpolPart<ast::PathContent>>, at: TextRange) -> Result<Kind> {
        let parts = parts.into_iter().map(|part| match part {
            InterpolPart::Literal(text) => InterpolPart::Literal(text.syntax().text().to_owned()),
            InterpolPart::Interpolation(inner) => InterpolPart::Interpolation(inner),
        });
        let parts: Vec<_> = parts.collect();
        let base = match &parts[..] {
            [InterpolPart::Literal(text)] => {
                return Ok(Kind::Path(normalize(&self.directory.join(text))));
            }
            [InterpolPart::Literal(text), ..] if text.starts_with('/') => Path::new("/"),
            _ => self.directory,
        };
        let (base, rest) = (Kind::Path(base.into()), self.join("/", parts, at)?);
        Ok(Kind::Join(vec![self.push(at, base), self.push(at, rest)]))
    }
}

fn literal_kind(literal: &ast::Literal) -> Kind {
    match literal.kind() {
        LiteralKind::Integer(number) => number.value().map_or(Kind::Other(Vec::new()), Kind::Int),
        LiteralKind::Float(_) => Kind::Float,
        LiteralKind::Uri(uri) => Kind::Str(uri.to_string()),
    }
}
