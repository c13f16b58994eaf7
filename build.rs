//! Embeds the files that `nix/source.txt` lists, so that the binary can give Nix the modules and
//! the source of its programs.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let root = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").expect("cargo sets it"));
    let list = fs::read_to_string(root.join("nix/source.txt"))?;
    let mut table = String::from("&[\n");
    for name in list.lines() {
        // `cargo package` rewrites the manifest and the lock file, and leaves other crates out.
        // It follows the links in `embed/`, which keep all of them as they are.
        let kept = root.join("embed").join(name.replace('/', "_") + ".link");
        let path = if kept.exists() { kept } else { root.join(name) };
        println!("cargo::rerun-if-changed={}", path.display());
        add(&mut table, name, &path)?;
    }
    table.push(']');
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    fs::write(out.join("embedded.rs"), table)
}

fn add(table: &mut String, name: &str, path: &Path) -> io::Result<()> {
    if path.is_file() {
        return writeln!(table, "({name:?}, include_bytes!({path:?})),").map_err(io::Error::other);
    }
    let mut children = fs::read_dir(path)?.collect::<io::Result<Vec<_>>>()?;
    children.sort_by_key(fs::DirEntry::file_name);
    for child in children {
        let name = format!("{name}/{}", child.file_name().display());
        add(table, &name, &child.path())?;
    }
    Ok(())
}
