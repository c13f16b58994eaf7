"""NixOS's modules of nginx, PHP-FPM, PostgreSQL and Redis, unchanged, as native pods."""

from collections.abc import Iterator
from dataclasses import dataclass

import pytest

from scenarios import claims
from scenarios.kube import Json, Pod, create_namespace
from scenarios.probe.site import PODS, Site
from scenarios.support import contains, equal, refuted, side_by_side
from scenarios.testbed import Testbed

pytestmark = pytest.mark.cluster
UNITS = [
    "nginx",
    "phpfpm-site",
    "postgresql",
    "postgresql-setup",
    "redis-site",
    "site-client",
]


@dataclass
class State:
    testbed: Testbed
    baseline: Site
    restricted: Site

    @property
    def sites(self) -> list[Site]:
        return [self.baseline, self.restricted]


@pytest.fixture(scope="module")
def state(testbed: Testbed) -> Iterator[State]:
    def deploy(level: str) -> Site:
        create_namespace(f"native-{level}", level)
        node = testbed.deploy(level)
        node.wait(*PODS)
        return Site(node)

    state = State(testbed, *side_by_side(deploy, ["baseline", "restricted"]))
    yield state
    for site in state.sites:
        claims.remove(site.node)


def restarts(pod: Pod) -> dict[str, int]:
    pod = pod.now()
    return {unit: pod.restarts(unit) for unit in UNITS}


def test_each_unit_is_a_container_and_the_site_answers(state: State) -> None:
    for site in state.sites:
        site.visit()
        main = site.node.pod("main")
        names = {each["name"] for each in main.json["spec"]["containers"]}
        equal(names, {*UNITS, "handover"})
        equal(restarts(main), dict.fromkeys(UNITS, 0))
        contains(main.logs("postgresql"), "ready to accept connections")
        equal(main.sh("id -un", "postgresql"), "postgres\n")
        with refuted("Read-only file system"):
            main.sh("touch /etc/new", "phpfpm-site")

    # The namespace would not admit a container that runs as root.
    def as_root(spec: Json) -> None:
        spec["containers"][0]["securityContext"]["runAsUser"] = 0

    with (
        refuted("violates PodSecurity"),
        state.restricted.node.variant("main", as_root),
    ):
        pass


def test_the_site_survives_a_kill_of_each_container(state: State) -> None:
    def kill_each(site: Site) -> None:
        main = site.node.pod("main")
        for unit in UNITS:
            main.kill(unit)
            main.await_ready()
            site.visit()
        worker = site.node.pod("worker")
        worker.kill("site-worker")
        worker.await_ready()
        equal(site.log_level(), "info")

    side_by_side(kill_each, state.sites)


def test_a_rollout_keeps_the_data_and_postgres_outlives_its_client(
    state: State,
) -> None:
    def roll_out(site: Site) -> None:
        old, stops = site.node.pod("main"), site.stops()
        site.node.restart("main")
        new = site.node.pod("main")
        assert new.uid != old.uid
        site.visit()
        equal(site.stops(), stops + 1)
        equal(restarts(new), dict.fromkeys(UNITS, 0))

    side_by_side(roll_out, state.sites)


def test_a_deleted_main_pod_never_overlaps_the_next(state: State) -> None:
    def delete(site: Site) -> None:
        stops = site.stops()
        # The Deployment starts the next pod at once, while the client still takes 3 s to stop.
        site.node.kubectl("delete", "pod", site.node.pod("main").name, "--wait=false")
        site.node.wait("main")
        site.visit()
        equal(site.stops(), stops + 1)
        main = site.node.pod("main")
        equal(restarts(main), dict.fromkeys(UNITS, 0))
        contains(main.logs("postgresql"), "database system was shut down at")

    side_by_side(delete, state.sites)


def test_a_change_to_the_worker_leaves_the_main_pod_running(state: State) -> None:
    site = state.restricted
    main = site.node.pod("main")
    before = restarts(main)
    site.node = state.testbed.deploy("restricted-debug")
    site.node.wait(*PODS)
    equal(site.log_level(), "debug")
    equal(site.node.uids("main"), {main.uid})
    equal(restarts(main), before)
    site.visit()
