//! Seeded nodes from small pools of names, so that lists, roles and ports often meet.

use fastrand::Rng;
use serde_json::{Value, json};

use super::Case;

const UNITS: &[&str] = &[
    "web",
    "worker",
    "job@",
    "job@a",
    "job@b",
    "db",
    "почта",
    "a.b",
    "audit",
];
const SERVICES: &[&str] = &["api", "auth"];
const ROLES: &[&str] = &[
    "a",
    "b",
    "a",
    "b",
    "c",
    "a-metrics",
    "main",
    "B",
    "-c",
    "é",
    "fifty-five-characters-fit-unless-the-role-has-metrics-x",
];
const PORT_NAMES: &[&str] = &[
    "http",
    "dns",
    "http",
    "metrics",
    "80",
    "a--b",
    "sixteen-letters-",
    "fifteen-letters",
];
const SECRETS: &[&str] = &[
    "jwt",
    "tls.pem",
    "key",
    ".env",
    "..",
    "a/b",
    "a b",
    "tab\there",
    "ключ",
];

pub fn random(seed: u64) -> Case {
    let rng = &mut Rng::with_seed(seed);
    let listed = [UNITS, SERVICES, &["typo"]].concat();
    let list = |rng: &mut Rng| {
        (0..rng.usize(..3))
            .map(|_| pick(rng, &listed))
            .collect::<Value>()
    };
    let unit = |rng: &mut Rng| json!({ "enable": rng.u8(..5) > 0, "script": "true" });

    let mut firewall = open_ports(rng);
    firewall["enable"] = json!(rng.u8(..8) > 0);
    firewall["interfaces"] = entries(rng, 2, &["eth0", "eth+", "e*", "eth1", "wg0"], open_ports);
    firewall["trustedInterfaces"] =
        json!([pick(rng, &["wg0", "wg0", "wg+", "eth00", "eth01+", "eth0"])]);

    let mut node = json!({
        "networking": { "hostName": pick(rng, &["shop", "shop", "shop", "Shop", "9shop", "my_shop"]), "firewall": firewall },
        "systemd": { "services": entries(rng, 12, UNITS, unit) },
        "system": { "services": entries(rng, 3, SERVICES, |_| json!({ "process": { "argv": ["/bin/x"] } })) },
        "fediversity": {
            "podRoles": {
                "roles": entries(rng, 3, ROLES, role),
                "units": entries(rng, 3, ROLES, list),
                "mainUnits": list(rng),
                "sharedUnits": list(rng),
                "machineUnits": list(rng),
                "readinessExempt": list(rng),
                "services": entries(rng, 2, SERVICES, |rng| json!({ "companion": rng.bool().then_some("/bin/c") })),
            },
            "k8s": {
                "namespace": pick(rng, &["default", "default", "9", "a.b"]),
                "registry": pick(rng, &["localhost", "[::1]:5000/a_b", "R.org/a/b", "r.org/", "https://r.org", "r.org/A"]),
                "resources": entries(rng, 1, ROLES, |_| json!({})),
                "served": { "ports": entries(rng, 1, PORT_NAMES, port) },
                "openbao": { "address": (rng.u8(..4) > 0).then_some("https://bao") },
            },
        },
    });
    if rng.u8(..4) == 0 {
        let runtime = |rng: &mut Rng| json!(pick(rng, &["native", "systemd"]));
        let k8s = &mut node["fediversity"]["k8s"];
        k8s["runtime"] = runtime(rng);
        k8s["pods"] = json!({ "main": { "runtime": rng.bool().then(|| runtime(rng)) } });
    }
    let method = if rng.u8(..6) == 0 { "machine" } else { "k8s" };
    Case {
        name: format!("seed {seed}"),
        method: method.into(),
        node,
    }
}

fn pick<'a>(rng: &mut Rng, pool: &[&'a str]) -> &'a str {
    pool[rng.usize(..pool.len())]
}

fn entries(
    rng: &mut Rng,
    at_most: usize,
    names: &[&str],
    value: impl Fn(&mut Rng) -> Value,
) -> Value {
    (0..rng.usize(..=at_most))
        .map(|_| (pick(rng, names), value(rng)))
        .collect()
}

fn number(rng: &mut Rng) -> u16 {
    rng.u16(80..84)
}

fn port(rng: &mut Rng) -> Value {
    json!({ "port": number(rng), "protocol": pick(rng, &["TCP", "UDP"]) })
}

fn open_ports(rng: &mut Rng) -> Value {
    let range = |rng: &mut Rng| json!([{ "from": number(rng), "to": number(rng) }]);
    json!({
        "allowedTCPPorts": [number(rng)], "allowedTCPPortRanges": range(rng),
        "allowedUDPPorts": [number(rng)], "allowedUDPPortRanges": range(rng),
    })
}

fn role(rng: &mut Rng) -> Value {
    let peers = if rng.bool() {
        json!(number(rng))
    } else {
        json!(pick(rng, PORT_NAMES))
    };
    json!({
        "service": rng.bool().then(|| pick(rng, SERVICES)),
        "companion": rng.u8(..4) == 0,
        "ports": entries(rng, 2, PORT_NAMES, port),
        "metrics": rng.bool().then(|| json!({ "port": number(rng) })),
        "peers": (rng.u8(..3) == 0).then(|| json!({ "port": peers })),
        "secrets": entries(rng, 2, SECRETS, secret),
    })
}

fn secret(rng: &mut Rng) -> Value {
    let path = pick(
        rng,
        &["kv/data/a", "kv/a*b", "kv/+a", "kv/a", "", "kv/*/", "+/a"],
    );
    let parameters = entries(rng, 1, &["ttl", "ttl", "a=b", ""], |_| json!("1h"));
    let mut sometimes = |pool: &[&'static str]| (rng.u8(..5) < 2).then(|| pick(rng, pool));
    json!({
        "path": path,
        "parameters": parameters,
        "field": sometimes(&["f", "f", ""]),
        "encoding": sometimes(&["base64"]),
        "variable": sometimes(&["A_1", "_", "1A", "A-B", ""]),
        "template": sometimes(&["{{ . }}", ""]),
    })
}
