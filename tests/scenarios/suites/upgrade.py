"""This project's manifests, applied over a running node of the last release."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from scenarios import claims
from scenarios.debian import DebianPlace
from scenarios.kube import Node
from scenarios.probe.state import FILL, is_whole, ledger, never_ran_twice
from scenarios.support import contains, equal, eventually, run

PLACES = {"cluster"}
IS_DRILL = True
PODS = ("main", "worker", "other", "api")


@dataclass
class State:
    place: DebianPlace
    released: Node


def setup(place: DebianPlace) -> State:
    node = place.deploy_bundle(place.bundle("upgrade", "117f154"))
    node.wait(*PODS)
    node.pod("main").sh(FILL)
    return State(place, node)


def teardown(state: State) -> None:
    claims.remove(state.released)


def lasting(node: Node) -> dict[str, object]:
    """What an upgrade must leave as it is."""
    kinds = "deployments,services,persistentvolumeclaims,serviceaccounts"
    main = node.pod("main")
    return {
        "objects": {
            (each["kind"], each["metadata"]["name"], each["metadata"]["uid"])
            for each in node.get(kinds)["items"]
            # The release has no Service by which one pod waits for another.
            if not each["metadata"]["name"].endswith("-link")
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
    upgrade = partial(state.place.deploy, "upgrade")
    replaces_each_pod_and_nothing_else(state.released, upgrade)


def test_the_manifests_of_the_release_roll_it_back(state: State) -> None:
    replaces_each_pod_and_nothing_else(state.released, state.released.apply)


def test_diff_reads_an_output_of_the_release(state: State) -> None:
    release, directory = state.place.release("117f154"), state.place.directory
    example = release / "source/examples/web-worker/node.nix"
    output, renamed = directory / "released", directory / "renamed.nix"
    run(release / "programs/pod-roles", "generate", example, "--output", output)
    name = 'networking.hostName = lib.mkForce "other";'
    renamed.write_text(
        f'{{ lib, ... }}: {{ imports = [ (/. + "{example}") ]; {name} }}'
    )

    diff = (state.place.programs / "pod-roles", "diff", "--against", output)
    same = json.loads(run(*diff, example, "--format=json"))
    changes = {pod["pod"]: pod["change"] for pod in same["pods"]}
    equal((changes, same["dangers"]), ({"main": "restarts", "worker": "restarts"}, []))
    contains(run(*diff, renamed), "the node is renamed")
