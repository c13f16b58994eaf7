"""Roundcube is split anew while it takes writes, and then taken back and forward again."""

from collections.abc import Iterator

import pytest

from scenarios.apps.application import Application, tear_down
from scenarios.debian import DebianTestbed
from scenarios.kube import Node
from scenarios.suites import roundcube
from scenarios.support import equal

pytestmark = pytest.mark.apps


@pytest.fixture(scope="module")
def app(testbed: DebianTestbed) -> Iterator[Application]:
    app = roundcube.deploy(testbed, "resplit")
    yield app
    tear_down(app)


def test_every_acknowledged_write_is_there_at_each_step(app: Application) -> None:
    def goes_on(node: Node, pods: dict[str, int]) -> None:
        node.wait(*node.pod_names, seconds=600)
        equal({role: len(node.pods(role)) for role in node.pod_names}, pods)
        app.writes.go_on()
        app.writes.are_in(app.stored)

    steps = [(app.node, {"main": 1})]
    with app.writes.load():
        goes_on(*steps[0])
        for scales in ({"postgresql": 1}, {"postgresql": 1, roundcube.POOL: 2}):
            app.split.split(*(f"{unit}={count}" for unit, count in scales.items()))
            steps.append((app.split.deploy(app.surroundings), {"main": 1} | scales))
            goes_on(*steps[-1])
        for number in (1, 0, 2):
            steps[number][0].apply()
            goes_on(*steps[number])
