//! What the tests of images share.

pub mod fake_store;
pub mod registry;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::support::common::Run;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_pod-roles");

/// Runs a line of bash in `directory`, where `pod-roles` is the program under test.
pub fn shell(directory: &Path, line: &str) -> Run {
    let programs = Path::new(PROGRAM).parent().unwrap().display();
    let path = format!("{programs}:{}", std::env::var("PATH").unwrap());
    let mut bash = Command::new("bash");
    bash.args(["-euo", "pipefail", "-c", line]);
    Run::of(bash.current_dir(directory).env("PATH", path))
}

/// A process that ends with the test.
pub struct Background(pub Child);

impl Background {
    /// Sends the signal, and asserts that the process ends by it.
    #[track_caller]
    pub fn assert_ends_by(mut self, signal: Signal) {
        kill_process(Pid::from_child(&self.0), signal).unwrap();
        assert_eq!(self.0.wait().unwrap().signal(), Some(signal.as_raw()));
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !condition() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Bytes that do not compress.
pub fn noise(seed: &str, size: usize) -> Vec<u8> {
    let blocks = (0..).flat_map(|n: u32| Sha256::digest(format!("{seed}{n}")));
    blocks.take(size).collect()
}

/// Fills a directory with what tar writers get wrong.
pub fn awkward_tree(root: &Path) {
    let deep = root.join(vec!["d".repeat(120); 4].join("/"));
    fs::create_dir_all(&deep).unwrap();
    fs::create_dir(root.join("empty")).unwrap();
    fs::write(deep.join("f".repeat(255)), "deep").unwrap();
    for name in [&b"latin\xe9\xff"[..], "日本 語".as_bytes(), b"a\nb\\c"] {
        fs::write(root.join(OsStr::from_bytes(name)), name).unwrap();
    }
    // One of these names, and one of these targets, fills the field of a header exactly.
    for length in 1..=101 {
        fs::write(root.join("n".repeat(length)), noise("n", length * 16)).unwrap();
        symlink("t".repeat(length), root.join(format!("l{length}"))).unwrap();
    }
    symlink("./a//b/../c/", root.join("untidy")).unwrap();
    symlink(OsStr::from_bytes(&[0xe9; 300]), root.join("long")).unwrap();
    fs::write(root.join("nothing"), "").unwrap();
    fs::write(root.join("program"), noise("program", 600_000)).unwrap();
    fs::set_permissions(root.join("program"), Permissions::from_mode(0o755)).unwrap();
}

/// Adds a small system to the Nix store, and returns its root. It holds [`awkward_tree`], a store
/// path that is a link, and a file with `setting` in it.
pub fn system(setting: &str) -> String {
    let work = tempfile::tempdir().unwrap();
    awkward_tree(&work.path().join("awkward-1.0"));
    fs::write(work.path().join("library-2.0"), noise("library", 300_000)).unwrap();
    symlink("/nowhere", work.path().join("link")).unwrap();
    let expression = format!(
        r#"builtins.toFile "system" "${{./awkward-1.0}} ${{./library-2.0}} ${{./link}} ${{builtins.toFile "conf" "{setting}"}}""#
    );
    let line = format!("nix-instantiate --eval --json --read-write-mode --expr '{expression}'");
    let root = shell(work.path(), &line).exits(0).json();
    root.as_str().unwrap().into()
}

/// Asserts that the store under `rootfs` is the closure of `root`, as Nix itself compares them.
#[track_caller]
pub fn assert_holds_closure(rootfs: &Path, root: &str) {
    let list = |paths, under| {
        let line = format!("for p in $({paths} | sort); do echo $p $(nix-hash {under}$p); done");
        shell(rootfs, &line).exits(0).stdout
    };
    let expected = list(format!("nix-store -qR {root}"), "");
    assert!(expected.lines().count() > 1);
    assert_eq!(list("ls -d nix/store/* | sed s,^,/,".into(), "."), expected);
}

/// An OCI layout on disk.
pub struct Layout(pub PathBuf);

/// An entry of a layer.
#[derive(Debug)]
pub struct Entry {
    pub header: tar::Header,
    /// The contents of a file, or the target of a link.
    pub data: Vec<u8>,
}

impl Layout {
    pub fn index(&self) -> Value {
        serde_json::from_slice(&fs::read(self.0.join("index.json")).unwrap()).unwrap()
    }

    pub fn digest(&self) -> String {
        let digest = &self.index()["manifests"][0]["digest"];
        digest.as_str().unwrap().to_owned()
    }

    pub fn manifest(&self) -> Value {
        serde_json::from_slice(&self.blob(&self.index()["manifests"][0])).unwrap()
    }

    pub fn config(&self) -> Value {
        serde_json::from_slice(&self.blob(&self.manifest()["config"])).unwrap()
    }

    pub fn layers(&self) -> Vec<Value> {
        self.manifest()["layers"].as_array().unwrap().clone()
    }

    pub fn path_of(&self, descriptor: &Value) -> PathBuf {
        let digest = descriptor["digest"].as_str().unwrap();
        self.0.join("blobs").join(digest.replace(':', "/"))
    }

    /// The entries of each layer by name, after a check of every digest.
    pub fn entries(&self) -> Vec<BTreeMap<Vec<u8>, Entry>> {
        use std::io::Read;
        let diff_ids = &self.config()["rootfs"]["diff_ids"];
        self.layers()
            .iter()
            .enumerate()
            .map(|(at, layer)| {
                let blob = self.blob(layer);
                let mut plain = Vec::new();
                match layer["mediaType"].as_str().unwrap().rsplit('+').next() {
                    Some("gzip") => flate2::read::GzDecoder::new(&*blob).read_to_end(&mut plain),
                    _ => zstd::Decoder::new(&*blob).unwrap().read_to_end(&mut plain),
                }
                .unwrap();
                assert_eq!(digest(&plain), diff_ids[at]);
                let mut archive = tar::Archive::new(&*plain);
                archive
                    .entries()
                    .unwrap()
                    .map(|entry| {
                        let mut entry = entry.unwrap();
                        let mut data = entry.link_name_bytes().unwrap_or_default().into_owned();
                        entry.read_to_end(&mut data).unwrap();
                        let header = entry.header().clone();
                        (entry.path_bytes().into_owned(), Entry { header, data })
                    })
                    .collect::<BTreeMap<_, _>>()
            })
            .collect::<Vec<_>>()
    }

    /// Asserts that every digest is right, and that the directory holds the image and no more.
    #[track_caller]
    pub fn assert_whole_and_tidy(&self) {
        self.entries();
        let mut descriptors = self.layers();
        descriptors.push(self.manifest()["config"].clone());
        descriptors.push(self.index()["manifests"][0].clone());
        let blobs = descriptors.iter().map(|blob| self.path_of(blob));
        assert_eq!(listing(&self.0.join("blobs/sha256")), blobs.collect());
        let top = ["blobs", "index.json", "oci-layout"].map(|name| self.0.join(name));
        assert_eq!(listing(&self.0), top.into());
    }

    fn blob(&self, descriptor: &Value) -> Vec<u8> {
        let bytes = fs::read(self.path_of(descriptor)).unwrap();
        assert_eq!(digest(&bytes), descriptor["digest"]);
        assert_eq!(bytes.len(), descriptor["size"]);
        bytes
    }
}

pub fn listing(directory: &Path) -> BTreeSet<PathBuf> {
    let entries = fs::read_dir(directory).into_iter().flatten();
    entries.map(|entry| entry.unwrap().path()).collect()
}

fn digest(bytes: &[u8]) -> String {
    let hex = Sha256::digest(bytes).map(|byte| format!("{byte:02x}"));
    format!("sha256:{}", hex.join(""))
}
