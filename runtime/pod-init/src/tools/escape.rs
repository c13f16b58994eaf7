//! `systemd-escape`.

use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use systemd_unit::Name;
use systemd_unit::syntax::unescape;

/// Turns texts into parts of the names of units, and back
#[derive(Parser)]
#[command(name = "systemd-escape")]
struct Args {
    #[arg(short, long)]
    path: bool,
    #[arg(short, long)]
    unescape: bool,
    #[arg(long, requires = "unescape")]
    instance: bool,
    #[arg(long, conflicts_with_all = ["template", "unescape"])]
    suffix: Option<String>,
    #[arg(long)]
    template: Option<String>,
    #[arg(required = true)]
    texts: Vec<String>,
}

pub fn run() -> Result<ExitCode> {
    let args = Args::parse();
    let convert = if args.unescape { plain } else { escaped };
    let words: Result<Vec<_>> = args.texts.iter().map(|it| convert(&args, it)).collect();
    println!("{}", words?.join(" "));
    Ok(ExitCode::SUCCESS)
}

fn plain(args: &Args, mut text: &str) -> Result<String> {
    if args.instance || args.template.is_some() {
        let instance = Name::new(text).instance;
        text = instance.with_context(|| format!("{text} is no instance"))?;
    }
    let plain = unescape(&text.replace('-', "/"));
    Ok(match args.path && text != "-" {
        true => format!("/{plain}"),
        false => plain,
    })
}

fn escaped(args: &Args, text: &str) -> Result<String> {
    let mut text = text.to_owned();
    if args.path {
        let parts = text.split('/').filter(|it| !["", "."].contains(it));
        let parts: Vec<_> = parts.collect();
        ensure!(!parts.contains(&".."), "{text} has a `..`");
        text = if parts.is_empty() {
            "/".into()
        } else {
            parts.join("/")
        };
    }
    let one = |(at, byte): (usize, u8)| match byte {
        b'/' => "-".into(),
        b'.' if at > 0 => ".".into(),
        _ if byte.is_ascii_alphanumeric() || b":_".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\x{byte:02x}"),
    };
    let name: String = text.bytes().enumerate().map(one).collect();
    Ok(match (&args.template, &args.suffix) {
        (Some(template), _) => Name::new(template).with_instance(&name),
        (_, Some(suffix)) => format!("{name}.{suffix}"),
        _ => name,
    })
}
