"""Who reaches the pods, in a cluster that enforces NetworkPolicies."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

import pytest

from scenarios import claims
from scenarios.kube import Node, Pod, pod_manifest
from scenarios.support import equal, eventually, refuted, run
from scenarios.testbed import Testbed

pytestmark = pytest.mark.vm


@dataclass
class State:
    node: Node
    busybox: str
    #: In the namespace that `served.sources` names, in another, and in the node's own.
    source: Pod
    stranger: Pod
    neighbour: Pod

    def reaches(self, client: Pod, address: str, port: int) -> bool:
        url = f"http://{address}:{port}/{'pod' if port == 8080 else 'stats'}"
        script = f"PATH={self.busybox}; timeout 5 wget -qO- {url} || true"
        return "probe" in client.exec(f"{self.busybox}/sh", "-c", script)

    def reach(self, client: Pod) -> set[str]:
        worker = self.node.pods("worker")[0]
        targets = {
            "served": (self.node.service_ip("main"), 8080),
            "role": (self.node.service_ip("worker"), 8080),
            "metrics": (worker.ip, 9100),
            "unlisted": (self.node.pod("main").ip, 9100),
        }
        return {
            name for name, target in targets.items() if self.reaches(client, *target)
        }


@pytest.fixture(scope="module")
def state(testbed: Testbed) -> Iterator[State]:
    node = testbed.deploy("guarded")
    node.wait("main", "worker")
    busybox = node.pod("main").exec("readlink", claims.BUSYBOX).strip()

    def client(namespace: str) -> Pod:
        if namespace != node.namespace:
            run("kubectl", "create", "namespace", namespace)
        container = {
            "name": "node",
            "image": node.plan["image"],
            "command": [f"{busybox}/sleep", "1d"],
        }
        create = ("kubectl", "create", "--namespace", namespace, "-f-", "--output=json")
        # A new namespace takes pods once it has its ServiceAccount.
        created = eventually(
            lambda: run(*create, stdin=pod_manifest({"containers": [container]}))
        )
        return Pod(json.loads(created)).await_ready()

    state = State(
        node, busybox, client("ingress"), client("stranger"), client(node.namespace)
    )
    yield state
    claims.remove(state.node)


def test_a_source_reaches_just_the_served_ports_and_those_of_roles(
    state: State,
) -> None:
    eventually(lambda: equal(state.reach(state.source), {"served", "role"}))


def test_the_pods_of_the_node_reach_each_other(state: State) -> None:
    everything = {"served", "role", "metrics", "unlisted"}
    eventually(lambda: equal(state.reach(state.node.pod("main")), everything))
    equal(state.reach(state.node.pods("worker")[1]), everything)


def test_no_other_pod_reaches_them(state: State) -> None:
    for client in (state.stranger, state.neighbour):
        equal(state.reach(client), set())

    state.node.kubectl("delete", "networkpolicies", "--all")
    try:
        eventually(lambda: equal(len(state.reach(state.stranger)), 4))
        with refuted():
            equal(state.reach(state.neighbour), set())
    finally:
        state.node.apply()
