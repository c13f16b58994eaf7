//! The NODE of the command line.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
pub use nix_source::quote as nix_string;

#[derive(Debug, PartialEq)]
pub enum Target {
    /// A module file, by its absolute path.
    File(PathBuf),
    /// A name of `nixosConfigurations`.
    Flake { flake: String, name: String },
}

impl Target {
    pub fn parse(node: &OsStr) -> Result<Self> {
        let path = Path::new(node);
        if let Some((flake, name)) = node.to_str().and_then(|text| text.rsplit_once('#'))
            && !path.exists()
            && !name.ends_with(".nix")
        {
            let name = name
                .strip_prefix("nixosConfigurations.")
                .unwrap_or(name)
                .trim_matches('"');
            ensure!(
                !name.is_empty(),
                "give a name of `nixosConfigurations` after the `#`"
            );
            let flake = if flake.is_empty() { "." } else { flake };
            return Ok(Self::Flake {
                flake: flake.into(),
                name: name.into(),
            });
        }

        let shown = path.display();
        let mut file = path
            .canonicalize()
            .with_context(|| format!("cannot read {shown}"))?;
        if file.is_dir() {
            file.push("default.nix");
            ensure!(
                file.exists(),
                "{shown} is a directory with no default.nix; give a module file, or FLAKE#NAME"
            );
        }
        if file.ends_with("flake.nix") {
            bail!(
                "{shown} is a flake, not a module; give FLAKE#NAME, with a name of its `nixosConfigurations`"
            );
        }
        Ok(Self::File(file))
    }
}

/// A path as a Nix string literal.
pub fn nix_path(path: &Path) -> Result<String> {
    let text = path
        .to_str()
        .with_context(|| format!("the path {} is not UTF-8", path.display()))?;
    Ok(nix_string(text))
}
