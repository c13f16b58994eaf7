"""Roles that run the node's image: which unit runs where, and what scaling and crashes leave."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import partial

import pytest

from scenarios import claims
from scenarios.claims import active_units, main_identity, ungate
from scenarios.kube import Json, Node, Pod
from scenarios.support import contains, equal, eventually, http, refuted, steadily
from scenarios.testbed import Testbed

pytestmark = [pytest.mark.cluster, pytest.mark.vm]

SHARED = {"probe-shared.service"}
MAIN = {"probe-web.service", "probe-writer.service", "probe-movable.service"}
ACTIVE = {
    "main": SHARED | MAIN | {"probe-timed.timer"},
    "other": SHARED | {"probe-other.service"},
    "worker": SHARED
    | {"probe-worker.service", "probe-task@one.service"}
    | {"probe-on-demand.socket", "probe-watching.path"},
}


@pytest.fixture(scope="module")
def node(testbed: Testbed) -> Iterator[Node]:
    node = testbed.deploy("units")
    node.wait(*ACTIVE)
    yield node
    claims.remove(node)


def runs_just_its_units(pod: Pod, role: str) -> None:
    equal(active_units(pod), ACTIVE[role])


def without_peers(spec: Json) -> None:
    """A pod outside the role is no peer of its replicas, and would wait for ever to become one."""
    del spec["initContainers"]


def without(probe: str) -> Callable[[Json], None]:
    def edit(spec: Json) -> None:
        spec.pop("initContainers", None)
        del spec["containers"][0][probe]

    return edit


def gates_hold(node: Node, *units: str) -> None:
    """No pod starts the units against their list, not even when asked to."""
    for role, active in ACTIVE.items():
        for pod in node.pods(role):
            if foreign := set(units) - active:
                pod.exec("systemctl", "start", *foreign)
            runs_just_its_units(pod, role)

    with node.variant("other") as pod:
        pod.await_ready()
        for unit in units:
            runs_just_its_units(pod, "other")
            ungate(pod, unit)
            with refuted(unit):
                runs_just_its_units(pod, "other")
            pod.exec("systemctl", "stop", unit)


def test_a_role_has_its_replicas_from_the_image_of_the_node(node: Node) -> None:
    def has_two_pods(role: str) -> None:
        image = node.pod("main").status("node")["imageID"]
        equal(
            [pod.status("node")["imageID"] for pod in node.pods(role)], [image, image]
        )

    equal(node.get("deployment", "probe-worker")["status"]["readyReplicas"], 2)
    has_two_pods("worker")
    with refuted():
        has_two_pods("other")  # Its request names no number.


def test_a_unit_of_a_role_runs_only_in_its_pods(node: Node) -> None:
    gates_hold(node, "probe-worker.service")


def test_a_main_unit_runs_only_in_the_main_pod(node: Node) -> None:
    gates_hold(node, "probe-writer.service")


def test_a_shared_unit_runs_in_every_pod(node: Node) -> None:
    def runs_everywhere(unit: str) -> None:
        for pod in (pod for role in ACTIVE for pod in node.pods(role)):
            assert unit in active_units(pod), f"{pod.name} lacks {unit}"

    runs_everywhere("probe-shared.service")
    with refuted():
        runs_everywhere(
            "probe-movable.service"
        )  # The same kind of unit, in another list.


def test_timers_sockets_paths_and_instances_follow_their_service(node: Node) -> None:
    units = ("probe-timed.timer", "probe-on-demand.socket", "probe-watching.path")
    gates_hold(node, *units, "probe-task@one.service")

    eventually(lambda: node.pod("main").exec("test", "-e", "/run/probe-timed"))
    with node.variant("worker", without_peers) as worker:
        worker.await_ready().sh(
            f"test ! -e /run/probe-timed; touch /run/probe-watched\n"
            f"timeout 3 {claims.BUSYBOX}/nc 127.0.0.1 7000 </dev/null || true"
        )
        eventually(lambda: worker.exec("test", "-e", "/run/probe-watching"))
        eventually(
            lambda: worker.exec("systemctl", "is-active", "probe-on-demand.service")
        )


def test_a_unit_may_require_a_unit_of_another_role(node: Node) -> None:
    def runs_without_it(pod: Pod) -> None:
        equal(
            active_units(pod) & {"probe-worker.service", "probe-other.service"},
            {"probe-worker.service"},
        )

    with node.variant("worker", without_peers) as pod:
        contains(
            pod.await_ready().exec(
                "systemctl", "show", "-p", "Requires", "probe-worker"
            ),
            "probe-other",
        )
        runs_without_it(pod)
        pod.sh(
            "cd /run/systemd/system; mkdir -p probe-worker.service.d\n"
            "printf '[Unit]\\nBindsTo=probe-other.service\\n' > probe-worker.service.d/hard.conf\n"
            "systemctl stop probe-worker; systemctl daemon-reload\n"
            "systemctl start probe-worker || true"
        )
        with refuted():
            runs_without_it(pod)


def test_the_service_of_a_role_reaches_each_replica(node: Node) -> None:
    eventually(lambda: claims.service_reaches_each_replica(node, "worker"))
    by_name = node.pod("main").exec(
        f"{claims.BUSYBOX}/wget", "-qO-", "http://probe-worker:8080/pod"
    )
    contains(by_name, "probe-worker-")
    with refuted("Not Found"):
        claims.service_reaches_each_replica(node, "other")  # Its request has no ports.


def test_the_main_pod_scrapes_each_replica(node: Node) -> None:
    eventually(lambda: claims.main_scrapes_each_replica(node, "worker"))
    with refuted():
        ordinary_service = "_http._tcp.probe-worker.units.svc.cluster.local"
        claims.main_scrapes_each_replica(node, "worker", ordinary_service)


def test_the_journal_reaches_the_log_of_each_pod(node: Node) -> None:
    def shows(pod: Pod, text: str) -> None:
        contains(pod.logs(), text)

    for pod in (pod for role in ACTIVE for pod in node.pods(role)):
        with refuted():
            shows(pod, "a line of a unit")
        pod.exec("systemd-cat", "echo", "a line of a unit")
        eventually(partial(shows, pod, "a line of a unit"), 60)


def test_a_pod_with_a_missing_or_unknown_role_refuses_to_boot(node: Node) -> None:
    def refuses(pod: Pod, reason: str) -> None:
        status = pod.now().status("node")
        ended = status.get("state", {}).get("terminated") or status.get(
            "lastState", {}
        ).get("terminated", {})
        contains(ended.get("message", ""), reason)
        equal((ended["exitCode"], status["ready"]), (1, False))

    def with_env(*env: Json) -> AbstractContextManager[Pod]:
        return node.variant("other", lambda spec: spec["containers"][0].update(env=env))

    with (
        with_env() as missing,
        with_env({"name": "POD_ROLE", "value": "wroker"}) as unknown,
    ):
        eventually(lambda: refuses(missing, "POD_ROLE is not set"))
        eventually(lambda: refuses(unknown, '"wroker", an unknown role'))
    with refuted():
        refuses(node.pod("other"), "POD_ROLE")


def test_a_pod_that_would_skip_its_units_is_not_ready(node: Node) -> None:
    def is_unready(pod: Pod) -> None:
        equal(pod.now().is_ready, False)

    with (
        node.variant("other", without("readinessProbe")) as unprobed,
        node.variant("other") as pod,
    ):
        for each in (unprobed, pod):
            eventually(partial(runs_just_its_units, each, "other"))
            each.await_ready()
            each.sh(
                "systemctl set-environment POD_ROLE=; systemctl restart probe-other"
            )
            equal(active_units(each), SHARED)
        eventually(lambda: is_unready(pod))
        with refuted():
            is_unready(unprobed)


def peers_agree(node: Node) -> None:
    workers = node.pods("worker")
    for pod in workers:
        claims.knows_its_peers(pod, workers)


def test_scaling_keeps_the_peers_current_and_the_main_pod_running(node: Node) -> None:
    main = main_identity(node)
    for replicas in (5, 0, 2):
        node.scale("worker", replicas)
        node.wait("worker")
        eventually(lambda: peers_agree(node))
        equal(main_identity(node), main)

    # Without the right to list pods, a replica misses a new one.
    old = node.pods("worker")[0]
    node.kubectl("delete", "rolebinding", "probe-worker.peers", "probe-worker.handover")
    try:
        eventually(lambda: contains(old.logs("peers"), "403"))
        node.scale("worker", 3)
        eventually(
            lambda: equal([bool(pod.ip) for pod in node.pods("worker")], [True] * 3)
        )
        steadily(lambda: equal(len(old.exec("cat", "/run/peers/seeds").split()), 2), 6)
        with refuted():
            claims.knows_its_peers(old, node.pods("worker"))
    finally:
        node.apply()
    node.wait("worker")
    eventually(lambda: peers_agree(node))


def test_killed_pods_of_a_role_come_back_and_the_main_pod_runs_on(node: Node) -> None:
    main, old = main_identity(node), node.pods("worker")
    node.kubectl(
        "delete", "pods", "--grace-period=0", "--force", *(pod.name for pod in old)
    )
    node.wait("worker")
    for pod in node.pods("worker"):
        assert pod.uid not in {each.uid for each in old}
        runs_just_its_units(pod, "worker")
    equal(main_identity(node), main)


def test_a_unit_that_crashes_for_good_restarts_only_its_role(node: Node) -> None:
    def are_restarted_and_unready(*pods: Pod) -> None:
        for pod in map(Pod.now, pods):
            equal((pod.restarts("node") > 0, pod.is_ready), (True, False))

    before, main, workers = main_identity(node), node.pod("main"), node.pods("worker")
    with node.variant("worker", without("livenessProbe")) as unprobed:
        unprobed.await_ready()
        main.exec("touch", "/var/lib/probe/www/crash")
        try:
            for pod in (unprobed, *workers):
                pod.exec("systemctl", "kill", "--signal=KILL", "probe-worker")
            eventually(lambda: are_restarted_and_unready(*workers), 300)
            steadily(lambda: are_restarted_and_unready(*workers), 6)
            equal(http(f"http://{node.service_ip('main')}:8080/pod"), b"probe\n")
            with refuted():
                are_restarted_and_unready(unprobed)
        finally:
            main.exec("rm", "/var/lib/probe/www/crash")
    node.wait("worker")
    equal(main_identity(node), before)

    # The comparison in this test and the two before it does notice a restart.
    main.exec("systemctl", "restart", "probe-web")
    with refuted():
        equal(main_identity(node), before)
