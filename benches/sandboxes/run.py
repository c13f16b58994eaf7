#!/usr/bin/env python3
"""Compares PostgreSQL in the sandbox of NixOS's module with the same in none, on pgbench's `select 1`.

Fails if the target is missed. Needs what the cluster tier needs. `pod-init` runs both servers.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median, quantiles

ROOT = Path(__file__).resolve().parents[2]
TOOLS = Path(os.environ.get("POD_ROLES_TOOLS", Path.home() / ".cache/pod-roles"))
PROGRAMS = TOOLS / "cluster/bin"
PAIRS, SECONDS, CLIENTS = 41, 1, 8
LEAST_SHARE = 0.97
UNIT = """(import <nixpkgs/nixos> { configuration.services.postgresql.enable = true; })
  .config.systemd.units."postgresql.service".text"""
SANDBOX = "Capability|Lock|MemoryDeny|NoNew|Protect|Restrict|SystemCall"


def run(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True, stderr=subprocess.STDOUT)


def sandbox() -> str:
    command = ["nix-instantiate", "--eval", "--json", "--expr", UNIT]
    text = json.loads(subprocess.check_output(command))
    return "\n".join(re.findall(f"^(?:{SANDBOX}).*", text, re.MULTILINE))


def describe(work: Path, settings: dict[str, str]) -> None:
    """Writes the document of a pod that has a server for each of these settings."""
    units = {}
    for name, lines in settings.items():
        data = work / name
        initdb, postgres = (PROGRAMS / it for it in ("initdb", "postgres"))
        data.mkdir(mode=0o700)
        text = f"""[Service]
            User=postgres
            ReadWritePaths={data}
            ExecStartPre={initdb} --no-sync --auth=trust --username=postgres {data}
            ExecStart={postgres} -D {data} -k {data} -c listen_addresses=
            {lines}"""
        units[f"{name}.service"] = {"text": text, "wantedBy": ["multi-user.target"]} | {
            key: [] for key in ("requiredBy", "upheldBy", "aliases")
        }
    user = {"uid": 65534, "group": "postgres", "extraGroups": [], "homeMode": None}
    native = {
        "hostName": "bench",
        "level": "baseline",
        "units": units,
        "users": {"postgres": user | {"home": "/", "shell": "/bin/sh"}},
        "groups": {"postgres": 65534},
        "shipped": {},
        "rotations": {},
        "tmpfiles": [],
        "hasSetuid": False,
        "files": {"state": False, "volumes": [], "secrets": []},
    }
    links = {"service": "", "entrances": [], "exits": [], "waits": [], "units": {}}
    document: dict[str, object] = {
        "pod": "main",
        "service": None,
        "ports": [],
        "exempt": [],
        "agents": {},
        "links": links | {"isAwaited": False, "logins": []},
        "kind": {"native": native},
    }
    (work / "main.json").write_text(json.dumps(document))


def measure(work: Path, stack: ExitStack) -> bool:
    pod_init = ["unshare", "--map-user=65534", "--map-group=65534"]
    pod_init += [f"{ROOT}/target/release/pod-init", "unit"]
    pod_init += [f"--documents={work}", f"--marks={work}"]

    def start(*words: str) -> None:
        process = subprocess.Popen([*pod_init, *words], stdout=subprocess.DEVNULL)
        stack.enter_context(process)
        stack.callback(process.terminate)

    def rate(name: str) -> float:
        flags = (
            f"-n -U postgres -c {CLIENTS} -T {SECONDS} -f {work}/select.sql postgres"
        )
        output = run(PROGRAMS / "pgbench", "-h", work / name, *flags.split())
        return float(re.findall(r"tps = ([\d.]+)", output)[0])

    (work / "select.sql").write_text("select 1;")
    describe(work, {"free": "", "confined": f"{sandbox()}\nBindReadOnlyPaths={TOOLS}"})
    start("hold-table")
    for name, mode in [("free", "0"), ("confined", "2")]:
        start("run", name)
        run(*pod_init, "ready", name, "--wait=60")
        time.sleep(2)
        pid = (work / name / "postmaster.pid").read_text().split()[0]
        assert f"Seccomp:\t{mode}" in Path(f"/proc/{pid}/status").read_text()

    shares = []
    for pair in range(PAIRS):
        order = ["free", "confined"][:: 1 if pair % 2 else -1]
        rates = {name: rate(name) for name in order}
        shares.append(rates["confined"] / rates["free"])
    low, _, high = quantiles(shares)
    print(
        f"In the sandbox: {median(shares):.3f} of the queries a second"
        f" (at least {LEAST_SHARE}; quartiles {low:.3f} and {high:.3f})"
    )
    return median(shares) >= LEAST_SHARE


def main() -> int:
    build = ["cargo", "build", "--quiet", "--release", "--package=pod-init"]
    subprocess.run(build, cwd=ROOT / "runtime", check=True)
    os.environ["POD_ROLE"] = "main"
    with tempfile.TemporaryDirectory() as directory, ExitStack() as stack:
        return 0 if measure(Path(directory), stack) else 1


if __name__ == "__main__":
    sys.exit(main())
