"""A server with sops-nix, agenix, PostgreSQL under /srv and smartd, under each runtime."""

import json
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest

from scenarios import claims
from scenarios.debian import DebianTestbed, add_to_store
from scenarios.kube import Node, create_namespace, objects_in
from scenarios.support import (
    NotRun,
    Unavailable,
    contains,
    equal,
    eventually,
    http,
    refuted,
    run,
    side_by_side,
)

pytestmark = pytest.mark.cluster
PASSWORD = "plain-text-of-the-password"


@dataclass
class Server:
    node: Node
    is_native: bool
    directory: Path

    def read_as(self, user: str, name: str) -> str:
        port = {"app": 8080, "other": 8081}[user]
        return http(f"http://{self.node.pod('main').ip}:{port}/{name}").decode()

    def sql(self, statement: str) -> str:
        """With the program that the running server belongs to, as its user."""
        script = (
            "pid=$(head -n 1 /srv/postgres/postmaster.pid); program=$(readlink /proc/$pid/exe)\n"
            f'$become "${{program%/*}}/psql" -XAtq --command "{statement}"'
        )
        main = self.node.pod("main")
        if self.is_native:
            return main.sh(script, "postgresql")
        return main.sh(f"become='setpriv --reuid=postgres'; {script}")


def put_secret(namespace: str, name: str, key: str, value: str) -> None:
    secret = {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": name, "namespace": namespace},
        "stringData": {key: value},
    }
    run("kubectl", "apply", "-f-", stdin=json.dumps(secret))


@pytest.fixture(scope="module")
def servers(testbed: DebianTestbed) -> Iterator[list[Server]]:
    try:
        run("nix-instantiate", "--find-file", "sops-nix", "agenix")
    except Unavailable as error:
        raise NotRun("it needs <sops-nix> and <agenix> in NIX_PATH") from error
    programs = testbed.tools / "debian-programs/usr/bin"
    identity = run(programs / "age-keygen")
    recipient = run(programs / "age-keygen", "-y", stdin=identity).strip()
    file = testbed.directory / "secrets.yaml"
    file.write_text(f"password: {PASSWORD}\n")
    run(programs / "sops", "encrypt", "--in-place", "--age", recipient, file)
    testbed.paths["sops-file"] = add_to_store(file)
    file = testbed.directory / "password.age"
    run(programs / "age", "--recipient", recipient, "--output", file, stdin=PASSWORD)
    testbed.paths["age-file"] = add_to_store(file)

    def deploy(runtime: str) -> Server:
        name, is_native = f"server-{runtime}", runtime == "native"
        create_namespace(name, "baseline" if is_native else "privileged")
        put_secret(name, "age", "identity", identity)
        put_secret(name, "token", "value", "token-1")
        node = testbed.deploy(name)
        node.wait("main")
        return Server(node, is_native, testbed.directory / name)

    servers = side_by_side(deploy, ["systemd", "native"])
    yield servers
    for server in servers:
        claims.remove(server.node)


def test_a_daemon_of_the_machine_runs_in_no_pod(servers: list[Server]) -> None:
    systemd, native = (server.node.pod("main") for server in servers)
    names = {container["name"] for container in native.containers}
    equal(names & {"postgresql", "smartd"}, {"postgresql"})

    systemd.exec("systemctl", "start", "smartd")
    shown = systemd.exec("systemctl", "show", "-pConditionResult,LoadState", "smartd")
    equal(sorted(shown.split()), ["ConditionResult=no", "LoadState=loaded"])


def test_only_its_owner_reads_a_secret(servers: list[Server]) -> None:
    for server in servers:
        values = dict.fromkeys(["password", "template", "aged"], PASSWORD)
        values["token"] = "token-1"
        equal({name: server.read_as("app", name) for name in values}, values)
        equal(server.read_as("other", "own"), "other")
        for name in [*values, "identity"]:
            with refuted("HTTP Error 40"):
                server.read_as("other", name)

        # The manifests, the images and all that they were built from hold no plain text.
        bundle = server.node.bundle
        inputs = run("nix-store", "--query", "--deriver", *bundle["images"].values())
        closure = run(
            "nix-store", "--query", "--requisites", "--include-outputs", *inputs.split()
        )
        texts = [path for path in closure.split() if Path(path).is_file()]
        small = [path for path in texts if Path(path).stat().st_size < 1 << 20]
        assert any(path.endswith("secrets.yaml") for path in small)
        small += map(str, Path(bundle["deployment"]).glob("manifests/*"))
        equal([p for p in small if PASSWORD.encode() in Path(p).read_bytes()], [])


def test_a_rotated_secret_arrives(servers: list[Server]) -> None:
    def rotate(server: Server) -> None:
        before = server.node.uids("main")
        put_secret(server.node.namespace, "token", "value", "token-2")
        eventually(lambda: equal(server.read_as("app", "token"), "token-2"), 90)
        equal(server.node.uids("main"), before)
        with refuted("HTTP Error 40"):
            server.read_as("other", "token")

    side_by_side(rotate, servers)


def prune_all_but_the_account(server: Server) -> None:
    """Runs `apply.sh` on manifests from which the Deployment and the claims have gone."""
    shutil.copytree(server.node.bundle["deployment"], server.directory)
    manifests = server.directory / "manifests"
    objects = objects_in(manifests)
    account = next(each for each in objects if each["kind"] == "ServiceAccount")
    (manifests / "node.yaml").write_text(json.dumps(account))
    contains(run("sh", server.directory / "apply.sh"), "deployment.apps/server pruned")
    eventually(lambda: equal(server.node.pods("main"), []))


def test_the_rows_survive_a_rollout_and_a_prune(servers: list[Server]) -> None:
    def survive(server: Server) -> None:
        server.sql("create table kept as select generate_series(1, 1000) as number")
        equal(server.sql("show data_directory"), "/srv/postgres\n")
        server.node.restart("main")
        equal(server.sql("select sum(number) from kept"), "500500\n")

        prune_all_but_the_account(server)
        server.node.apply()
        server.node.wait("main")
        equal(server.sql("select sum(number) from kept"), "500500\n")

    side_by_side(survive, servers)
