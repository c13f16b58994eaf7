#!/usr/bin/env python3
"""Compares `pod-roles check` with the instantiation of the same node; fails if a target is missed.

Needs Nix with <nixpkgs>. Commands take turns, and each time is the median of its runs.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parents[2]
TOOL = str(ROOT / "target/release/pod-roles")
MASTODON = str(ROOT / "examples/mastodon/node.nix")
RUNS = 7
UNITS_IN_A_ROLE = 20


def toplevel(rules: str) -> list[str]:
    node = str(Path(__file__).with_name("toplevel.nix"))
    return ["nix-instantiate", node, "--arg", "rules", rules]


def seconds(*commands: tuple[list[str], int]) -> list[float]:
    """Times commands, each given with the status that it must exit with."""
    times: list[list[float]] = [[] for _ in commands]
    for _ in range(RUNS + 1):
        for (command, status), spent in zip(commands, times):
            start = time.perf_counter()
            run = subprocess.run(command, capture_output=True, text=True, check=False)
            spent.append(time.perf_counter() - start)
            if run.returncode != status:
                sys.exit(f"{command} exited with {run.returncode}:\n{run.stderr}")
    return [median(spent[1:]) for spent in times]


def work(command: list[str], scratch: Path) -> dict[str, int]:
    """What the evaluator counts. Unlike its time, these repeat exactly."""
    file = scratch / "stats.json"
    env = os.environ | {"NIX_SHOW_STATS": "1", "NIX_SHOW_STATS_PATH": str(file)}
    subprocess.run(command, env=env, capture_output=True, check=True)
    stats = json.loads(file.read_text())
    return {
        "function calls": stats["nrFunctionCalls"],
        "thunks": stats["nrThunks"],
        "bytes allocated": stats["gc"]["totalBytes"],
    }


def literal_node(units: int, scratch: Path) -> list[str]:
    lines = [f'systemd.services.unit-{n}.script = "true";' for n in range(units)]
    for role in range(units // UNITS_IN_A_ROLE):
        own = range(role * UNITS_IN_A_ROLE, (role + 1) * UNITS_IN_A_ROLE)
        names = " ".join(f'"unit-{n}"' for n in own)
        lines.append(f"fediversity.podRoles.roles.role-{role}.replicas = 2;")
        lines.append(f"fediversity.podRoles.units.role-{role} = [ {names} ];")
    file = scratch / f"{units}.nix"
    file.write_text("\n".join(["{", *lines, "}"]))
    return [TOOL, "check", "--no-eval", str(file)]


def row(what: str, ratio: float, at_most: float, detail: str) -> bool:
    met = ratio <= at_most
    verdict = "" if met else "  MISSED"
    print(f"{what:<50} {ratio:7.4f}  (at most {at_most})  {detail}{verdict}")
    return met


def main(scratch: Path) -> bool:
    subprocess.run(["cargo", "build", "--release", "--locked"], cwd=ROOT, check=True)
    peer, bare, evaluated, literal, small, large = seconds(
        (toplevel("true"), 0),
        (toplevel("false"), 0),
        ([TOOL, "check", MASTODON], 0),
        ([TOOL, "check", "--no-eval", MASTODON], 3),
        (literal_node(1_000, scratch), 0),
        (literal_node(10_000, scratch), 0),
    )
    print(f"toplevel: {peer:.2f} s; with no rules and no gates: {bare:.2f} s")
    met = [
        row("check / toplevel", evaluated / peer, 0.8, f"{evaluated:.2f} s"),
        row("check --no-eval / toplevel", literal / peer, 0.01, f"{literal:.4f} s"),
        row(
            "--no-eval, a unit of 10,000 / a unit of 1,000",
            large / small / 10,
            1.5,
            f"{large:.3f} s and {small:.3f} s",
        ),
    ]
    without = work(toplevel("false"), scratch)
    for name, count in work(toplevel("true"), scratch).items():
        added = count / without[name] - 1
        met.append(row(f"{name} that the rules and gates add", added, 0.03, ""))
    return all(met)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        sys.exit(0 if main(Path(directory)) else 1)
