//! Runs a program as a unit would: with its user, its environment and its credentials.

use std::io::{IsTerminal, stdin};
use std::os::unix::process::CommandExt;
use std::process::{self, Command, ExitCode};

use anyhow::{Context, Result, ensure};
use pod_spec::{Kind, SystemdPod};
use systemd_unit::{CredentialSource, Host, Name, Service, Unit};

use crate::units::{self, Paths, Pod};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    paths: Paths,
    /// The unit, by its name in `systemd.services`
    unit: String,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    command: Vec<String>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    match args.paths.documents.own()?.kind {
        Kind::Native(_) => units::exec(&Pod::open(&args.paths)?, &args.unit, args.command),
        Kind::Systemd(system) => under_systemd(&system, &Name::complete(&args.unit), &args.command),
    }
}

/// Only systemd can give a process a dynamic user, so the program becomes a unit of its own.
fn under_systemd(system: &SystemdPod, name: &str, command: &[String]) -> Result<ExitCode> {
    let shown = Command::new(&system.systemctl)
        .args(["cat", "--", name])
        .output()?;
    ensure!(shown.status.success(), "this pod has no unit {name}");
    let host = rustix::system::uname();
    let host = Host {
        name: &host.nodename().to_string_lossy(),
    };
    let unit = Unit::parse(name, &String::from_utf8(shown.stdout)?, host);
    let service = unit
        .service()
        .with_context(|| format!("{name} is no service"))?;

    let own = format!("pod-exec-{}.service", process::id());
    let credentials = |unit: &str| units::credentials_directory(unit).display().to_string();
    let mut run = Command::new(system.systemctl.with_file_name("systemd-run"));
    run.args(["--quiet", "--wait", "--collect", "--expand-environment=no"]);
    run.arg(format!("--unit={own}"));
    run.arg(if stdin().is_terminal() {
        "--pty"
    } else {
        "--pipe"
    });
    for property in properties(name, service) {
        run.arg(format!("--property={property}"));
    }
    for (variable, value) in &service.environment {
        let value = value.replace(&credentials(name), &credentials(&own));
        run.arg(format!("--setenv={variable}={value}"));
    }
    // systemd-run would look for the program on its own PATH, and not on the unit's.
    run.args(["--", "/bin/sh", "-c", r#"exec "$@""#, "sh"])
        .args(command);
    Err(run.exec()).context("cannot run systemd-run")
}

fn properties(name: &str, service: &Service) -> Vec<String> {
    let dynamic = service.dynamic_user.then(|| Name::new(name).prefix);
    let mut all = vec![
        format!("UMask={:o}", service.umask),
        format!("DynamicUser={}", service.dynamic_user),
        "RuntimeDirectoryPreserve=yes".into(),
    ];
    all.extend(
        service
            .user
            .as_deref()
            .or(dynamic)
            .map(|it| format!("User={it}")),
    );
    all.extend(service.group.iter().map(|it| format!("Group={it}")));
    all.extend(
        service
            .groups
            .iter()
            .map(|it| format!("SupplementaryGroups={it}")),
    );
    for (key, paths) in [
        ("WorkingDirectory", service.working_directory.as_slice()),
        ("EnvironmentFile", &service.environment_files),
        ("ReadWritePaths", &service.paths.read_write),
    ] {
        for it in paths {
            let dash = if it.optional { "-" } else { "" };
            all.push(format!("{key}={dash}{}", it.path.display()));
        }
    }
    for it in &service.directories {
        all.push(format!("{:?}Directory={}", it.kind, it.name));
        all.push(format!("{:?}DirectoryMode={:o}", it.kind, it.mode));
    }
    for it in &service.credentials {
        all.push(match &it.source {
            CredentialSource::File(path) => format!("LoadCredential={}:{}", it.id, path.display()),
            CredentialSource::Store => format!("ImportCredential={}", it.id),
            CredentialSource::Text(text) => {
                let escaped: String = text.bytes().map(|byte| format!("\\x{byte:02x}")).collect();
                format!("SetCredential={}:{escaped}", it.id)
            }
        });
    }
    all
}
