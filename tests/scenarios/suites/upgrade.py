"""This project's manifests, applied over a running node of the last release."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import pytest

from scenarios import claims
from scenarios.debian import DebianTestbed
from scenarios.kube import Node
from scenarios.probe.state import FILL, is_whole, ledger, never_ran_twice
from scenarios.support import contains, equal, eventually, run

pytestmark = pytest.mark.drills
PODS = ("main", "worker", "other", "api")


@dataclass
class State:
    testbed: DebianTestbed
    released: Node


@pytest.fixture(scope="module")
def state(testbed: DebianTestbed) -> Iterator[State]:
    node = testbed.deploy_bundle(testbed.bundle("upgrade", "6e101f9"))
    node.wait(*PODS)
    node.pod("main").sh(FILL)
    state = State(testbed, node)
    yield state
    claims.remove(state.released)


def lasting(node: Node) -> dict[str, object]:
    """What an upgrade must leave as it is."""
    kinds = "deployments,services,persistentvolumeclaims,serviceaccounts"
    main = node.pod("main")
    return {
        "objects": {
            (each["kind"], each["metadata"]["name"], each["metadata"]["uid"])
            for each in node.get(kinds)["items"]
        },
        "owners": main.sh(
            "stat -c '%n %u:%g %U:%G %a' /var/lib/owned /var/lib/owned/*"
        ),
        "units": [
            claims.active_units(node.pods(role)[0]) - {"probe-timed.service"}
            for role in ("main", "worker", "other")
        ],
    }


def replaces_each_pod_and_nothing_else(node: Node, apply: Callable[[], object]) -> None:
    def uids() -> set[str]:
        return {uid for role in PODS for uid in node.uids(role)}

    before, old_pods, runs = lasting(node), uids(), len(ledger(node.pod("main")))
    apply()
    node.wait(*PODS)
    equal(uids() & old_pods, set())
    equal(lasting(node), before)
    main = node.pod("main")
    is_whole(main)
    equal(len(ledger(main)), runs + 2)
    never_ran_twice(main)
    for role in ("worker", "api"):
        eventually(partial(claims.service_reaches_each_replica, node, role))


def test_an_upgrade_keeps_the_data_and_the_objects(state: State) -> None:
    upgrade = partial(state.testbed.deploy, "upgrade")
    replaces_each_pod_and_nothing_else(state.released, upgrade)


def test_the_manifests_of_the_release_roll_it_back(state: State) -> None:
    replaces_each_pod_and_nothing_else(state.released, state.released.apply)


@pytest.mark.parametrize("commit", ["117f154", "6e101f9"])
def test_diff_reads_an_output_of_a_release(state: State, commit: str) -> None:
    release, directory = state.testbed.release(commit), state.testbed.directory
    example = release / "source/examples/web-worker/node.nix"
    output, renamed = directory / commit, directory / "renamed.nix"
    run(release / "programs/pod-roles", "generate", example, "--output", output)
    name = 'networking.hostName = lib.mkForce "other";'
    renamed.write_text(
        f'{{ lib, ... }}: {{ imports = [ (/. + "{example}") ]; {name} }}'
    )

    diff = (state.testbed.programs / "pod-roles", "diff", "--against", output)
    same = json.loads(run(*diff, example, "--format=json"))
    changes = {pod["pod"]: pod["change"] for pod in same["pods"]}
    equal((changes, same["dangers"]), ({"main": "restarts", "worker": "restarts"}, []))
    contains(run(*diff, renamed), "the node is renamed")
