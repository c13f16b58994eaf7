#!/usr/bin/env python3
"""Measures what the probes of an idle container cost, beside probes that start a process.

Fails if the target is missed. Needs what the cluster tier needs, and starts a cluster of its own.
"""

import json
import os
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests"))

from scenarios.benchmark import in_cluster
from scenarios.debian import DebianTestbed
from scenarios.kube import Json, Node

SETTLE, SECONDS = 15, 60
MOST_MILLICORES = 1.0


def millicores() -> float:
    """Those of the whole cluster, which has a cgroup of its own."""

    def microseconds() -> int:
        return int(Path("/sys/fs/cgroup/cpu.stat").read_text().split()[1])

    time.sleep(SETTLE)
    before = microseconds()
    time.sleep(SECONDS)
    return (microseconds() - before) / SECONDS / 1000


def with_probes(node: Node, probes: dict[str, Json | None]) -> float:
    containers = [{"name": name, "readinessProbe": it} for name, it in probes.items()]
    patch = {"spec": {"template": {"spec": {"containers": containers}}}}
    node.kubectl("patch", "deployment", "idle", "--patch", json.dumps(patch))
    node.wait("main")
    return millicores()


def measure() -> bool:
    testbed = DebianTestbed(ROOT / "target/release", Path(os.environ["CLUSTER_STATE"]))
    node = testbed.deploy(str(Path(__file__).resolve().with_name("node.nix")))
    node.wait("main")
    names = [it["name"] for it in node.pod("main").containers if "readinessProbe" in it]
    ours = millicores()
    command = ["/bin/pod-init", "unit", "ready"]
    by_process = with_probes(
        node,
        {it: {"httpGet": None, "exec": {"command": [*command, it]}} for it in names},
    )
    none = with_probes(node, dict.fromkeys(names))
    ours, by_process = ((it - none) / len(names) for it in (ours, by_process))
    print(
        f"Millicores for each of {len(names)} containers: {ours:.2f} (at most {MOST_MILLICORES}),"
        f" and {by_process:.2f} with a process for each probe"
    )
    return ours <= MOST_MILLICORES


if __name__ == "__main__":
    sys.exit(in_cluster(measure))
