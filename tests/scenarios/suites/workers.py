"""What the module of Mastodon adds, with stand-ins for Mastodon's own programs."""

from dataclasses import dataclass

from scenarios import claims
from scenarios.apps import mastodon
from scenarios.kube import Node
from scenarios.place import Place
from scenarios.support import contains, equal, eventually, refuted, steadily

PLACES = {"cluster"}


@dataclass
class Server:
    place: Place
    node: Node
    entry: dict[str, str]


def setup(place: Place) -> Server:
    entry = mastodon.prepare(place, "an access key", 'it\'s a $secret "key" \\n 100%')
    node = place.deploy("workers")
    mastodon.serve_from_machine(place, node, "postgres", 5432)
    return Server(place, node, entry)


def teardown(server: Server) -> None:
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
            server.place.sql("table schema_migrations", "mastodon"), "20200101000000"
        )
    )
    eventually(workers_wait)
    steadily(workers_wait, 8)
    server.place.sql("create table go ()")
    server.node.wait("main", "sidekiq")
    mastodon.each_pod_runs_its_processes(server.node)


def test_all_pods_have_the_same_keys_and_follow_a_new_one(server: Server) -> None:
    mastodon.each_process_has(server.node, server.entry)
    changed = server.entry | {"secret_key_base": "another"}
    with refuted("SECRET_KEY_BASE=another"):
        mastodon.each_process_has(server.node, changed)
    server.place.bao("kv", "patch", "kv/mastodon", "secret_key_base=another")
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
