"""Runs a benchmark in a cluster of its own, with release builds of our programs."""

import os
import subprocess
import sys
from collections.abc import Callable

from scenarios.support import ROOT


def in_cluster(measure: Callable[[], bool]) -> int:
    """The program starts itself again inside the cluster. Returns its exit status."""
    if "CLUSTER_STATE" in os.environ:
        return 0 if measure() else 1
    for manifest in ("Cargo.toml", "runtime/Cargo.toml"):
        build = ["cargo", "build", "--quiet", "--release", "--manifest-path", manifest]
        subprocess.run(build, cwd=ROOT, check=True)
    cluster = str(ROOT / "checks/cluster/cluster")
    inside = [cluster, "with", sys.executable, "-B", os.path.abspath(sys.argv[0])]
    environment = os.environ | {"POD_ROLES_CLUSTER": f"benchmark-{os.getpid()}"}
    return subprocess.run(inside, env=environment, check=False).returncode
