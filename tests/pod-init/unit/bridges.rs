//! Both ends of a bridge as real processes, with a server that answers when its client has finished.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener};
use std::os::unix::net::{UnixListener, UnixStream};
use std::thread;

use rustix::process::{getegid, geteuid, getgroups};
use serde_json::json;

use crate::support::pod::api::Api;
use crate::support::pod::{Pod, Process, document, eventually, native};

struct Bridge {
    _api: Api,
    api_url: String,
    pod: Pod,
}

impl Bridge {
    fn new(secrets: [&str; 2], client: u32) -> Self {
        let (api, pod) = (Api::start(), Pod::new("a"));
        let port = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
            .port();
        let groups: Vec<_> = getgroups().unwrap().iter().map(|it| it.as_raw()).collect();
        let mut document = document("app", native(json!({})));
        document["links"]["entrances"] = json!([{
            "unit": "db", "wire": { "key": secrets[0] }, "endpoint": { "socket": pod.path("entrance") },
            "host": "127.0.0.1", "routes": { client.to_string(): { "port": port } },
        }]);
        document["links"]["exits"] = json!([{
            "uid": geteuid().as_raw(), "gid": getegid().as_raw(), "groups": groups,
            "bridges": [{ "unit": "db", "secret": secrets[1], "endpoint": { "socket": pod.path("server") }, "port": port }],
        }]);
        pod.write("documents/app.json", &document.to_string());

        let server = UnixListener::bind(pod.path("server")).unwrap();
        thread::spawn(move || {
            for mut stream in server.incoming().flatten() {
                let mut request = Vec::new();
                let _ = stream
                    .read_to_end(&mut request)
                    .and_then(|_| stream.write_all(&request));
            }
        });
        Self {
            api_url: api.url.clone(),
            _api: api,
            pod,
        }
    }

    fn start(&self, end: &[&str]) -> Process {
        let mut command = self.pod.command("links", &[("--documents", "documents")]);
        command
            .args(end)
            .arg("--keep-in")
            .arg(self.pod.path("keys"));
        command.args([
            "--server",
            &self.api_url,
            "--namespace=social",
            "--identity",
        ]);
        Process::start(command.arg(self.pod.path("kubernetes")))
    }

    fn entrance(&self) -> Process {
        self.start(&["enter"])
    }

    fn exit(&self) -> Process {
        self.start(&["exit", &geteuid().as_raw().to_string()])
    }

    fn echoes(&self, request: &[u8]) -> bool {
        let exchange = || {
            let (mut stream, mut answer) =
                (UnixStream::connect(self.pod.path("entrance"))?, Vec::new());
            stream.write_all(request)?;
            stream.shutdown(Shutdown::Write)?;
            stream.read_to_end(&mut answer).map(|_| answer)
        };
        exchange().is_ok_and(|answer| answer == request)
    }
}

#[test]
fn carries_half_closed_connections_holds_them_for_an_exit_and_restarts_with_no_api_server() {
    let mut bridge = Bridge::new(["key", "key"], geteuid().as_raw());
    let (entrance, exit) = (bridge.entrance(), bridge.exit());
    eventually("it works", || bridge.echoes(b"hello"));
    let mut rng = fastrand::Rng::with_seed(1);
    for size in [1, 16 * 1024, 16 * 1024 + 1, 3_000_000] {
        let request: Vec<_> = (0..size).map(|_| rng.u8(..)).collect();
        assert!(bridge.echoes(&request), "{size}");
    }

    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr();
    bridge.api_url = format!("http://{}", closed.unwrap());
    drop(exit);
    let mut held = UnixStream::connect(bridge.pod.path("entrance")).unwrap();
    held.write_all(b"held").unwrap();
    held.shutdown(Shutdown::Write).unwrap();
    eventually("it waits", || entrance.log().contains("holds a connection"));
    let _exit = bridge.exit();
    assert_eq!(std::io::read_to_string(held).unwrap(), "held");
    drop(entrance);
    let _entrance = bridge.entrance();
    eventually("the entrance is back", || bridge.echoes(b"hello"));
}

#[test]
fn refuses_another_key_and_a_user_that_it_does_not_know() {
    let own = geteuid().as_raw();
    for (secrets, client, reason) in [
        (["key", "other"], own, "certificate"),
        (["key", "key"], own + 1, "not the uid"),
    ] {
        let bridge = Bridge::new(secrets, client);
        let (entrance, _exit) = (bridge.entrance(), bridge.exit());
        eventually(reason, || {
            assert!(!bridge.echoes(b"hello"));
            entrance.log().contains(reason)
        });
    }
}

#[test]
fn a_port_leads_to_a_server_outside_for_the_users_that_have_a_route() {
    let own = geteuid().as_raw();
    for (client, answer) in [(own, "hello"), (own + 1, "")] {
        let bridge = Bridge::new(["key", "key"], own);
        let [server, free] = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [outer, inner] = [&server, &free].map(|it| it.local_addr().unwrap().port());
        drop(free);
        let mut document = document("app", native(json!({})));
        document["links"]["entrances"] = json!([{
            "unit": "db", "wire": "plain", "endpoint": { "port": inner },
            "host": "localhost", "routes": { client.to_string(): { "port": outer } },
        }]);
        bridge
            .pod
            .write("documents/app.json", &document.to_string());
        thread::spawn(move || server.accept().unwrap().0.write_all(b"hello"));
        let _entrance = bridge.entrance();
        eventually("it answers", || {
            let stream = std::net::TcpStream::connect(("127.0.0.1", inner));
            stream.is_ok_and(|it| std::io::read_to_string(it).unwrap_or_default() == answer)
        });
    }
}
