//! The lines of `tmpfiles.d(5)`, as a boot applies them.

mod cleaning;

use std::path::{Component, Path, PathBuf};

pub use self::cleaning::{Age, Cleaning, Spares};
use crate::syntax::{raw_words, unescape, unquote};
use crate::value::{absolute_path, mode};
use crate::{Host, Name, Parsed};

#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    /// It can be a pattern, unless the action makes something.
    pub path: PathBuf,
    pub action: Action,
    pub mode: Option<Field<u32>>,
    /// The prefix `~` of the mode: a file gains no kind of right that it lacks altogether.
    pub is_masked: bool,
    pub user: Option<Field<String>>,
    pub group: Option<Field<String>>,
    /// The modifier `-`.
    pub may_fail: bool,
    /// The modifier `!`.
    pub is_for_boot: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Field<T> {
    pub value: T,
    /// The prefix `:`: the value does not apply to a file that exists.
    pub only_if_new: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// `d`, `v`, `q` and `Q`. `D` also empties it.
    Directory { empty: bool },
    /// `f` and `f+`.
    File { content: String, truncate: bool },
    /// `p`.
    Pipe,
    /// `L` and `L+`.
    Link { target: PathBuf, replace: bool },
    /// `C` and `C+`.
    Copy { source: PathBuf, merge: bool },
    /// `w` and `w+`.
    Write { content: String, append: bool },
    /// `z`, `e` and `Z`.
    Adjust { recursive: bool },
    /// `r` and `R`.
    Remove { recursive: bool },
}

impl Action {
    /// Whether the path exists afterwards.
    pub fn makes(&self) -> bool {
        !matches!(
            self,
            Self::Write { .. } | Self::Adjust { .. } | Self::Remove { .. }
        )
    }
}

impl Rule {
    /// `None` is a line that makes no difference to what a service finds at its start.
    pub fn parse(line: &str, host: Host) -> Parsed<Option<Self>> {
        let line = line.trim();
        let words = raw_words(line).0;
        let Some(kind) = words.first().filter(|word| !word.starts_with('#')) else {
            return Ok(None);
        };
        let kind = unquote(kind);
        let mut characters = kind.chars();
        let (letter, modifiers) = (characters.next().unwrap_or_default(), characters.as_str());
        // `x` and `X` spare files from cleaning by age. `h` and `H` are hints to a file system.
        // `^` takes the content from a credential of the machine, and a pod has none.
        if "xXhH".contains(letter) || modifiers.contains('^') {
            return Ok(None);
        }
        if let Some(modifier) = modifiers.chars().find(|it| !"+!-=$?".contains(*it)) {
            return Err(format!("the modifier {modifier} is not supported"));
        }
        let expand = |text: &str| expand(host, text);
        let column = |at: usize| {
            let word = words.get(at).map(|word| unquote(word));
            word.filter(|word| !["", "-"].contains(&word.as_str()))
        };
        let path = normal(&absolute_path(&expand(&column(1).unwrap_or_default())?)?)?;
        // The argument is the rest of the line, with its spaces and quotes.
        let rest = words.get(6).map(|word| {
            let start = word.as_ptr().addr() - line.as_ptr().addr();
            &line[start..]
        });
        let argument = rest.filter(|&rest| rest != "-");
        let argument = argument.map(|it| expand(&unescape(it))).transpose()?;
        let source = || argument.clone().ok_or("it names no source");
        let content = argument.clone().unwrap_or_default();
        let plus = modifiers.contains('+');
        let action = match letter {
            'd' | 'v' | 'q' | 'Q' | 'D' => Action::Directory {
                empty: letter == 'D',
            },
            'f' | 'F' => Action::File {
                content,
                truncate: plus || letter == 'F',
            },
            'p' => Action::Pipe,
            'L' => Action::Link {
                target: source()?.into(),
                replace: plus,
            },
            'C' => Action::Copy {
                source: absolute_path(&source()?)?,
                merge: plus,
            },
            'w' => Action::Write {
                content,
                append: plus,
            },
            'z' | 'e' | 'Z' => Action::Adjust {
                recursive: letter == 'Z',
            },
            'r' | 'R' => Action::Remove {
                recursive: letter == 'R',
            },
            'a' | 'A' => return Err("access control lists are not supported".into()),
            't' | 'T' => return Err("extended attributes are not supported".into()),
            'b' | 'c' => return Err("a container cannot make a device".into()),
            _ => return Err(format!("`{kind}` is no type of tmpfiles.d")),
        };
        let field = |text: String| Field {
            value: text.trim_start_matches(':').to_owned(),
            only_if_new: text.starts_with(':'),
        };
        let mode_text = column(2).unwrap_or_default();
        let mode = match mode_text.trim_start_matches(['~', ':']) {
            "" => None,
            digits => Some(Field {
                value: mode(digits)?,
                only_if_new: mode_text.contains(':'),
            }),
        };
        Ok(Some(Self {
            path,
            action,
            mode,
            is_masked: mode_text.contains('~'),
            user: column(3).map(field),
            group: column(4).map(field),
            may_fail: modifiers.contains('-'),
            is_for_boot: modifiers.contains('!'),
        }))
    }
}

fn expand(host: Host, text: &str) -> Parsed<String> {
    host.expand(Name::new("systemd-tmpfiles-setup.service"), text)
}

fn normal(path: &Path) -> Parsed<PathBuf> {
    if path.components().any(|it| it == Component::ParentDir) {
        return Err(format!("`{}` has a `..`", path.display()));
    }
    let path: PathBuf = path.components().collect();
    Ok(match path.strip_prefix("/var/run") {
        Ok(rest) => Path::new("/run").join(rest).components().collect(),
        Err(_) => path,
    })
}
