"""What the module of Mastodon adds, with stand-ins for Mastodon's own programs."""

from collections.abc import Iterator
from dataclasses import dataclass

import pytest

from scenarios import claims
from scenarios.apps import mastodon
from scenarios.kube import Node
from scenarios.support import contains, equal, eventually, refuted, steadily
from scenarios.testbed import Testbed

pytestmark = [pytest.mark.cluster, pytest.mark.xdist_group("secrets")]


@dataclass
class Server:
    testbed: Testbed
    node: Node
    entry: dict[str, str]


@pytest.fixture(scope="module")
def server(testbed: Testbed) -> Iterator[Server]:
    entry = mastodon.prepare(testbed, "an access key", 'it\'s a $secret "key" \\n 100%')
    node = testbed.deploy("workers")
    mastodon.serve_from_machine(testbed, node, "postgres", 5432)
    server = Server(testbed, node, entry)
    yield server
    claims.remove(server.node)


def test_the_workers_wait_for_the_migrations_of_the_main_pod(server: Server) -> None:
    def workers_wait() -> None:
        pods = server.node.pods("sidekiq")
        equal(len(pods), 2)
        for pod in pods:
            contains(pod.logs(), "waiting for the main pod")
            equal((mastodon.running(pod), pod.is_ready), (set(), False))

    eventually(
        lambda: equal(
            server.testbed.sql("table schema_migrations", "mastodon"), "20200101000000"
        )
    )
    eventually(workers_wait)
    steadily(workers_wait, 8)
    server.testbed.sql("create table go ()")
    server.node.wait("main", "sidekiq")
    mastodon.each_pod_runs_its_processes(server.node)


def test_all_pods_have_the_same_keys_and_follow_a_new_one(server: Server) -> None:
    mastodon.each_process_has(server.node, server.entry)
    changed = server.entry | {"secret_key_base": "another"}
    with refuted("SECRET_KEY_BASE=another"):
        mastodon.each_process_has(server.node, changed)
    server.testbed.bao("kv", "patch", "kv/mastodon", "secret_key_base=another")
    eventually(lambda: mastodon.each_process_has(server.node, changed))


def test_a_worker_cannot_keep_state_in_its_pod(server: Server) -> None:
    def write(role: str, unit: str) -> None:
        pid = f"$(systemctl show --value --property MainPID {unit})"
        server.node.pods(role)[0].sh(
            f"nsenter --mount --target {pid} touch /var/lib/mastodon/file"
        )

    server.node.wait("main", "sidekiq")
    write("main", "mastodon-web")
    with refuted("Read-only file system"):
        write("sidekiq", "mastodon-sidekiq-workers")
