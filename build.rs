//! Embeds the files that `nix/source.txt` lists, so that the binary can give Nix the modules and
//! the source of its programs.
//!
//! `cargo package` rewrites the manifest and the lock file, and leaves the other crates out. It
//! follows links, though. So `embed/NAME.link` points to each such NAME, and is read in its place.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let root = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").expect("cargo sets it"));
    let mut table = String::from("&[\n");
    for line in fs::read_to_string(root.join("nix/source.txt"))?.lines() {
        for name in expand(&root, line)? {
            let link = root.join(format!("embed/{name}.link"));
            let path = if link.exists() {
                link
            } else {
                root.join(&name)
            };
            println!("cargo::rerun-if-changed={}", path.display());
            add(&mut table, &name, &path)?;
        }
    }
    table.push(']');
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    fs::write(out.join("embedded.rs"), table)
}

/// The names that a line of the list stands for. In a line, `*` is every entry of one directory.
fn expand(root: &Path, line: &str) -> io::Result<Vec<String>> {
    let Some((parent, rest)) = line.split_once("/*/") else {
        return Ok(vec![line.to_owned()]);
    };
    let mut directory = root.join(parent);
    if !directory.exists() {
        directory = root.join("embed").join(parent);
    }
    let children = children(&directory)?.into_iter();
    Ok(children
        .filter(|child| directory.join(child).is_dir() && child != "target")
        .map(|child| format!("{parent}/{child}/{rest}"))
        .collect())
}

fn add(table: &mut String, name: &str, path: &Path) -> io::Result<()> {
    if path.is_file() {
        return writeln!(table, "({name:?}, include_bytes!({path:?})),").map_err(io::Error::other);
    }
    // `nix/package/select-files.nix` leaves out the same tests.
    let is_test = |child: &String| child == "tests" || child == "tests.rs";
    for child in children(path)?.into_iter().filter(|it| !is_test(it)) {
        add(table, &format!("{name}/{child}"), &path.join(&child))?;
    }
    Ok(())
}

fn children(directory: &Path) -> io::Result<BTreeSet<String>> {
    fs::read_dir(directory)?
        .map(|entry| Ok(entry?.file_name().display().to_string()))
        .collect()
}
