"""A node goes from split to split, and its units keep their data and never run twice."""

import random
from collections.abc import Iterator

import pytest

from scenarios.debian import DebianTestbed
from scenarios.probe.layouts import Notes
from scenarios.support import contains, equal

pytestmark = pytest.mark.cluster
KIND = "restricted"


@pytest.fixture(scope="module")
def notes(testbed: DebianTestbed) -> Iterator[Notes]:
    notes = Notes(testbed, "layouts", KIND)
    go(notes, "one")
    yield notes
    notes.remove()


def go(notes: Notes, layout: str, with_script: bool = True) -> list[str]:
    notes.apply(notes.output(layout, KIND), with_script)
    commands = notes.follow_advice()
    notes.check()
    return commands


def test_data_follows_its_unit_with_a_plain_apply(notes: Notes) -> None:
    equal(go(notes, "worker", with_script=False), [])


def test_a_moved_unit_waits_for_its_old_copy(notes: Notes) -> None:
    equal(go(notes, "web"), [])


def test_a_plain_apply_of_older_manifests_says_what_to_run(notes: Notes) -> None:
    commands = "\n".join(go(notes, "one", with_script=False))
    contains(commands, "delete deployment notes-web")
    contains(commands, "s/@CLAIM@/notes-notes/")


def test_apply_sh_needs_no_help_in_a_random_sequence(notes: Notes) -> None:
    others = random.Random(1).sample(["one", "db", "worker"], 2)
    for layout in ["apart", *others]:
        equal((layout, go(notes, layout)), (layout, []))
