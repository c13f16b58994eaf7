//! The types of options, which say how their definitions merge.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Type {
    /// The option exists, and its value is not read.
    Ignored,
    Bool,
    Int(i64, i64),
    Str,
    NonEmptyStr,
    Path,
    Enum(Vec<Value>),
    Either(Box<Type>, Box<Type>),
    NullOr(Box<Type>),
    ListOf(Box<Type>),
    AttrsOf(Box<Type>),
    Submodule(BTreeMap<String, Type>),
    /// Options with a common prefix, which is no option itself.
    Group(BTreeMap<String, Type>),
    /// An option with no default.
    Required(Box<Type>),
    /// An option that NixOS itself defines plainly, so that `mkDefault` has no effect on it.
    Defined(Box<Type>),
}

impl Type {
    /// Whether a string, a number or a Boolean is of this type.
    pub fn accepts(&self, value: &Value) -> bool {
        match (self, value) {
            (Self::Bool, Value::Bool(_)) | (Self::Str, Value::String(_)) => true,
            (Self::Int(min, max), _) => value.as_i64().is_some_and(|n| (*min..=*max).contains(&n)),
            (Self::NonEmptyStr, Value::String(text)) => text.contains(|c| !" \t\n".contains(c)),
            (Self::Path, Value::String(text)) => text.starts_with('/'),
            (Self::Enum(values), _) => values.contains(value),
            (Self::Either(left, right), _) => left.accepts(value) || right.accepts(value),
            _ => false,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ignored => f.write_str("any value"),
            Self::Bool => f.write_str("`true` or `false`"),
            Self::Int(min, max) => write!(f, "an integer from {min} to {max}"),
            Self::Str => f.write_str("a string"),
            Self::NonEmptyStr => f.write_str("a string that is not empty"),
            Self::Path => f.write_str("an absolute path"),
            Self::Enum(values) => {
                let values: Vec<_> = values.iter().map(Value::to_string).collect();
                f.write_str(&values.join(" or "))
            }
            Self::Either(left, right) => write!(f, "{left} or {right}"),
            Self::NullOr(inner) | Self::Defined(inner) | Self::Required(inner) => inner.fmt(f),
            Self::ListOf(_) => f.write_str("a list"),
            Self::AttrsOf(_) | Self::Submodule(_) | Self::Group(_) => f.write_str("a set"),
        }
    }
}
