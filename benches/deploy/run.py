#!/usr/bin/env python3
"""Compares a second `deploy` of an unchanged node with `generate`.

Fails if the target is missed. Needs what the cluster tier needs, and starts a cluster of its own.
"""

import os
import sys
import time
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests"))

from scenarios.benchmark import in_cluster
from scenarios.debian import DebianTestbed
from scenarios.deploying import DEPLOY, Operator
from scenarios.probe.site import PODS

RUNS = 5
MOST = 1.3


def measure() -> bool:
    testbed = DebianTestbed(ROOT / "target/release", Path(os.environ["CLUSTER_STATE"]))
    operator = Operator(
        testbed, "deploy", ROOT / "tests/scenarios/probe/site-native.nix"
    )
    operator.deploy()
    pods = [operator.node.uids(it) for it in PODS]

    commands = [DEPLOY, "pod-roles generate configuration.nix --output out"]
    seconds: dict[str, list[float]] = {it: [] for it in commands}
    for command in commands * RUNS:
        started = time.monotonic()
        operator.run(command)
        seconds[command].append(time.monotonic() - started)
    deploy, generate = (median(it) for it in seconds.values())
    is_same = pods == [operator.node.uids(it) for it in PODS]
    print(
        f"deploy {deploy:.2f} s, generate {generate:.2f} s: {deploy / generate:.2f} times"
        f" (at most {MOST}). The pods are the same: {is_same}"
    )
    return is_same and deploy <= MOST * generate


if __name__ == "__main__":
    sys.exit(in_cluster(measure))
