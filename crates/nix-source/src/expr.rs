//! A Nix file as a flat list of expressions, with every variable tied to its binding.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

/// An expression of a parsed file.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct Id {
    pub file: usize,
    pub index: usize,
}

pub struct Expr {
    pub bytes: Range<usize>,
    pub kind: Kind,
}

/// `let`, `with`, `rec`, `inherit` and parentheses leave no trace but in the variables.
pub enum Kind {
    Int(i64),
    Float,
    Str(String),
    Path(PathBuf),
    /// The operands of `+`, or the parts of an interpolation.
    Join(Vec<Id>),
    List(Vec<Id>),
    /// The operands of `++`.
    Concat(Vec<Id>),
    Set(Set),
    /// The operands of `//`.
    Update(Vec<Id>),
    /// A variable, and what it is bound to.
    Alias(Id),
    /// A variable that Nix itself binds, such as `true` or `import`.
    Global(String),
    /// A variable that only a `with` can bind. The innermost set comes first.
    With {
        name: String,
        sets: Vec<Id>,
    },
    /// The argument of a function, or the attribute `name` of it.
    Param {
        function: Id,
        name: Option<String>,
        default: Option<Id>,
    },
    Function {
        body: Id,
        /// Whether it takes attributes that it does not name.
        open: bool,
    },
    Apply(Id, Vec<Id>),
    Select {
        from: Id,
        keys: Vec<Id>,
        default: Option<Id>,
    },
    Has {
        from: Id,
        keys: Vec<Id>,
    },
    If(Id, Id, Id),
    /// Any other expression, with its operands.
    Other(Vec<Id>),
}

#[derive(Default)]
pub struct Set {
    pub named: BTreeMap<String, Member>,
    /// The attributes whose names are expressions.
    pub computed: Vec<Member>,
    /// False for the set that a path such as `a.b = …` implies.
    pub braces: bool,
}

#[derive(Clone, Copy)]
pub struct Member {
    pub key: Id,
    pub value: Id,
}

impl Kind {
    /// The expressions that the value of this one may come from.
    pub fn operands(&self) -> Vec<Id> {
        match self {
            Self::Int(_) | Self::Float | Self::Str(_) | Self::Path(_) | Self::Global(_) => vec![],
            Self::Join(ids)
            | Self::List(ids)
            | Self::Concat(ids)
            | Self::Update(ids)
            | Self::Other(ids)
            | Self::With { sets: ids, .. } => ids.clone(),
            Self::Set(set) => set
                .named
                .values()
                .chain(&set.computed)
                .flat_map(|member| [member.key, member.value])
                .collect(),
            Self::Alias(id) | Self::Function { body: id, .. } => vec![*id],
            Self::Param { default, .. } => default.iter().copied().collect(),
            Self::Apply(first, rest)
            | Self::Has {
                from: first,
                keys: rest,
            } => [&[*first], &rest[..]].concat(),
            Self::Select {
                from,
                keys,
                default,
            } => [&[*from], &keys[..], default.as_slice()].concat(),
            Self::If(condition, yes, no) => vec![*condition, *yes, *no],
        }
    }
}
