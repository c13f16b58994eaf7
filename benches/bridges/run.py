#!/usr/bin/env python3
"""Compares a bridge with direct TCP, stunnel and spiped, on pgbench's `select 1`.

Fails if a target is missed. Needs root, what the cluster tier needs, and Debian's stunnel4 and spiped.
Each proxy takes a Unix socket to another over TCP on the loopback address, with both ends authenticated.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parents[2]
TOOLS = Path(os.environ.get("POD_ROLES_TOOLS", Path.home() / ".cache/pod-roles"))
RUNS, SECONDS, CLIENTS, CONNECTIONS = 5, 3, 8, 200
LEAST_SHARE, MOST_MEBIBYTES = 0.5, 8.0
SOCKET = ".s.PGSQL.5432"


class Secrets(BaseHTTPRequestHandler):
    """The API server, as far as a bridge needs it: one Secret, which the first writer fills."""

    secret = b"{}"

    def do_GET(self) -> None:
        self.send_response(200)
        self.end_headers()
        self.wfile.write(Secrets.secret)

    def do_PUT(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if Secrets.secret == b"{}":
            Secrets.secret = body
        self.do_GET()

    def log_message(self, *_: object) -> None:
        pass


def run(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True, stderr=subprocess.STDOUT)


def bridge(work: Path) -> list[list[str]]:
    api = HTTPServer(("127.0.0.1", 0), Secrets)
    threading.Thread(target=api.serve_forever, daemon=True).start()
    entrance = {
        "unit": "postgresql",
        "wire": {"key": "key"},
        "endpoint": {"socket": f"{work}/bridge/{SOCKET}"},
        "host": "127.0.0.1",
        "routes": {"0": {"port": 6001}},
    }
    server = {"unit": "postgresql", "endpoint": {"socket": f"{work}/{SOCKET}"}}
    end = {**server, "secret": "key", "port": 6001}
    exits = [{"uid": 0, "gid": 0, "groups": [], "bridges": [end]}]
    links = {
        "service": "",
        "entrances": [entrance],
        "exits": exits,
        "logins": [],
        "waits": [],
        "isAwaited": False,
        "units": {},
    }
    files = {"state": False, "volumes": [], "secrets": []}
    empty: dict[str, object] = {
        key: {} for key in ("units", "shipped", "rotations", "users", "groups")
    }
    kind = {
        "native": empty
        | {"hostName": "", "level": "baseline", "tmpfiles": [], "files": files}
        | {"hasSetuid": False}
    }
    document: dict[str, object] = {
        "pod": "app",
        "service": None,
        "ports": [],
        "exempt": [],
        "agents": {},
        "links": links,
        "kind": kind,
    }
    (work / "app.json").write_text(json.dumps(document))
    for name in ("ca.crt", "token"):
        (work / name).touch()
    program = [
        "env",
        "POD_ROLE=app",
        f"{ROOT}/target/release/pod-init",
        "links",
        f"--documents={work}",
    ]
    access = [
        f"--server=http://127.0.0.1:{api.server_port}",
        f"--identity={work}",
        "--namespace=a",
        f"--keep-in={work}/keys",
    ]
    return [[*program, "enter", *access], [*program, "exit", "0", *access]]


def stunnel(work: Path) -> list[list[str]]:
    key = work / "key.pem"
    flags = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=a"
    run("openssl", *flags.split(), "-keyout", key, "-out", key)
    common = f"foreground = quiet\ndebug = 0\n[a]\ncert = {key}\nCAfile = {key}\nverifyPeer = yes\n"
    (work / "client.conf").write_text(
        f"{common}client = yes\naccept = {work}/stunnel/{SOCKET}\nconnect = 127.0.0.1:6002\n"
    )
    (work / "server.conf").write_text(
        f"{common}accept = 127.0.0.1:6002\nconnect = {work}/{SOCKET}\n"
    )
    return [["stunnel4", f"{work}/{name}.conf"] for name in ("client", "server")]


def spiped(work: Path) -> list[list[str]]:
    (work / "spiped.key").write_bytes(os.urandom(32))
    program = ["spiped", "-F", "-n", "0", "-k", f"{work}/spiped.key"]
    return [
        [*program, "-e", "-s", f"{work}/spiped/{SOCKET}", "-t", "[127.0.0.1]:6003"],
        [*program, "-d", "-s", "[127.0.0.1]:6003", "-t", f"{work}/{SOCKET}"],
    ]


def pgbench(work: Path, host: str, clients: int) -> list[str]:
    flags = [
        "--no-vacuum",
        f"--client={clients}",
        f"--time={SECONDS}",
        f"--file={work}/select.sql",
    ]
    return ["pgbench", f"--host={host}", "--username=postgres", *flags, "postgres"]


def measure(work: Path, stack: ExitStack) -> bool:
    def start(command: list[str]) -> int:
        process = stack.enter_context(
            subprocess.Popen(command, stderr=subprocess.DEVNULL)
        )
        stack.callback(process.terminate)
        return process.pid

    run("ip", "link", "set", "lo", "up")
    as_nobody = ["unshare", "--map-user=65534", "--map-group=65534"]
    run(
        *as_nobody,
        "initdb",
        "--no-sync",
        "--auth=trust",
        "--username=postgres",
        work / "data",
    )
    start(
        [
            *as_nobody,
            "postgres",
            "-D",
            f"{work}/data",
            "-k",
            str(work),
            "-N",
            str(2 * CONNECTIONS),
        ]
    )
    (work / "select.sql").write_text("select 1;")
    hosts, processes = {"direct TCP": "127.0.0.1"}, {}
    for proxy in (bridge, stunnel, spiped):
        name = proxy.__name__
        (work / name).mkdir()
        hosts[name], processes[name] = (
            str(work / name),
            [start(it) for it in proxy(work)],
        )
    time.sleep(3)

    rates: dict[str, list[float]] = {name: [] for name in hosts}
    for _ in range(RUNS):
        for name, host in hosts.items():
            rates[name] += map(
                float, re.findall(r"tps = ([\d.]+)", run(*pgbench(work, host, CLIENTS)))
            )
    shares = {
        name: median(rate) / median(rates["direct TCP"]) for name, rate in rates.items()
    }
    for name, share in shares.items():
        print(
            f"{name}: {median(rates[name]):.0f} queries a second, {share:.2f} of direct TCP"
        )

    run(*pgbench(work, hosts["bridge"], CONNECTIONS))
    statuses = (Path(f"/proc/{pid}/status").read_text() for pid in processes["bridge"])
    peak = (
        max(int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) for status in statuses) / 1024
    )
    print(
        f"The larger end of the bridge with {CONNECTIONS} connections: {peak:.1f} MiB at its peak"
    )
    return (
        shares["bridge"] >= max(LEAST_SHARE, shares["stunnel"], shares["spiped"])
        and peak < MOST_MEBIBYTES
    )


def main() -> int:
    if "--inside" not in sys.argv:
        subprocess.run(
            [
                "cargo",
                "build",
                "--quiet",
                "--release",
                "--manifest-path=runtime/Cargo.toml",
            ],
            cwd=ROOT,
            check=True,
        )
        # As in `tests/pod-init/cluster/size.rs`, the program is read from the disk again.
        with (ROOT / "target/release/pod-init").open("rb") as program:
            os.fsync(program)
            os.posix_fadvise(program.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        # The ports are free in a network of its own.
        return subprocess.call(
            ["unshare", "--net", sys.executable, __file__, "--inside"]
        )
    os.environ["PATH"] += f":{TOOLS}/cluster/bin"
    with tempfile.TemporaryDirectory() as directory, ExitStack() as stack:
        return 0 if measure(Path(directory), stack) else 1


if __name__ == "__main__":
    sys.exit(main())
