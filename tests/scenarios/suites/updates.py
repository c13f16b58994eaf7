"""The main pod and its volume across a deletion, a new image and a new arrangement of roles."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest

from scenarios import claims
from scenarios.claims import active_units
from scenarios.kube import Node, Pod
from scenarios.probe.state import FILL, STATE, is_whole, ledger, never_ran_twice
from scenarios.support import contains, equal, eventually, refuted, run, steadily
from scenarios.testbed import Testbed

pytestmark = [pytest.mark.cluster, pytest.mark.vm]


@dataclass
class State:
    testbed: Testbed
    node: Node


@pytest.fixture(scope="module")
def state(testbed: Testbed) -> Iterator[State]:
    node = testbed.deploy("first")
    node.wait("main", "worker", "other")
    node.pod("main").sh(FILL)
    state = State(testbed, node)
    yield state
    claims.remove(state.node)


def delete_slowly(node: Node) -> tuple[Pod, Pod]:
    """Deletes the main pod while its writer cannot stop. Returns that pod and the next."""
    old = node.pod("main")
    old.exec("touch", f"{STATE}/hold")
    node.kubectl("delete", "pod", old.name, "--wait=false")
    eventually(lambda: equal(len(node.pods("main")), 2))
    return old, next(pod for pod in node.pods("main") if pod.uid != old.uid)


def test_a_deleted_main_pod_keeps_its_state_and_never_overlaps_the_next(
    state: State,
) -> None:
    node = state.node
    old, new = delete_slowly(node)
    eventually(lambda: contains(new.logs(), "waiting for the previous main pod"))
    steadily(lambda: never_ran_twice(old), 4)
    # The container may end before it has answered.
    old.sh(f"(sleep 1; rm {STATE}/hold) >/dev/null 2>&1 &")
    node.wait("main")
    equal(len(ledger(new)), 3)
    never_ran_twice(new)
    is_whole(new)

    # Without the lock and the list of its units, the next pod starts the writer at once.
    node.kubectl("annotate", "--overwrite", "pod", new.name, "pod-roles/units=none")
    new.exec("rm", "/var/lib/.pod-roles.lock")
    _, main = delete_slowly(node)
    try:
        eventually(lambda: equal(len(ledger(main)), 4))
        with refuted():
            never_ran_twice(main)
    finally:
        main.exec("rm", f"{STATE}/hold")
    node.wait("main")
    main.sh(f"echo '{ledger(main)[3]}' > {STATE}/ledger")

    # Without the volume, the files go with the pod.
    other = node.pod("other")
    other.sh(FILL)
    is_whole(other)
    node.kubectl("delete", "pod", other.name, "--wait=false")
    node.wait("other")
    with refuted():
        is_whole(node.pod("other"))


def test_a_new_image_keeps_the_state_and_its_owners(state: State) -> None:
    def numbers(pod: Pod) -> str:
        return pod.sh("id -u probe-owner; id -g probe-owner")

    old = state.node.pod("main")
    runs, before = len(ledger(old)), numbers(old)
    equal(numbers(state.node.pod("other")), before)

    node = state.node = state.testbed.deploy("with-user")
    node.wait("main", "worker", "other")
    main = node.pod("main")
    main.exec("id", "probe-added")
    equal(
        main.exec("stat", "-c", "%U:%G", "/var/lib/owned/data"),
        "probe-owner:probe-owner\n",
    )
    equal(numbers(main), before)
    is_whole(main)
    equal(len(ledger(main)), runs + 2)
    never_ran_twice(main)

    # A pod without the volume numbers its users anew.
    with refuted():
        equal(numbers(node.pod("other")), before)


def test_nothing_old_runs_after_a_unit_moves_and_a_role_goes(state: State) -> None:
    def nothing_old_is_left() -> None:
        kinds = "pods,deployments,services,serviceaccounts,networkpolicies,pdb,roles,rolebindings"
        names = node.kubectl("get", kinds, "--output=name").split()
        gone = ("probe-other", "probe-worker-metrics", "probe-worker.peers")
        equal([name for name in names if any(part in name for part in gone)], [])

    old = state.node
    node = state.node = state.testbed.deploy("rearranged")
    node.wait("main", "worker")
    eventually(nothing_old_is_left)
    main = node.pod("main")
    pods = [main, *node.pods("worker")]
    equal(
        ["probe-movable.service" in active_units(pod) for pod in pods],
        [False, True, True],
    )
    is_whole(main)
    never_ran_twice(main)

    # A plain `kubectl apply` deletes nothing.
    old.apply()
    run("kubectl", "apply", "--kustomize", Path(node.bundle["deployment"], "manifests"))
    with refuted("probe-other"):
        nothing_old_is_left()
