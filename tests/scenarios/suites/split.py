"""A machine with PostgreSQL, Redis, a migration and workers, as `pod-roles split` leaves it."""

import json
import re
import socket
from collections.abc import Iterator
from dataclasses import dataclass

import pytest

from scenarios import claims
from scenarios.debian import DebianTestbed
from scenarios.kube import Node
from scenarios.splitting import SplitNode, Writes, kill_each_pod
from scenarios.support import (
    ROOT,
    contains,
    equal,
    eventually,
    http,
    refuted,
    side_by_side,
)

pytestmark = pytest.mark.drills
WORKER, POOL = "jobs-worker", "phpfpm-jobs"
UNITS = '{ debian.unitPrefixes = [ "nginx" "phpfpm" "postgresql" "redis-" "jobs-" ]; }'


@dataclass
class Jobs:
    split: SplitNode
    node: Node
    is_native: bool

    def __post_init__(self) -> None:
        self.url = f"http://{self.node.service_ip('main')}"
        self.writes = Writes(lambda number: self.ask(f"?add={number}"))

    def ask(self, query: str = ""):
        answer = http(f"{self.url}/{query}").decode()
        assert answer.endswith("}"), answer
        return json.loads(answer)

    def stored(self) -> set[int]:
        """The jobs that PostgreSQL, Redis and the shared directory all have."""
        answer = self.ask()
        files = re.findall(r'href="job-(\d+)"', http(f"{self.url}/results/").decode())
        return set(
            map(
                int,
                set(answer["postgres"]) & set(answer["redis"].split(",")) & set(files),
            )
        )

    def container(self, unit: str) -> str:
        return unit if self.is_native else "node"


@pytest.fixture(scope="module")
def both(testbed: DebianTestbed) -> Iterator[list[Jobs]]:
    def deploy(runtime: str) -> Jobs:
        machine = testbed.directory / f"jobs-{runtime}.nix"
        choice = 'fediversity.k8s.runtime = "systemd";' if runtime == "systemd" else ""
        jobs = json.dumps(str(ROOT / "tests/scenarios/probe/jobs.nix"))
        machine.write_text(f"{{ imports = [ (/. + {jobs}) ]; {choice} }}")
        scales = [f"{WORKER}=2", f"{POOL}={2 if runtime == 'native' else 1}"]
        split = SplitNode(testbed, f"split-{runtime}", machine, *scales)
        split.create_namespace("restricted" if runtime == "native" else "privileged")
        return Jobs(split, split.deploy(UNITS), runtime == "native")

    both = side_by_side(deploy, ["native", "systemd"])
    yield both
    for jobs in both:
        claims.remove(jobs.node)


def test_a_client_has_the_identity_that_it_has_on_one_machine(both: list[Jobs]) -> None:
    for jobs in both:
        equal(eventually(jobs.ask, 30)["login"], "peer:jobs")
        worker = jobs.node.pods(WORKER)[0]

        def psql(user: str, worker=worker, jobs=jobs) -> str:
            command = (
                "psql",
                "-XAt",
                "-U",
                user,
                "--command=select system_user",
                "jobs",
            )
            return worker.exec(
                "/bin/pod-init",
                "exec",
                WORKER,
                "--",
                *command,
                container=jobs.container(WORKER),
            )

        equal(psql("jobs"), "peer:jobs\n")
        with refuted("Peer authentication failed"):
            psql("postgres")


def test_the_end_of_a_bridge_serves_nobody_who_lacks_its_key(both: list[Jobs]) -> None:
    node = both[0].node
    ports = [it["port"] for it in node.get("service", "jobs-link")["spec"]["ports"]]
    for port in sorted(ports)[1:]:
        with socket.create_connection(
            (node.pod("main").ip, port), timeout=20
        ) as connection:
            connection.sendall(b"PING\r\n")
            assert b"PONG" not in connection.recv(100)
    assert len(ports) > 2


def test_no_write_is_lost_when_each_pod_is_killed(both: list[Jobs]) -> None:
    def kill(jobs: Jobs) -> None:
        with jobs.writes.load():
            kill_each_pod(jobs.node, jobs.writes)
        jobs.writes.are_in(jobs.stored)

    side_by_side(kill, both)


def test_a_new_worker_waits_for_the_migration_of_its_version(both: list[Jobs]) -> None:
    def upgrade(jobs: Jobs) -> None:
        with jobs.writes.load():
            jobs.split.deploy(UNITS, "{ release = 2; }")
            jobs.writes.go_on()
        jobs.writes.are_in(jobs.stored)
        logs = "".join(
            pod.logs(jobs.container(WORKER)) for pod in jobs.node.pods(WORKER)
        )
        contains(logs, "waits for jobs-migrate.service in the pod `main`")
        assert "does not exist" not in logs, logs
        equal(
            [pod.restarts(jobs.container(WORKER)) for pod in jobs.node.pods(WORKER)],
            [0, 0],
        )

    side_by_side(upgrade, both)
