"""The claims that earlier releases wrote go through the splits of this one."""

import re

import pytest

from scenarios.debian import DebianTestbed
from scenarios.probe.layouts import Notes
from scenarios.support import contains, equal, eventually, run, steadily

pytestmark = pytest.mark.drills


@pytest.fixture(scope="module", autouse=True)
def releases(testbed: DebianTestbed) -> None:
    for release in ("117f154", "6e101f9"):
        testbed.release(release)


def go(notes: Notes, layout: str, kind: str, release: str | None = None) -> None:
    notes.apply(notes.output(layout, kind, release))
    equal(notes.follow_advice(), [])
    notes.check()


def test_the_volume_of_117f154_is_split_in_one_step(testbed: DebianTestbed) -> None:
    notes = Notes(testbed, "from-117f154", "privileged")
    go(notes, "one", "systemd", "117f154")
    go(notes, "apart", "restricted")
    go(notes, "one", "systemd")
    notes.remove()


def test_6e101f9_does_not_start_while_its_data_is_away(testbed: DebianTestbed) -> None:
    notes = Notes(testbed, "back-to-6e101f9", "restricted")
    go(notes, "one", "restricted", "6e101f9")
    go(notes, "db", "restricted")

    notes.apply(notes.output("one", "restricted", "6e101f9"))
    eventually(lambda: contains(notes.node.pod("main").logs("notes-db"), "cannot lock"))
    steadily(lambda: equal(notes.node.pod("main").is_ready, False), 5)
    go(notes, "one", "restricted")
    go(notes, "one", "restricted", "6e101f9")
    notes.remove()


def test_a_volume_of_6e101f9_comes_back_once_it_is_named(
    testbed: DebianTestbed,
) -> None:
    notes = Notes(testbed, "volume-of-6e101f9", "restricted")
    go(notes, "db", "restricted", "6e101f9")
    notes.apply(notes.output("one", "restricted"))

    def advice() -> str:
        found = re.search(r"(kubectl .*=)PATH", "\n".join(notes.said()))
        assert found, "no pod asks for the path"
        return found[1]

    run("sh", "-c", eventually(advice) + "/var/lib/db")
    # When apply.sh ran, the claim had no path yet.
    notes.with_script = False
    contains("\n".join(notes.follow_advice()), "s/@CLAIM@/notes-db/")
    notes.check()
    notes.remove()


def test_an_upgrade_in_the_same_split_needs_no_help(testbed: DebianTestbed) -> None:
    notes = Notes(testbed, "upgrade-of-6e101f9", "baseline")
    go(notes, "worker", "baseline", "6e101f9")
    go(notes, "worker", "baseline")
    go(notes, "db", "baseline")
    notes.remove()
