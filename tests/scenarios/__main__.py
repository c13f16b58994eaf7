"""Runs the suites side by side, and the tests of each in the order of its file."""

import argparse
import importlib
import pkgutil
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from types import ModuleType
from typing import Any

from scenarios import suites
from scenarios.debian import DebianPlace
from scenarios.place import Place, VmPlace
from scenarios.support import run

Tests = dict[str, Callable[[Any], None]]


def select(place: str, names: list[str]) -> dict[ModuleType, Tests]:
    """The tests that `names` ask for, by their suite. Without names, all of the place."""
    selected: dict[ModuleType, Tests] = {}
    unknown = set(names)
    for entry in pkgutil.iter_modules(suites.__path__):
        suite = importlib.import_module(f"{suites.__name__}.{entry.name}")
        for name, test in vars(suite).items():
            full_name = f"{entry.name}.{name}"
            asked = {entry.name, full_name} & set(names)
            is_here = place in getattr(suite, "PLACES", {place})
            if name.startswith("test_") and is_here and (asked or not names):
                selected.setdefault(suite, {})[full_name] = test
                unknown -= asked
    if unknown:
        sys.exit(f"no such suite or test in this place: {', '.join(sorted(unknown))}")
    return selected


def report_failure(name: str) -> None:
    trace = traceback.format_exc()
    pods = run("kubectl", "get", "pods", "--all-namespaces")
    events = run(
        "kubectl", "events", "--all-namespaces", "--types=Warning"
    ).splitlines()[-15:]
    print("\n".join([f"FAILED {name}", trace, pods, *events, ""]), flush=True)


def run_suite(place: Place, suite: ModuleType, tests: Tests) -> int:
    """Returns the number of tests that passed."""
    try:
        state = suite.setup(place)
    except Exception:  # noqa: BLE001 - reported, and the run goes on
        report_failure(f"{suite.__name__}.setup")
        return 0
    passed = 0
    for name, test in tests.items():
        start = time.monotonic()
        try:
            test(state)
        except Exception:  # noqa: BLE001 - reported, and the run goes on
            report_failure(name)
        else:
            passed += 1
            print(
                f"ok     {name} ({time.monotonic() - start:.0f} s)\n",
                end="",
                flush=True,
            )
    if hasattr(suite, "teardown"):
        suite.teardown(state)
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(prog="scenarios")
    where = parser.add_mutually_exclusive_group(required=True)
    where.add_argument(
        "--programs", type=Path, help="in checks/cluster: our static programs"
    )
    where.add_argument(
        "--vm", nargs=2, metavar=("ADDRESS", "BUNDLES"), help="in a VM test"
    )
    parser.add_argument(
        "--jobs", type=int, default=1, help="how many suites run at once"
    )
    parser.add_argument("names", nargs="*", help="SUITE or SUITE.TEST")
    arguments = parser.parse_args()
    selected = select(
        VmPlace.name if arguments.vm else DebianPlace.name, arguments.names
    )

    with tempfile.TemporaryDirectory() as directory:
        place = (
            VmPlace(arguments.vm[0], Path(arguments.vm[1]), Path(directory))
            if arguments.vm
            else DebianPlace(arguments.programs, Path(directory))
        )
        with closing(place), ThreadPoolExecutor(arguments.jobs) as pool:
            passed = sum(
                pool.map(lambda each: run_suite(place, *each), selected.items())
            )
    failed = sum(map(len, selected.values())) - passed
    print(f"{passed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
