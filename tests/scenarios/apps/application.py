"""What each real application must survive."""

from collections.abc import Callable
from dataclasses import dataclass

from scenarios import claims
from scenarios.kube import Node
from scenarios.splitting import SplitNode, Writes, kill_each_pod
from scenarios.support import equal, eventually, run


@dataclass
class Application:
    split: SplitNode
    #: The module that fits the configuration to the test's surroundings.
    surroundings: str
    node: Node
    writes: Writes
    stored: Callable[[], set[int]]
    #: The units that a new version changes. Between them they are in every pod.
    units: list[str]


def tear_down(application: Application) -> None:
    claims.remove(application.node)


def test_no_write_is_lost_when_each_pod_is_killed(app: Application) -> None:
    with app.writes.load():
        kill_each_pod(app.node, app.writes)
    app.writes.are_in(app.stored)


def test_no_write_is_lost_in_a_rollout_and_its_rollback(
    app: Application,
) -> None:
    old, writes = app.node, app.writes

    def images() -> list[str]:
        return [
            pod.containers[-1]["image"]
            for role in old.pod_names
            for pod in old.pods(role)
        ]

    change = "".join(
        f'systemd.services."{unit}".environment.RELEASE = "2";' for unit in app.units
    )
    first = images()
    with writes.load():
        writes.go_on()
        app.split.deploy(app.surroundings, f"{{ {change} }}")
        equal(set(images()) & set(first), set())
        writes.go_on()
        old.apply()
        old.wait(*old.pod_names)
        equal(images(), first)
        writes.go_on()
    writes.are_in(app.stored)


def test_an_export_under_load_restores_each_earlier_write_and_no_later_one(
    app: Application,
) -> None:
    writes, archive = app.writes, app.split.directory / "export.tar"
    data = (app.split.testbed.programs / "pod-roles", "data")
    with writes.load():
        writes.go_on()
        earlier = set(writes.acknowledged)
        run(*data, "export", app.split.module(), "--output", archive)
        writes.go_on()
        writes.go_on()
    run(*data, "import", app.split.module(), "--input", archive, "--replace")
    stored = eventually(app.stored, 60)
    equal((earlier - stored, max(writes.acknowledged) in stored), (set(), False))
