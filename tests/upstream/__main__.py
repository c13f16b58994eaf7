"""Runs the tests of `tests.tsv` that have passed before, and fails if one has another outcome now."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch
from pathlib import Path

from upstream.stand_ins import DEBIAN, HERE, VERSION

ROOT = HERE.parents[1]
LOGS = ROOT / "target/upstream"
#: The outcomes that a run can show again. The others were read from the test's failure.
REPEATED = ("passes", "passes twice", "refused by check")
MOUNTS = {
    "/usr": DEBIAN / "usr",
    "/lib": DEBIAN / "usr/lib",
    "/lib64": DEBIAN / "usr/lib64",
}


def prepare(table: str) -> None:
    """Gives this process a store of its own at /nix, and each build and container Debian's programs."""
    os.environ["UPSTREAM_TABLE"] = table
    store = DEBIAN.with_name(f"store-of-{table}") / VERSION
    if not store.exists():
        shutil.rmtree(store.parent, ignore_errors=True)
        store.mkdir(parents=True)
    Path("/nix").mkdir(exist_ok=True)
    os.unshare(os.CLONE_NEWNS)
    subprocess.run(["mount", "--make-rslave", "/"], check=True)
    subprocess.run(["mount", "--bind", store, "/nix"], check=True)
    paths = " ".join(f"{target}={source}" for target, source in MOUNTS.items())
    os.environ["NIX_CONFIG"] = f"extra-sandbox-paths = {paths}\nfsync-metadata = false"
    os.environ["GC_INITIAL_HEAP_SIZE"] = "2G"

    state = Path(os.environ["CLUSTER_STATE"])
    mounts = (
        {
            "destination": target,
            "source": str(source),
            "type": "bind",
            "options": ["bind", "ro"],
        }
        for target, source in MOUNTS.items()
    )
    (state / "mounts.json").write_text("\n".join(map(json.dumps, mounts)))
    volumes = ""
    for number in range(100, 200):
        Path(f"/var/lib/volumes/{number}").mkdir(exist_ok=True)
        volumes += (state / "volume.yaml").read_text().replace("@number@", str(number))
    subprocess.run(
        ["kubectl", "create", "-f-"],
        input=volumes,
        text=True,
        capture_output=True,
        check=False,
    )

    for name in ("pod-roles", "pod-init"):
        with tempfile.TemporaryDirectory() as directory:
            package = Path(directory, name)
            (package / "bin").mkdir(parents=True)
            subprocess.run(
                ["strip", "-o", package / "bin" / name, ROOT / "target/debug" / name],
                check=True,
            )
            added = subprocess.check_output(["nix-store", "--add", package], text=True)
        os.environ[name.upper().replace("-", "_")] = added.strip()

    nixpkgs = subprocess.check_output(
        ["nix-instantiate", "--find-file", "nixpkgs"], text=True
    )
    driver = Path(nixpkgs.strip(), "nixos/lib/test-driver/src")
    os.environ["PYTHONPATH"] = f"{ROOT / 'tests'}:{ROOT / 'nix/vm-test'}:{driver}"


def is_as_expected(name: str, expected: str) -> bool:
    log, started = LOGS / f"{name.replace('/', '-')}.log", time.monotonic()
    with log.open("w") as output:
        command = [
            "timeout",
            "900",
            sys.executable,
            "-um",
            "upstream.tutorial" if name == "own:tutorial" else "upstream.one",
            name,
            expected,
        ]
        subprocess.run(command, stdout=output, stderr=output, check=False)
    outcome = log.read_text(errors="replace").splitlines()[-1]
    remark = (
        "" if outcome == expected else f", where the table has: {expected}. See {log}"
    )
    print(f"{name}: {outcome} ({time.monotonic() - started:.0f} s){remark}", flush=True)
    return outcome == expected


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["tests", "machines"])
    parser.add_argument(
        "patterns", nargs="*", help="run these, whatever their outcome was"
    )
    arguments = parser.parse_args()
    lines = (HERE / f"{arguments.table}.tsv").read_text().splitlines()[1:]
    table = dict(line.split("\t")[:2] for line in lines)
    chosen = [
        name
        for name, outcome in table.items()
        if any(fnmatch(name, it) for it in arguments.patterns)
        or not arguments.patterns
        and outcome in REPEATED
    ]
    prepare(arguments.table)
    LOGS.mkdir(parents=True, exist_ok=True)
    # A test mostly waits.
    with ThreadPoolExecutor(2 * (os.cpu_count() or 1) + 1) as pool:
        results = list(pool.map(lambda it: is_as_expected(it, table[it]), chosen))
    counts = Counter(
        outcome for name, outcome in table.items() if not name.startswith("own:")
    )
    summary = ", ".join(
        f"{outcome}: {count}" for outcome, count in counts.most_common()
    )
    print(
        f"{sum(results)} of the {len(chosen)} that ran are as in the table. It has {counts.total()}; {summary}"
    )
    return 0 if chosen and all(results) else 1


sys.exit(main())
