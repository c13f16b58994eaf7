//! The users and groups of a system, from files in the form of `/etc/passwd` and `/etc/group`.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result};

use super::squash::reach;
use super::tree::At;

/// The lines of one such file, split into their fields.
pub struct Table(Vec<Vec<String>>);

impl Table {
    /// A missing file has no lines.
    pub fn read(path: &Path) -> Result<Self> {
        let text = match reach(path, || fs::read_to_string(path)) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            outcome => outcome.at(path)?,
        };
        let rows = text
            .lines()
            .map(|line| line.split(':').map(String::from).collect());
        Ok(Self(rows.filter(|row: &Vec<_>| row.len() >= 4).collect()))
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let text: String = self.0.iter().map(|row| row.join(":") + "\n").collect();
        crate::files::replace(path, text.as_bytes(), 0o644).map(drop)
    }

    pub fn numbers(&self) -> BTreeMap<String, u32> {
        let rows = self.0.iter();
        rows.filter_map(|row| Some((row[0].clone(), row[2].parse().ok()?)))
            .collect()
    }

    /// Gives a name this number. If the name is new, `rest` are the fields after the number.
    pub fn set(&mut self, name: &str, number: u32, rest: Option<&str>) {
        if let Some(row) = self.0.iter_mut().find(|row| row[0] == name) {
            row[2] = number.to_string();
        } else if let Some(rest) = rest {
            let line = format!("{name}:x:{number}:{rest}");
            self.0.push(line.split(':').map(String::from).collect());
        }
    }
}

pub struct Accounts {
    users: Table,
    groups: Table,
}

impl Accounts {
    pub fn read() -> Result<Self> {
        Self::read_in("/etc".as_ref())
    }

    pub fn read_in(directory: &Path) -> Result<Self> {
        Ok(Self {
            users: Table::read(&directory.join("passwd"))?,
            groups: Table::read(&directory.join("group"))?,
        })
    }

    pub fn uid(&self, user: &str) -> Result<u32> {
        number(&self.users, user).with_context(|| format!("the pod has no user `{user}`"))
    }

    pub fn gid(&self, group: &str) -> Result<u32> {
        number(&self.groups, group).with_context(|| format!("the pod has no group `{group}`"))
    }

    pub fn primary_group(&self, uid: u32) -> Option<u32> {
        let mut rows = self.users.0.iter();
        rows.find(|row| row[2].parse() == Ok(uid))?[3].parse().ok()
    }

    /// Whether a user other than this one is in the group.
    pub fn is_shared(&self, gid: u32, uid: u32) -> bool {
        let groups = self.groups.0.iter().filter(|row| row[2].parse() == Ok(gid));
        let members: Vec<_> = groups.flat_map(|row| row[3].split(',')).collect();
        let mut others = self.users.0.iter().filter(|row| row[2].parse() != Ok(uid));
        others.any(|row| row[3].parse() == Ok(gid) || members.contains(&row[0].as_str()))
    }
}

fn number(table: &Table, name: &str) -> Option<u32> {
    let known = table.numbers().get(name).copied();
    known
        .or(name.parse().ok())
        .or((name == "root").then_some(0))
}
