"""The days after the first deploy, with the commands of `docs/operations.md`."""

import json
import shutil
from collections.abc import Iterator
from dataclasses import dataclass

import pytest

from scenarios.debian import DebianTestbed
from scenarios.kube import Node, create_namespace
from scenarios.manual import Terminal, commands
from scenarios.probe.site import PODS, Site
from scenarios.support import contains, equal, run

pytestmark = pytest.mark.drills


@dataclass
class State:
    testbed: DebianTestbed
    site: Site
    terminal: Terminal

    def follow(self, heading: str) -> str:
        return self.terminal.run(commands("operations.md", heading))

    def configure(self, node: str) -> None:
        (self.terminal.directory / "configuration.nix").write_text(
            self.testbed.module(node)
        )


def deploy(testbed: DebianTestbed, namespace: str, name: str) -> State:
    create_namespace(namespace, "restricted")
    node = testbed.deploy(name)
    node.wait(*PODS)
    state = State(
        testbed,
        Site(node),
        Terminal(testbed.directory / namespace, testbed.programs, namespace),
    )
    state.configure(name)
    state.terminal.run("pod-roles generate configuration.nix --output out")
    return state


@pytest.fixture(scope="module")
def state(testbed: DebianTestbed) -> Iterator[State]:
    state = deploy(testbed, "operations", "operations-0")
    yield state
    run(
        "kubectl",
        "delete",
        "namespace",
        "operations",
        "--wait=false",
        "--ignore-not-found",
    )


def test_a_command_runs_as_its_unit_would(state: State) -> None:
    state.site.visit()
    contains(state.follow("Run a command as a unit"), "peer:site")


def test_the_job_of_a_timer_runs_on_request(state: State) -> None:
    before = state.site.stops()
    state.follow("Run a timer's job now")
    equal(state.site.stops(), before + 1)


def test_the_commands_for_an_unready_pod_tell_of_each_unit(state: State) -> None:
    told = state.follow("Debug a pod that is not ready")
    contains(told, "ready to accept connections")
    contains(told, "active")


def test_a_scaled_role_keeps_its_size_across_an_apply(state: State) -> None:
    node = state.site.node
    node.scale("worker", 2)
    node.apply()
    equal(node.deployment("worker")["spec"]["replicas"], 2)
    node.scale("worker", 1)
    node.wait("worker")


def pod_ids(node: Node) -> dict[str, set[str]]:
    return {pod: node.uids(pod) for pod in PODS}


def test_the_pods_that_restart_are_those_that_diff_names(state: State) -> None:
    expected = [
        ({"worker"}, "LOG_LEVEL"),
        ({"main"}, "postgresql"),
        (set(), ""),
        ({"worker"}, "enableServiceLinks"),
        (set(PODS), "hostAliases"),
    ]
    for number, (pods, reason) in enumerate(expected, start=1):
        state.configure(f"operations-{number}")
        diff = json.loads(
            state.terminal.run(
                "pod-roles diff configuration.nix --against out --format json"
            )
        )
        named = [pod for pod in diff["pods"] if pod["change"] == "restarts"]
        equal({pod["pod"] for pod in named}, pods)
        contains(json.dumps(named), reason)

        before = pod_ids(state.site.node)
        state.site.node = state.testbed.deploy(f"operations-{number}")
        state.site.node.wait(*PODS)
        after = pod_ids(state.site.node)
        equal({pod for pod in PODS if before[pod] != after[pod]}, pods)
        state.terminal.run("pod-roles generate configuration.nix --output out")
    state.site.visit()


def test_an_earlier_output_rolls_a_change_back(state: State) -> None:
    git = "git -c user.name=test -c user.email=test@example.org"
    state.configure("operations-0")
    shutil.copytree(state.terminal.directory / "out", state.terminal.directory / "new")
    state.terminal.run(
        f"pod-roles generate configuration.nix --output out; git init --quiet; git add out; {git} commit -qm old\n"
        f"rm -r out; mv new out; git add out; {git} commit -qm new"
    )
    state.terminal.run(commands("cluster.md", "Roll back"))
    state.site.node.wait(*PODS)
    equal(state.site.log_level(), "info")
    equal(state.site.node.get("ingresses")["items"], [])
    state.site.visit()
