"""Runs `pod-roles split` on each node of `splits.tsv`, and then `check --deny-warnings`."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests/data"
LEAST_SHARE = 0.85


def module(node: str) -> str:
    kind, _, name = node.partition(":")

    def file(path: str) -> str:
        return f'(/. + "{DATA / path}")'

    if kind == "app":
        return (
            f'import {file("survey/node.nix")} {file(f"survey/apps/{name}.nix")} "none"'
        )
    return f'import {file("machines/from-test.nix")} "{name}"'


def passes(tool: Path, work: Path, node: str, unit: str) -> bool:
    directory = work / node.replace("/", "-").replace(":", "-")
    directory.mkdir(parents=True)
    (directory / "node.nix").write_text(module(node))
    split = ["split", "node.nix", f"--scale={unit}=2", "--output=pods.nix", "--write"]
    for arguments in (split, ["check", "node.nix", "--deny-warnings"]):
        run = subprocess.run(
            [tool, *arguments],
            cwd=directory,
            capture_output=True,
            text=True,
            check=False,
        )
        if run.returncode != 0:
            print(
                f"{node}: {unit} does not split\n{run.stdout}{run.stderr}", flush=True
            )
            return False
    print(f"{node}: {unit} splits", flush=True)
    return True


def survey(tool: Path, work: Path, chosen: list[str]) -> list[str]:
    """Returns what is not as expected."""
    lines = (DATA / "machines/splits.tsv").read_text().splitlines()[1:]
    rows = [line.split("\t") for line in lines]
    rows = [row for row in rows if not chosen or row[0].partition(":")[2] in chosen]
    with ThreadPoolExecutor(2) as pool:
        outcomes = list(pool.map(lambda row: passes(tool, work, *row[:2]), rows))
    print(f"splits: {sum(outcomes)} of {len(rows)} pass")
    faults = [
        f"{row[0]}\tis no longer: {row[2]}"
        for row, passed in zip(rows, outcomes)
        if passed != (row[2] == "passes")
    ]
    if not chosen and sum(outcomes) < LEAST_SHARE * len(rows):
        faults.append(f"splits: fewer than {LEAST_SHARE:.0%}")
    return faults
