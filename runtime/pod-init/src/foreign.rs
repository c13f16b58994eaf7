//! The program of a unit that stands for a container of another image. The kubelet runs that container.
//! This passes its files of variables on, and carries its published ports to those that it listens at.

use std::net::{Ipv4Addr, Ipv6Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::os::unix::net::UnixDatagram;
use std::process::ExitCode;
use std::{env, fs, io, thread};

use anyhow::{Context, Result, ensure};
use pod_spec::names::VERSION_VARIABLE;
use serde_json::{Map, Value, json};

use crate::cluster::{Api, ApiAccess, variable};
use crate::init::TICK;
use crate::log::Status;

#[derive(clap::Args)]
pub struct Args {
    /// A published address, and the container's own port
    #[arg(long, value_name = "ADDRESS:PORT/PORT", value_parser = published)]
    listen: Vec<(SocketAddr, u16)>,
    /// The Secret that gets the variables of the unit's credentials
    #[arg(long)]
    secret: Option<String>,
    #[command(flatten)]
    access: ApiAccess,
}

fn published(text: &str) -> Result<(SocketAddr, u16)> {
    let (address, port) = text
        .split_once('/')
        .context("the container's port is missing")?;
    Ok((address.parse()?, port.parse()?))
}

pub fn run(args: Args) -> Result<ExitCode> {
    if let Some(secret) = &args.secret {
        fill(secret, &args.access).with_context(|| format!("cannot fill the Secret {secret}"))?;
    }
    let mut waiting = Status::default();
    while !args.listen.is_empty() && args.listen.iter().all(|it| connect(it.1).is_err()) {
        waiting.set("waiting for the container to listen".into());
        thread::sleep(TICK);
    }
    for (mut address, port) in args.listen.into_iter().filter(|it| it.0.port() != it.1) {
        // No pod has an address of the machine.
        if !address.ip().is_loopback() && !address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::UNSPECIFIED.into());
        }
        let listener = TcpListener::bind(address);
        let listener = listener.with_context(|| format!("cannot listen at {address}"))?;
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                thread::spawn(move || carry(&client, &connect(port)?));
            }
        });
    }
    UnixDatagram::unbound()?.send_to(b"READY=1", variable("NOTIFY_SOCKET")?)?;
    loop {
        thread::park();
    }
}

fn connect(port: u16) -> io::Result<TcpStream> {
    let v6 = |_| TcpStream::connect((Ipv6Addr::LOCALHOST, port));
    TcpStream::connect((Ipv4Addr::LOCALHOST, port)).or_else(v6)
}

fn carry(client: &TcpStream, server: &TcpStream) -> io::Result<()> {
    let copy = |mut from: &TcpStream, mut to: &TcpStream| {
        to.set_nodelay(true)?;
        match io::copy(&mut from, &mut to) {
            Ok(_) => to.shutdown(Shutdown::Write),
            // This also ends the copy in the other direction.
            Err(_) => to.shutdown(Shutdown::Both),
        }
    };
    thread::scope(|scope| {
        scope.spawn(|| copy(client, server));
        copy(server, client)
    })
}

/// `src/manifests/foreign.rs` says why the Secret also gets a key for the pod's version.
fn fill(secret: &str, access: &ApiAccess) -> Result<()> {
    let mut variables = Map::new();
    let directory = variable("CREDENTIALS_DIRECTORY")?;
    let files = (0..).map(|number| format!("{directory}/variables-{number}"));
    for file in files.take_while(|it| fs::exists(it).unwrap_or(false)) {
        let text = fs::read_to_string(&file).with_context(|| format!("cannot read {file}"))?;
        variables.extend(assignments(&text).map(|(name, value)| (name.into(), value.into())));
    }
    let version = env::var(VERSION_VARIABLE).unwrap_or_default();
    variables.insert(format!("{VERSION_VARIABLE}_{version}"), "".into());

    let api = Api::new(access)?;
    let path = format!("/api/v1/namespaces/{}/secrets/{secret}", access.namespace);
    let mut object: Value = api.get(&path, &[])?;
    (object["data"], object["stringData"]) = (json!({}), variables.into());
    ensure!(
        api.update(&path, &object)?,
        "another pod wrote it meanwhile"
    );
    Ok(())
}

/// Docker and Podman take the rest of a line as it is, with its quotes.
fn assignments(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let lines = text
        .trim_start_matches('\u{feff}')
        .lines()
        .map(str::trim_start);
    lines
        .filter(|it| !it.starts_with('#'))
        .filter_map(|it| it.split_once('='))
}

#[test]
fn a_file_of_variables_is_read_as_docker_does() {
    let found: Vec<_> = assignments("\u{feff}A=\"1\" \r\n# B=2\n\n  C=x=y\nD\n").collect();
    assert_eq!(found, [("A", "\"1\" "), ("C", "x=y")]);
}
