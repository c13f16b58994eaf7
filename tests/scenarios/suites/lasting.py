"""What the main pod's units are declared to write outside /var/lib lasts, with no volume named."""

import shlex
from collections.abc import Iterator

import pytest

from scenarios import claims
from scenarios.kube import Node
from scenarios.support import equal, side_by_side
from scenarios.testbed import Testbed

pytestmark = pytest.mark.cluster
NODES = ["native-baseline", "native-restricted", "systemd-baseline"]
FILES = {
    "app": [
        "/srv/app/note",
        "/var/spool/app/note",
        "/var/log/app/note",
        "/mnt/My Files/note",
    ],
    "wiki": ["/srv/wiki/key", "/home/wiki/note"],
}


def as_user(node: Node, user: str, script: str) -> str:
    """Runs a script with the rights of the unit of this name."""
    main = node.pod("main")
    if "native" in node.namespace:
        return main.sh(script, user)
    options = ("--wait", "--pipe", "--quiet", f"--uid={user}")
    return main.exec("systemd-run", *options, "/bin/sh", "-ec", script)


@pytest.fixture(scope="module")
def nodes(testbed: Testbed) -> Iterator[list[Node]]:
    nodes = [testbed.deploy(f"lasting-{name}") for name in NODES]
    side_by_side(lambda node: node.wait("main"), nodes)
    yield nodes
    for node in nodes:
        claims.remove(node)


def test_the_files_last_through_a_new_pod_on_the_one_claim(nodes: list[Node]) -> None:
    def check(node: Node) -> None:
        paths = {user: list(map(shlex.quote, own)) for user, own in FILES.items()}
        for user, own in paths.items():
            as_user(node, user, "\n".join(f"echo {path} > {path}" for path in own))
        before = node.uids("main")
        node.restart("main")
        equal(node.uids("main") & before, set())
        for user, own in paths.items():
            found = as_user(node, user, f"cat {' '.join(own)}")
            equal(found.splitlines(), FILES[user])
        modes = as_user(node, "app", "stat -c '%U %a' /srv/app /srv/wiki/key")
        equal(modes.splitlines(), ["app 750", "wiki 600"])
        equal(len(node.get("pvc")["items"]), 1)
        kept = node.volume() / ".pod-roles.root/mnt/My Files/note"
        equal(kept.read_text(), "/mnt/My Files/note\n")

    side_by_side(check, nodes)
