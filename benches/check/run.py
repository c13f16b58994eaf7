#!/usr/bin/env python3
"""Compares the commands with the instantiation of the same node; fails if a target is missed.

Needs Nix with <nixpkgs>. Commands take turns, and each time is the median of its runs.
Arguments choose among the parts: applications, growth, overhead and native.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parents[2]
TOOL = str(ROOT / "target/release/pod-roles")
MASTODON = str(ROOT / "examples/mastodon/node.nix")
SURVEY = ROOT / "tests/data/survey"
RUNS = 3
UNITS_IN_A_ROLE = 20


def toplevel(module: str | Path, rules: bool = True) -> list[str]:
    node = str(Path(__file__).with_name("toplevel.nix"))
    return [
        "nix-instantiate",
        node,
        "--argstr",
        "module",
        str(module),
        "--arg",
        "rules",
        str(rules).lower(),
    ]


def seconds(*commands: tuple[list[str], set[int]], runs: int = RUNS) -> list[float]:
    """Times commands, each given with the statuses that it may exit with."""
    times: list[list[float]] = [[] for _ in commands]
    for _ in range(runs):
        for (command, statuses), spent in zip(commands, times):
            start = time.perf_counter()
            run = subprocess.run(command, capture_output=True, text=True, check=False)
            spent.append(time.perf_counter() - start)
            if run.returncode not in statuses:
                sys.exit(f"{command} exited with {run.returncode}:\n{run.stderr}")
    return [median(spent) for spent in times]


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


def large_node(units: int, scratch: Path) -> dict[str, tuple[list[str], set[int]]]:
    """The commands on a node with this many units, each of which uses the one before it."""
    directory = scratch / f"units-{units}"
    directory.mkdir()
    lines = []
    for n in range(units):
        lines.append(f'systemd.services.unit-{n}.script = "true";')
        settings = f"RuntimeDirectory=unit-{n}\nExecStart=/bin/app --peer /run/unit-{n - 1}/a.sock"
        (directory / f"unit-{n}.service").write_text(
            f"[Unit]\nAfter=unit-{n - 1}.service\n[Service]\n{settings}\n"
        )
    for role in range(units // UNITS_IN_A_ROLE):
        own = range(role * UNITS_IN_A_ROLE, (role + 1) * UNITS_IN_A_ROLE)
        names = " ".join(f'"unit-{n}"' for n in own)
        lines.append(f"fediversity.podRoles.roles.role-{role}.replicas = 2;")
        lines.append(f"fediversity.podRoles.units.role-{role} = [ {names} ];")
    file, wrong = scratch / f"{units}.nix", scratch / f"{units}-wrong.nix"
    file.write_text("\n".join(["{", *lines, "}"]))
    names = " ".join(f'"wrong-{n}"' for n in range(units))
    wrong.write_text(f"{{ fediversity.podRoles.mainUnits = [ {names} ]; }}")
    built = ["--no-eval", str(file), "--units", str(directory)]
    return {
        "check --no-eval": ([TOOL, "check", "--no-eval", str(file)], {0}),
        # The first unit of each role uses a socket of another pod.
        "check --units": ([TOOL, "check", *built], {1}),
        "explain": ([TOOL, "explain", *built], {0}),
        "findings on one line": ([TOOL, "check", "--no-eval", str(wrong)], {1}),
    }


def survey_node(name: str, split: str, scratch: Path) -> Path:
    file = scratch / f"{name}-{split}.nix"
    file.write_text(
        f'import (/. + "{SURVEY}/node.nix") (/. + "{SURVEY}/apps/{name}.nix") "{split}"'
    )
    return file


def words(*command: str) -> list[str]:
    return subprocess.check_output(
        command, stderr=subprocess.DEVNULL, text=True
    ).split()


def row(what: str, ratio: float, at_most: float, detail: str) -> bool:
    met = ratio <= at_most
    verdict = "" if met else "  MISSED"
    print(f"{what:<50} {ratio:7.4f}  (at most {at_most})  {detail}{verdict}")
    return met


def applications(scratch: Path) -> list[bool]:
    """Nearly all the time is Nix's, so this only holds `check` below the toplevel."""
    ratios = []
    for name in sorted(file.stem for file in SURVEY.glob("apps/*.nix")):
        node = survey_node(name, "sound", scratch)
        # The survey labels the real findings that some of these nodes have.
        peer, ours = seconds(
            (toplevel(node), {0}), ([TOOL, "check", str(node)], {0, 1})
        )
        ratios.append(ours / peer)
        print(f"{'check / toplevel, ' + name:<50} {ours / peer:7.4f}  {ours:.2f} s")
    return [row("check / toplevel, median", median(ratios), 1, "")]


def growth(scratch: Path) -> list[bool]:
    met = []
    small, large = large_node(1_000, scratch), large_node(10_000, scratch)
    for name in small:
        few, many = seconds(small[name], large[name], runs=5)
        met.append(
            row(f"{name}, 10,000 units / 1,000", many / few, 12, f"{many:.3f} s")
        )
    return met


def overhead(scratch: Path) -> list[bool]:
    peer, literal = seconds(
        (toplevel(MASTODON), {0}), ([TOOL, "check", "--no-eval", MASTODON], {3})
    )
    met = [row("check --no-eval / toplevel", literal / peer, 0.01, f"{literal:.4f} s")]
    without = work(toplevel(MASTODON, rules=False), scratch)
    for name, count in work(toplevel(MASTODON), scratch).items():
        met.append(
            row(
                f"{name} that the rules and gates add",
                count / without[name] - 1,
                0.03,
                "",
            )
        )
    return met


def print_closure(name: str, node: Path, role: str) -> None:
    image = words(TOOL, "build", "--dry-run", str(node), role)[-1]
    # Our own programs are left out, since each of their crates is a derivation.
    inputs = words("nix-store", "--query", "--references", image)
    inputs = [it for it in inputs if not re.search("-pod-(roles|init)-", it)]
    ours, whole = (
        len(words("nix-store", "--query", "--requisites", *roots))
        for roots in (inputs, words(*toplevel(node)))
    )
    print(f"{name}: {ours} derivations and sources for a worker, {whole} for the node")


def native(scratch: Path) -> list[bool]:
    paperless, unit = survey_node("paperless", "none", scratch), "paperless-task-queue"
    output = f"--output={scratch}/pods.nix"
    words(TOOL, "split", str(paperless), f"--scale={unit}=2", output, "--write")
    print_closure("Paperless", paperless, unit)
    node = Path(__file__).resolve().with_name("five-roles.nix")
    print_closure("Mastodon", node, "default")
    generate = [TOOL, "generate", str(node), f"--output={scratch}/out"]
    peer, ours = seconds((toplevel(node), {0}), (generate, {0}))
    return [
        row(
            "generate with five native roles / toplevel",
            ours / peer,
            1.2,
            f"{ours:.2f} s",
        )
    ]


def main(scratch: Path) -> bool:
    subprocess.run(["cargo", "build", "--release", "--locked"], cwd=ROOT, check=True)
    parts = {part.__name__: part for part in (applications, growth, overhead, native)}
    met = [each for name in sys.argv[1:] or parts for each in parts[name](scratch)]
    return all(met)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        sys.exit(0 if main(Path(directory)) else 1)
