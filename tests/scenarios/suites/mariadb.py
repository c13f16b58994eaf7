"""MariaDB in the main pod, and two workers that it knows by the user of their process."""

from collections.abc import Iterator

import pytest

from scenarios import claims
from scenarios.debian import DebianTestbed
from scenarios.kube import Node
from scenarios.splitting import SplitNode
from scenarios.support import ROOT, equal, eventually, refuted

pytestmark = pytest.mark.apps
WORKER = "ledger-worker"


@pytest.fixture(scope="module")
def node(testbed: DebianTestbed) -> Iterator[Node]:
    machine = ROOT / "tests/scenarios/probe/ledger.nix"
    split = SplitNode(testbed, "mariadb", machine, f"{WORKER}=2")
    split.create_namespace()
    node = split.deploy()
    yield node
    claims.remove(node)


def test_a_client_has_the_identity_that_it_has_on_one_machine(node: Node) -> None:
    def logins(user: str) -> str:
        as_unit = ("/bin/pod-init", "exec", WORKER, "--")
        query = ("--skip-column-names", "--execute=select user from ledger.logins")
        return node.pods(WORKER)[0].exec(
            *as_unit, "mariadb", f"--user={user}", *query, container=WORKER
        )

    eventually(lambda: equal(logins("ledger").split(), ["ledger@localhost"] * 2), 30)
    for other in ("mysql", "root"):
        with refuted("Access denied"):
            logins(other)
