//! A Kubernetes API server on loopback, with etcd and nothing else. It validates, and runs no pod.

use std::fs;
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::support::common::Run;

pub struct ApiServer {
    daemons: Vec<Child>,
    port: u16,
    state: TempDir,
}

impl ApiServer {
    pub fn start() -> Self {
        let listeners = [(); 3].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [port, client, peer] = listeners.map(|it| it.local_addr().unwrap().port());
        let mut server = Self {
            daemons: Vec::new(),
            port,
            state: TempDir::new().unwrap(),
        };
        fs::write(
            server.state.path().join("tokens"),
            "test,admin,1,system:masters",
        )
        .unwrap();
        Run::of(&mut server.command("openssl genrsa -out accounts.key 2048")).exits(0);
        let (client, peer) = (
            format!("http://127.0.0.1:{client}"),
            format!("http://127.0.0.1:{peer}"),
        );
        server.spawn(&format!(
            "etcd --unsafe-no-fsync --listen-client-urls {client} --advertise-client-urls {client} \
             --listen-peer-urls {peer} --initial-advertise-peer-urls {peer} --initial-cluster default={peer}"
        ));
        // Without the check of namespaces, an object can be in one that nobody has made.
        server.spawn(&format!(
            "kube-apiserver --etcd-servers {client} --bind-address 127.0.0.1 --secure-port {port} \
             --advertise-address 127.0.0.1 --endpoint-reconciler-type none --cert-dir . \
             --token-auth-file tokens --disable-admission-plugins NamespaceLifecycle \
             --service-cluster-ip-range 10.96.0.0/16 --service-account-issuer test \
             --service-account-key-file accounts.key --service-account-signing-key-file accounts.key"
        ));
        let deadline = Instant::now() + Duration::from_secs(180);
        while Run::of(&mut server.kubectl("get --raw /readyz")).status != 0 {
            let has_ended = server
                .daemons
                .iter_mut()
                .any(|it| it.try_wait().unwrap().is_some());
            let log = fs::read_to_string(server.state.path().join("log")).unwrap();
            assert!(
                !has_ended && Instant::now() < deadline,
                "no API server:\n{log}"
            );
            sleep(Duration::from_secs(1));
        }
        server
    }

    /// `args` are split at spaces.
    pub fn kubectl(&self, args: &str) -> Command {
        self.command(&format!(
            "kubectl --kubeconfig /dev/null --cache-dir cache --server https://127.0.0.1:{} \
             --certificate-authority apiserver.crt --token test {args}",
            self.port
        ))
    }

    fn command(&self, line: &str) -> Command {
        let mut words = line.split_whitespace();
        let mut command = Command::new(words.next().unwrap());
        command.args(words).current_dir(&self.state);
        command
    }

    fn spawn(&mut self, line: &str) {
        let mut options = fs::File::options();
        let log = options
            .create(true)
            .append(true)
            .open(self.state.path().join("log"));
        let mut command = self.command(line);
        command.stdout(Stdio::null()).stderr(log.unwrap());
        self.daemons.push(command.spawn().unwrap());
    }
}

impl Drop for ApiServer {
    fn drop(&mut self) {
        for daemon in &mut self.daemons {
            let _ = daemon.kill();
            let _ = daemon.wait();
        }
    }
}
