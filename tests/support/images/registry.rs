//! Debian's docker-registry on loopback.

use std::fs::{self, File};
use std::net::{TcpListener, TcpStream};
use std::process::Command;

use serde_json::json;
use tempfile::TempDir;

use super::{Background, shell, wait_until};

pub struct Registry {
    pub address: String,
    _process: Background,
    directory: TempDir,
}

impl Registry {
    pub fn start() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let free = TcpListener::bind("127.0.0.1:0").unwrap().local_addr();
        let address = free.unwrap().to_string();
        let config = json!({
            "version": 0.1,
            "storage": { "filesystem": { "rootdirectory": directory.path().join("data") } },
            "http": { "addr": address },
        });
        fs::write(directory.path().join("config.yml"), config.to_string()).unwrap();
        let process = Command::new("docker-registry")
            .args(["serve", "config.yml"])
            .current_dir(&directory)
            .stdout(File::create(directory.path().join("access.log")).unwrap())
            .stderr(File::create(directory.path().join("error.log")).unwrap())
            .spawn();
        let process = Background(process.expect("cannot run docker-registry"));
        wait_until("the registry listens", || {
            TcpStream::connect(&address).is_ok()
        });
        Self {
            address,
            _process: process,
            directory,
        }
    }

    /// The digest of the image `REPOSITORY:TAG`.
    pub fn digest(&self, name: &str) -> String {
        let line = format!(
            "skopeo inspect --tls-verify=false docker://{}/{name}",
            self.address
        );
        let image = shell(self.directory.path(), &line).exits(0).json();
        image["Digest"].as_str().unwrap().to_owned()
    }

    /// The digests of the blobs that were uploaded, in the order of its log.
    pub fn uploads(&self) -> Vec<String> {
        let log = fs::read_to_string(self.directory.path().join("access.log")).unwrap();
        log.lines()
            .filter(|line| line.contains("\"PUT "))
            .filter_map(|line| line.split_once("digest=sha256%3A"))
            .map(|(_, rest)| format!("sha256:{}", &rest[..64]))
            .collect()
    }
}
