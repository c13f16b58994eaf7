"""Renders each machine at both levels of Pod Security, and asks the API server to admit its pods.

It fails when an outcome differs from `refused.tsv`, when a warning has no label in `warnings.tsv`, or
when too few machines of a set are admitted.
It counts the sandbox settings that hold: see `sandboxes.py`.
Then it splits the nodes that have a unit to scale: see `splits.py`.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from machines import sandboxes, splits
from machines.api_server import ApiServer, api_server

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests/data/machines"
TOOL = ROOT / "target/debug/pod-roles"
SETS = ["survey", "others"]
USES = Counter[tuple[str, str]]()
LEAST_SHARE = {"baseline": 0.90, "restricted": 0.75}


def describe(machine: str, cache: Path) -> str:
    file = cache / f"{machine.replace('/', '-')}.json"
    if not file.exists():
        command = [
            "nix-instantiate",
            "--eval",
            "--strict",
            "--json",
            DATA / "describe.nix",
        ]
        file.write_bytes(
            subprocess.check_output([*command, "--argstr", "name", machine])
        )
    return file.read_text()


def table(name: str) -> list[list[str]]:
    return [line.split("\t") for line in (DATA / name).read_text().splitlines()[1:]]


def unlabelled(machine: str, report: str) -> list[str]:
    """The warnings that have no label, and the labels that have no warning."""
    warnings = re.findall(r"^warning\[([a-z-]+)\]: (.*)", report, re.MULTILINE)
    faults = []
    for _, _, code, text, _ in (it for it in table("warnings.tsv") if it[0] == machine):
        found = [it for it in warnings if it[0] == code and text in it[1]]
        if found:
            warnings.remove(found[0])
        else:
            faults.append(f"{machine}\tno longer has {code}: {text}")
    return faults + [f"{machine}\tno label: {code}: {text}" for code, text in warnings]


def render(
    description: str, level: str, namespace: str, output: Path
) -> tuple[list[str], str]:
    """Writes the manifests. Returns the codes of the errors that stop them, and the report."""
    node = json.loads(description)
    # Evaluation only passes these on, so one evaluation serves both levels.
    node["k8s"] |= {"podSecurity": level, "namespace": namespace}
    node["pods"]["main"]["native"]["level"] = level
    file = output.with_suffix(".json")
    file.write_text(json.dumps(node))
    command = [TOOL, "render", "manifests", file, "--output", output]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    errors = re.findall(r"^error\[([a-z-]+)\]: (.*)", run.stderr, re.MULTILINE)
    assert bool(errors) == (run.returncode != 0), run.stderr
    for code, message in errors:
        print(f"    {code}: {message}")
    return sorted({code for code, _ in errors}), run.stderr


def admit(server: ApiServer, manifests: Path, level: str, namespace: str) -> None:
    def kubectl(*arguments: str, given: object = None) -> str:
        run = server.kubectl(*arguments, given=json.dumps(given))
        assert run.returncode == 0, run.stderr
        return run.stdout

    labels = {"pod-security.kubernetes.io/enforce": level}
    metadata = {"name": namespace, "labels": labels}
    kubectl(
        "create",
        "-f-",
        given={"apiVersion": "v1", "kind": "Namespace", "metadata": metadata},
    )
    objects = json.loads(
        kubectl("apply", "--server-side", "-k", str(manifests), "-ojson")
    )["items"]
    for each in objects:
        if each["kind"] == "Namespace":
            assert each["metadata"]["labels"].items() >= labels.items(), each
    # A level is enforced on pods, and no controller makes them here.
    pods = [
        {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": each["spec"]["template"]["metadata"]
            | {"name": each["metadata"]["name"]},
            "spec": each["spec"]["template"]["spec"],
        }
        for each in objects
        if each["kind"] == "Deployment"
    ]
    assert pods, f"{manifests} has no Deployment"
    kubectl(
        "create",
        "-n",
        namespace,
        "-f-",
        given={"apiVersion": "v1", "kind": "List", "items": pods},
    )


def survey(
    server: ApiServer, name: str, chosen: list[str], cache: Path, work: Path
) -> list[str]:
    """Returns what is not as expected."""
    expected = {(it[0], it[1]): it[2].split() for it in table("refused.tsv")}
    machines = [
        it
        for it in (DATA / f"{name}.txt").read_text().split()
        if it in chosen or not chosen
    ]
    with ThreadPoolExecutor(2) as pool:
        descriptions = list(
            pool.map(lambda machine: describe(machine, cache), machines)
        )
    admitted = dict.fromkeys(LEAST_SHARE, 0)
    faults = []
    for machine, description in zip(machines, descriptions):
        for level in LEAST_SHARE:
            print(f"{machine}, {level}", flush=True)
            namespace = f"{machine.replace('/', '-')}-{level}"
            codes, report = render(description, level, namespace, work / namespace)
            if (name, level) == ("survey", "baseline"):
                faults += unlabelled(machine, report)
            if not codes:
                admit(server, work / namespace, level, namespace)
                admitted[level] += 1
            if not codes and level == "baseline":
                USES.update(sandboxes.uses(TOOL, work / f"{namespace}.json"))
            if codes != expected.get((machine, level), []):
                faults.append(f"{machine}\t{level}\t{' '.join(codes) or 'admitted'}")
    for level, count in admitted.items():
        print(f"{name}: {count} of {len(machines)} admitted at {level}")
        if not chosen and count < LEAST_SHARE[level] * len(machines):
            faults.append(f"{name}: fewer than {LEAST_SHARE[level]:.0%} at {level}")
    return faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("machines", nargs="*", help="the default is all")
    parser.add_argument(
        "--cache", type=Path, help="keeps what evaluation gave between runs"
    )
    parser.add_argument("--only", choices=["admission", "splits"])
    arguments = parser.parse_args()
    faults = []
    with tempfile.TemporaryDirectory() as directory:
        work = Path(directory) / "work"
        work.mkdir()
        if arguments.only != "splits":
            with api_server(Path(directory)) as server:
                for name in SETS:
                    faults += survey(
                        server, name, arguments.machines, arguments.cache or work, work
                    )
            faults += sandboxes.judge(USES, is_whole=not arguments.machines)
        if arguments.only != "admission":
            faults += splits.survey(TOOL, work / "splits", arguments.machines)
    print(*(f"unexpected: {fault}" for fault in faults), sep="\n")
    return 1 if faults else 0


sys.exit(main())
