"""Handles on the service role of `suites/services.nix`."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

from scenarios.kube import Json, Node, Pod
from scenarios.load import no_request_fails
from scenarios.servers import psql
from scenarios.support import equal, eventually, http
from scenarios.testbed import Testbed

SERVICE = "probe-api"
COMPANION = "probe-api-companion"


@dataclass
class Api:
    testbed: Testbed
    node: Node
    url: str

    def pods(self) -> list[Pod]:
        return self.node.pods("api")

    def ready_pods(self) -> list[Pod]:
        self.node.wait("api")
        return self.pods()

    def write(self, field: str, value: str) -> None:
        self.testbed.bao("kv", "patch", "kv/probe", f"{field}={value}")

    def under_load(self) -> AbstractContextManager[None]:
        """A request fails unless a replica answers, and has a login that PostgreSQL takes."""
        return no_request_fails(lambda: login(http(f"{self.url}/secrets/database")))


def issue_logins(testbed: Testbed, ttl: str) -> None:
    """A login outlives its lease here: the test drops it when no replica should have it."""
    testbed.bao(
        *("write", "database/roles/probe", "db_name=postgres", f"default_ttl={ttl}"),
        "creation_statements=create role \"{{name}}\" login password '{{password}}'",
        *("renew_statements=select 1", "revocation_statements=select 1"),
    )


def login(url: bytes) -> str:
    return psql(url.decode(), "select current_user")


def at_start(pod: Pod, name: str) -> bytes:
    """The value that the service read when it started."""
    return http(f"http://{pod.ip}:8080/secrets/{name}")


def on_disk(pod: Pod, name: str) -> str:
    return pod.exec("cat", f"/run/secrets/{name}", container=SERVICE)


def restarts(api: Api) -> dict[str, int]:
    return {pod.uid: pod.restarts(SERVICE) for pod in api.pods()}


def restarted_once(api: Api, before: dict[str, int]) -> None:
    equal(restarts(api), {uid: count + 1 for uid, count in before.items()})


def has_not_restarted(api: Api, before: dict[str, int]) -> None:
    """Nor does a replica wait for its turn."""
    equal(restarts(api), before)
    for pod in api.pods():
        equal(pod.sh("ls /run/supervisor", "secret-files"), "")


def stop_container(pod: Pod, container: str) -> None:
    # The container may end before it has answered.
    pod.sh("(sleep 1; kill 1) >/dev/null 2>&1 &", container)


def variant(
    api: Api, edit: Callable[[Json], object] = lambda _: None
) -> AbstractContextManager[Pod]:
    """A pod outside the role is no peer of its replicas, so it goes without that sidecar."""

    def edit_without_peers(spec: Json) -> None:
        spec["initContainers"] = [
            c for c in spec["initContainers"] if c["name"] != "peers"
        ]
        edit(spec)

    return api.node.variant("api", edit_without_peers)


def await_value(api: Api, name: str, value: str) -> None:
    eventually(
        lambda: equal([on_disk(pod, name) for pod in api.pods()], [value, value])
    )
