#!/usr/bin/env python3
"""Counts the failed requests, and finds the longest pause, of each change to a node under load.

Fails if a target is missed. Needs what the tier `apps` needs, and starts a cluster of its own.
"""

import os
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests"))

from scenarios import claims
from scenarios.apps.external import Feeds
from scenarios.apps.sites import CLIENTS, POOL, STATELESS, Sites
from scenarios.benchmark import in_cluster
from scenarios.debian import AppsTestbed
from scenarios.load import Outcome, steady_load


def row(change: str, outcome: Outcome, most: int | None) -> bool:
    failed = len(outcome.failures)
    print(
        f"{change:44} {failed:3} of {outcome.count:4} failed, longest {outcome.longest:5.2f} s",
        flush=True,
    )
    return most is None or failed <= most


def measure() -> bool:
    testbed = AppsTestbed(ROOT / "target/release", Path(os.environ["CLUSTER_STATE"]))
    sites = Sites(testbed, "--apart", f"{POOL}=2")
    met = [row("No change", sites.during(lambda: time.sleep(10), sites.both), 0)]
    met += [row(f"A rollout of {it}", sites.roll(it), 0) for it in STATELESS]
    met.append(row("A new version of all three", sites.upgrade(), 0))
    met.append(row("The database's pod is replaced", sites.replace_database(), CLIENTS))
    claims.remove(sites.node)

    feeds = Feeds(testbed)
    with steady_load(feeds.writes.one, CLIENTS) as outcome:
        feeds.writes.go_on()
        feeds.server.fail_over()
        feeds.writes.go_on()
        time.sleep(5)
    row("A standby outside the node is promoted", outcome, None)
    lost = feeds.writes.acknowledged - feeds.stored()
    print(f"Acknowledged writes that are lost: {len(lost)}")
    feeds.server.stop()
    return all(met) and not lost


if __name__ == "__main__":
    sys.exit(in_cluster(measure))
