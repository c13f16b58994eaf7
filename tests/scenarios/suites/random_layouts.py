"""A seeded sequence of splits, runtimes and levels, with applies that are cut short."""

import os
import random
import time
from collections.abc import Iterator
from contextlib import suppress

import pytest

from scenarios.debian import DebianTestbed
from scenarios.probe.layouts import LAYOUTS, Notes
from scenarios.support import Unavailable

pytestmark = pytest.mark.drills
SEED = int(os.environ.get("POD_ROLES_SEED", "1"))


@pytest.fixture(scope="module")
def notes(testbed: DebianTestbed) -> Iterator[Notes]:
    notes = Notes(testbed, "random-layouts", "privileged")
    yield notes
    notes.remove()


def test_each_unit_sees_all_its_data_after_each_apply(notes: Notes) -> None:
    chance = random.Random(SEED)
    kind = "systemd"
    for _ in range(14):
        layout, with_script = chance.choice(LAYOUTS), chance.random() < 0.6
        is_cut_short, seconds = chance.random() < 0.3, chance.uniform(2, 15)
        print(
            f"seed {SEED}: {layout}, {kind}, {with_script=}, {is_cut_short=}",
            flush=True,
        )
        notes.apply(notes.output(layout, kind), with_script)
        if is_cut_short:
            time.sleep(seconds)
            for pod in notes.all_pods():
                with suppress(Unavailable):
                    pod.kubectl(
                        "delete", "pod", pod.name, "--grace-period=1", "--wait=false"
                    )
        else:
            notes.follow_advice()
            notes.check()
        if chance.random() < 0.35:
            kind = chance.choice(["restricted", "baseline", "systemd"])
    notes.apply(notes.output("one", kind))
    notes.follow_advice()
    notes.check()
