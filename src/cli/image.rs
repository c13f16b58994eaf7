//! `pod-roles image`.

use std::fs::{self, File};
use std::io::{self, IsTerminal};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::Status;
use crate::image::{self, Closure, Compression, Image, ImageSettings, Platform};

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("destination").required(true)))]
pub struct Args {
    /// The store paths, or links to them, whose closure the image holds
    #[arg(value_name = "STORE_PATH", required_unless_present = "derivation")]
    roots: Vec<PathBuf>,
    /// Write an OCI layout; the unchanged layers of an earlier run are kept
    #[arg(long, short, value_name = "DIR", group = "destination")]
    output: Option<PathBuf>,
    /// Write an uncompressed archive to standard output
    #[arg(long, group = "destination")]
    stream: bool,
    /// How to compress the layers of --output
    #[arg(long, value_enum, default_value_t, conflicts_with = "stream")]
    compression: Compression,
    /// A JSON file with the OCI `config` and the `contents` outside the store
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// Such as arm64 or aarch64-linux [default: that of the NixOS system, or else of this machine]
    #[arg(long)]
    architecture: Option<Platform>,
    /// The name under which containerd and Docker import the image
    #[arg(long, value_name = "REPOSITORY:TAG")]
    name: Option<String>,
    /// A store path whose closure gets the same layers in every image that names it (repeatable)
    #[arg(long, value_name = "STORE_PATH")]
    shared: Vec<PathBuf>,
    /// Act as the builder of nix/image.nix
    #[arg(long, hide = true, group = "destination", conflicts_with = "roots")]
    derivation: bool,
}

pub fn run(args: Args) -> Result<Status> {
    if args.derivation {
        image::build_derivation()?;
        return Ok(Status::Pass);
    }
    ensure!(
        !(args.stream && io::stdout().is_terminal()),
        "--stream writes an archive; redirect it to a file or to a program"
    );
    let settings = args.settings.as_deref().map(read_settings).transpose()?;
    let image = Image {
        settings: settings.unwrap_or_default(),
        closure: Closure::query(&args.roots, &args.shared)?,
        platform: args
            .architecture
            .map_or_else(|| Platform::of(&args.roots), Ok)?,
        name: args.name,
    };
    if let Some(directory) = args.output {
        let written = image::write_layout(&image, args.compression, &directory)?;
        let (layers, reused) = (written.layers, written.reused);
        eprintln!(
            "wrote {}: {layers} layers, {reused} reused",
            directory.display()
        );
        println!("{}", written.digest);
    } else {
        // `Stdout` would search every block for the end of a line.
        let stdout = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        image::write_stream(&image, stdout)?;
    }
    Ok(Status::Pass)
}

fn read_settings(file: &Path) -> Result<ImageSettings> {
    let read = || {
        let text = fs::read_to_string(file)?;
        anyhow::Ok(serde_json::from_str(text.trim_start_matches('\u{feff}'))?)
    };
    read().with_context(|| format!("cannot read {}", file.display()))
}
