//! A stand-in for the API server, with the pods, the Lease and the Secrets of the namespace `social`.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use serde_json::{Value, json};
use tiny_http::{Header, Method, Request, Response, Server};

pub const TOKEN: &str = "first token";

pub struct State {
    pub token: String,
    pub pods: Vec<Value>,
    /// It is null until a replica makes it, as under Argo CD.
    pub lease: Value,
    /// By their path. Each is empty at first.
    pub secrets: BTreeMap<String, Value>,
    /// The name of the ServiceAccount that any reviewed token belongs to.
    pub account: String,
}

pub struct Api {
    pub url: String,
    server: Arc<Server>,
    state: Arc<Mutex<State>>,
}

impl Api {
    pub fn start() -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let state = Arc::new(Mutex::new(State {
            token: TOKEN.into(),
            pods: Vec::new(),
            lease: Value::Null,
            secrets: BTreeMap::new(),
            account: String::new(),
        }));
        let api = Self {
            url: format!("http://{}", server.server_addr()),
            server: server.clone(),
            state: state.clone(),
        };
        thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let (status, body) = answer(&mut state.lock().unwrap(), &mut request);
                let json = Header::from_bytes("Content-Type", "application/json").unwrap();
                let response = Response::from_string(body.to_string()).with_header(json);
                let _ = request.respond(response.with_status_code(status));
            }
        });
        api
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn holder(&self) -> Value {
        self.state().lease["spec"]["holderIdentity"].clone()
    }
}

impl Drop for Api {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

fn answer(state: &mut State, request: &mut Request) -> (u16, Value) {
    const LEASE: &str = "/apis/coordination.k8s.io/v1/namespaces/social/leases/app";
    let mut body: Value = serde_json::from_reader(request.as_reader()).unwrap_or_default();
    let bearer = format!("Bearer {}", state.token);
    let is_known = request
        .headers()
        .iter()
        .any(|header| header.value == *bearer);
    match (request.method(), request.url()) {
        (Method::Post, "/apis/authentication.k8s.io/v1/tokenreviews") => {
            let name = format!("system:serviceaccount:social:{}", state.account);
            body["status"] = json!({
                "authenticated": true,
                "user": { "username": name, "uid": "1" },
                "audiences": body["spec"]["audiences"],
            });
            (201, body)
        }
        _ if !is_known => (401, Value::Null),
        (Method::Get, "/api/v1/namespaces/social/pods?labelSelector=app%3Dchat") => {
            (200, json!({ "items": state.pods }))
        }
        (method, path) if path.contains("/secrets/") => {
            let secret = state.secrets.entry(path.into()).or_insert(json!({}));
            match method {
                Method::Put if secret.get("data").is_some() => return (409, Value::Null),
                Method::Put => *secret = body,
                _ => {}
            }
            (200, secret.clone())
        }
        (Method::Get, LEASE) if state.lease.is_null() => (404, Value::Null),
        (Method::Put, LEASE) if state.lease.is_null() && body["metadata"]["name"] == "app" => {
            body["metadata"]["resourceVersion"] = "1".into();
            state.lease = body.clone();
            (201, body)
        }
        (Method::Put, LEASE) if body["metadata"]["resourceVersion"].is_null() => (422, Value::Null),
        (Method::Get, LEASE) => (200, state.lease.clone()),
        (Method::Put, LEASE) if body["metadata"] != state.lease["metadata"] => (409, Value::Null),
        (Method::Put, LEASE) => {
            let version = &mut body["metadata"]["resourceVersion"];
            *version = format!("{}1", version.as_str().unwrap()).into();
            state.lease = body.clone();
            (200, body)
        }
        _ => (404, Value::Null),
    }
}
