//! Questions about leases, through the agent's private socket.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

pub struct Leases {
    pub socket: PathBuf,
}

impl Leases {
    /// The seconds that the server still gives a lease: 0 for one that is revoked or over.
    pub fn left(&self, id: &str) -> Result<u64> {
        match self.put("/v1/sys/leases/lookup", &json!({ "lease_id": id }))? {
            (200, body) => Ok(body["data"]["ttl"].as_u64().unwrap_or(0)),
            (400, _) => Ok(0),
            (status, _) => bail!("status {status}"),
        }
    }

    /// Makes the agent's cache drop its answer, which it would give even for a revoked lease.
    pub fn forget(&self, path: &str) -> Result<()> {
        let entry = json!({ "type": "request_path", "value": format!("/v1/{path}") });
        let (status, _) = self.put("/agent/v1/cache-clear", &entry)?;
        ensure!(status == 200, "status {status}");
        Ok(())
    }

    /// In HTTP/1.0, the answer ends with the connection.
    fn put(&self, path: &str, body: &Value) -> Result<(u16, Value)> {
        let mut agent = UnixStream::connect(&self.socket)?;
        agent.set_read_timeout(Some(Duration::from_secs(5)))?;
        let body = body.to_string();
        let head = format!("PUT {path} HTTP/1.0\r\nContent-Length: {}", body.len());
        agent.write_all(format!("{head}\r\n\r\n{body}").as_bytes())?;
        let mut answer = String::new();
        agent.read_to_string(&mut answer)?;
        let (head, body) = answer.split_once("\r\n\r\n").context("no answer")?;
        let status = head.split(' ').nth(1).unwrap_or_default().parse()?;
        Ok((status, serde_json::from_str(body).unwrap_or_default()))
    }
}
