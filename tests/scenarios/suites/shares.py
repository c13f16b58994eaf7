"""Pods on network storage that has one owner or squashes root, and cannot exchange two names."""

import json
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import pytest

from scenarios import claims
from scenarios.kube import Node, create_namespace
from scenarios.support import ROOT, NotRun, equal, eventually, run, side_by_side
from scenarios.testbed import Testbed

pytestmark = pytest.mark.cluster
#: Debian installs fusepy for its own Python.
PYTHON = "/usr/bin/python3"


@dataclass
class Share:
    node: Node
    server: subprocess.Popen[bytes]
    #: The server's own view of the files.
    files: Path
    mount: Path


def offer(name: str, path: Path, mode: str) -> None:
    spec = {
        "capacity": {"storage": "1Ti"},
        "accessModes": [mode],
        "storageClassName": name,
        "hostPath": {"path": str(path), "type": "Directory"},
    }
    volume = {"apiVersion": "v1", "kind": "PersistentVolume", "spec": spec}
    text = json.dumps(volume | {"metadata": {"name": name}})
    run("kubectl", "create", "-f-", stdin=text)


def deploy(testbed: Testbed, kind: str, level: str) -> Share:
    name = f"{kind}-{level}"
    # This /var/lib is the cluster's own, and the mount ends with the cluster's namespace.
    files, mount = Path("/var/lib/exports", name), Path("/var/lib/shares", name)
    mount.mkdir(parents=True)
    for claim, mode in ("main", "ReadWriteOnce"), ("up", "ReadWriteMany"):
        (files / claim).mkdir(parents=True)
        (files / claim).chmod(0o777)
        offer(f"{name}-{claim}", mount / claim, mode)
    share = ROOT / "tests/scenarios/share.py"
    server = subprocess.Popen([PYTHON, "-I", share, kind, files, mount])
    eventually(lambda: equal(mount.is_mount(), True), 30)
    create_namespace(name, level)
    return Share(testbed.deploy(name), server, files, mount)


@pytest.fixture(scope="module")
def shares(testbed: Testbed) -> Iterator[list[Share]]:
    found = subprocess.run([PYTHON, "-c", "import fusepy"], check=False)
    if found.returncode or not Path("/dev/fuse").exists():
        raise NotRun("it needs /dev/fuse and Debian's python3-fusepy")
    cases = product(["one-owner", "root-squash"], ["baseline", "restricted"])
    shares = side_by_side(lambda case: deploy(testbed, *case), cases)
    side_by_side(lambda share: share.node.wait("main", "up", seconds=180), shares)
    yield shares
    for share in shares:
        claims.remove(share.node)
    for share in shares:
        # The kubelet needs the server to take its mounts down.
        eventually(lambda share=share: equal(share.node.get("pods")["items"], []))
        run("umount", "--lazy", share.mount)
        share.server.kill()
        share.server.wait()


def lines_of(log: Path) -> int:
    """How many the writer has written, with none missing."""
    lines = log.read_text().split()
    equal(lines, [str(number + 1) for number in range(len(lines))])
    return len(lines)


def only_log(directory: Path) -> Path:
    logs = list(directory.glob("log-*"))
    equal(len(logs), 1)
    return logs[0]


def test_a_second_replica_copies_nothing_and_the_first_loses_no_line(
    shares: list[Share],
) -> None:
    def join(share: Share) -> None:
        node, directory = share.node, share.files / "up/data"
        first, log = node.pod("up"), eventually(lambda: only_log(directory))
        job = directory / "spool/job"
        job.write_text("queued")
        inodes = [path.stat().st_ino for path in (directory, log, job)]

        # This is the first half of a rollout, held while the two replicas are compared.
        node.scale("up", 2)
        node.wait("up", seconds=120)
        eventually(lambda: equal(len(list(directory.glob("log-*"))), 2))
        written = first.logs("up").count("wrote ")
        assert 0 < written <= lines_of(log), f"{written} lines were written"
        equal([pod.restarts("up") for pod in node.pods("up")], [0, 0])

        node.scale("up", 1)
        node.restart("up")
        equal([path.stat().st_ino for path in (directory, log, job)], inodes)
        equal(list(share.files.rglob(".*pod-roles-*")), [])
        equal(directory.stat().st_mode & 0o7777, 0o700)

    side_by_side(join, shares)


def test_the_next_main_pod_finds_the_files_of_the_last(shares: list[Share]) -> None:
    def replace(share: Share) -> None:
        directory = share.files / "main/keep"
        log = eventually(lambda: only_log(directory))
        inode, written = log.stat().st_ino, lines_of(log)
        share.node.restart("main")
        eventually(lambda: equal(len(list(directory.glob("log-*"))), 2))
        equal((log.stat().st_ino, lines_of(log) >= written), (inode, True))
        equal(share.node.pod("main").restarts("keep"), 0)

    side_by_side(replace, shares)
