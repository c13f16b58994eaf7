"""Runs the suites side by side, and the tests of each in the order of its file."""

import argparse
import importlib
import pkgutil
import sys
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from scenarios import suites
from scenarios.debian import AppsPlace, DebianPlace
from scenarios.kube import Pod, read
from scenarios.place import Place, VmPlace
from scenarios.support import NotRun, Unavailable, run

Tests = dict[str, Callable[[Any], None]]

# The end of the output repeats each failure, since a CI service may cut the middle of a long log.
failures: list[str] = []


def select(place: str, names: list[str], drills: bool) -> dict[ModuleType, Tests]:
    """The tests that `names` ask for, by their suite. Without names, the drills or the others."""
    selected: dict[ModuleType, Tests] = {}
    unknown = set(names)
    for entry in pkgutil.iter_modules(suites.__path__):
        suite = importlib.import_module(f"{suites.__name__}.{entry.name}")
        for name, test in vars(suite).items():
            full_name = f"{entry.name}.{name}"
            asked = {entry.name, full_name} & set(names)
            is_here = place in getattr(
                suite, "PLACES", {DebianPlace.name, VmPlace.name}
            )
            is_usual = not names and getattr(suite, "IS_DRILL", False) == drills
            if name.startswith("test_") and is_here and (asked or is_usual):
                selected.setdefault(suite, {})[full_name] = test
                unknown -= asked
    if unknown:
        sys.exit(f"no such suite or test in this place: {', '.join(sorted(unknown))}")
    return selected


def report_success(name: str, start: float) -> None:
    # One write, so that the lines of two suites do not mix.
    print(f"ok     {name} ({time.monotonic() - start:.0f} s)\n", end="", flush=True)


def logs_of_unready_containers() -> Iterator[str]:
    for pod in map(Pod, read("/api/v1/pods")["items"]):
        for name in (container["name"] for container in pod.containers):
            if not pod.status(name).get("ready"):
                with suppress(Unavailable):
                    for line in pod.logs(name).splitlines()[-8:]:
                        yield f"{pod.name}/{name}: {line}"


def report_failure(name: str) -> None:
    trace = traceback.format_exc()
    failures.append(f"FAILED {name}\n{trace[-1500:]}")
    pods = run("kubectl", "get", "pods", "--all-namespaces")
    events = run(
        "kubectl", "events", "--all-namespaces", "--types=Warning"
    ).splitlines()[-15:]
    lines = [f"FAILED {name}", trace, pods, *events, *logs_of_unready_containers(), ""]
    print("\n".join(lines), flush=True)


def run_suite(place: Place, suite: ModuleType, tests: Tests) -> Counter[str]:
    """Counts the tests that passed, that failed and that were not run."""
    start = time.monotonic()
    try:
        state = suite.setup(place)
    except NotRun as reason:
        print(f"NOT RUN {suite.__name__}: {reason}", flush=True)
        return Counter({"not run": len(tests)})
    except Exception:  # noqa: BLE001 - reported, and the run goes on
        report_failure(f"{suite.__name__}.setup")
        return Counter(failed=len(tests))
    report_success(f"{suite.__name__.rpartition('.')[2]}.setup", start)
    passed = 0
    for name, test in tests.items():
        start = time.monotonic()
        try:
            test(state)
        except Exception:  # noqa: BLE001 - reported, and the run goes on
            report_failure(name)
        else:
            passed += 1
            report_success(name, start)
    if hasattr(suite, "teardown"):
        suite.teardown(state)
    return Counter(passed=passed, failed=len(tests) - passed)


def main() -> int:
    parser = argparse.ArgumentParser(prog="scenarios")
    where = parser.add_mutually_exclusive_group(required=True)
    where.add_argument("--programs", type=Path, help="in checks/cluster: our programs")
    where.add_argument(
        "--vm", nargs=2, metavar=("ADDRESS", "BUNDLES"), help="in a VM test"
    )
    parser.add_argument(
        "--jobs", type=int, default=1, help="how many suites run at once"
    )
    parser.add_argument(
        "--apps", action="store_true", help="with --programs: the real applications"
    )
    parser.add_argument(
        "--drills", action="store_true", help="the suites that take long"
    )
    parser.add_argument("names", nargs="*", help="SUITE or SUITE.TEST")
    arguments = parser.parse_args()
    in_cluster = AppsPlace if arguments.apps else DebianPlace
    selected = select(
        VmPlace.name if arguments.vm else in_cluster.name,
        arguments.names,
        arguments.drills,
    )

    with tempfile.TemporaryDirectory() as directory:
        place = (
            VmPlace(arguments.vm[0], Path(arguments.vm[1]), Path(directory))
            if arguments.vm
            else in_cluster(arguments.programs, Path(directory))
        )
        with closing(place), ThreadPoolExecutor(arguments.jobs) as pool:
            counts = pool.map(lambda each: run_suite(place, *each), selected.items())
            total = sum(counts, Counter[str]())
    print(*failures, sep="\n", end="")
    print(
        ", ".join(f"{total[each]} {each}" for each in ("passed", "failed", "not run"))
    )
    # A suite that was asked for by its name has to run.
    return 1 if total["failed"] or (total["not run"] and arguments.names) else 0


if __name__ == "__main__":
    sys.exit(main())
