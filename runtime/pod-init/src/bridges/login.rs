//! Runs the proxy that logs one user in at a server outside the node, and hands it new passwords.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use pod_spec::Login;
use pod_spec::names::{AUTHORITY_KEY, BRIDGE_SECRETS};
use rustix::process::{Pid, Signal, kill_process};

use crate::files;
use crate::log::{Status, say};

const PAUSE: Duration = Duration::from_secs(1);

fn key(secret: &str, name: &str) -> PathBuf {
    Path::new(BRIDGE_SECRETS).join(secret).join(name)
}

pub fn authority(secret: &str) -> PathBuf {
    key(secret, AUTHORITY_KEY)
}

/// A value as a string of SQL. A Secret that was made from a file may end with that file's newline.
fn quoted(value: &str) -> Result<String> {
    let value = value.trim_end_matches(['\r', '\n']);
    ensure!(!value.is_empty(), "it is empty");
    ensure!(!value.contains(['\r', '\n', '\0']), "it has several lines");
    Ok(format!("'{}'", value.replace('\'', "''")))
}

/// Writes the configuration, and tells whether that has changed it.
fn configure(login: &Login, file: &Path) -> Result<bool> {
    let value = |name| {
        let text = fs::read_to_string(key(&login.secret, name)).map_err(Into::into);
        let quoted = text.and_then(|it| quoted(&it));
        quoted.with_context(|| format!("cannot use `{name}` of the Secret {}", login.secret))
    };
    let (username, password) = (value("username")?, value("password")?);
    // Neither value is searched for the mark of the other.
    let parts = login.configuration.split("@USERNAME@");
    let parts: Vec<_> = parts
        .map(|it| it.replace("@PASSWORD@", &password))
        .collect();
    files::replace(file, parts.join(&username).as_bytes(), 0o600)
}

pub fn run(login: &Login) -> Result<()> {
    let file = login.directory.join("configuration");
    let read_authority = || fs::read(authority(login.ca_secret.as_ref()?)).ok();
    let (mut trusted, mut status) = (read_authority(), Status::default());
    configure(login, &file)?;
    let mut proxy = Command::new(&login.program).arg(&file).spawn()?;
    loop {
        sleep(PAUSE);
        if let Some(end) = proxy.try_wait()? {
            bail!("{} has ended: {end}", login.program.display());
        }
        let before = std::mem::replace(&mut trusted, read_authority());
        match configure(login, &file) {
            Ok(has_changed) if has_changed || before != trusted => {
                say("a Secret has changed, and new connections use its new value");
                kill_process(Pid::from_child(&proxy), Signal::HUP)?;
            }
            Ok(_) => status.set(String::new()),
            Err(error) => status.set(format!("{error:#}; the last login stays")),
        }
    }
}

#[test]
fn a_password_stays_one_value() {
    assert_eq!(quoted("it's a=b #\r\n").unwrap(), "'it''s a=b #'");
    assert!(quoted("a\n[databases]").is_err() && quoted("\n").is_err());
}
