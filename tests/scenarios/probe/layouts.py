"""The node of `layouts.nix`, as an operator takes it from one split to another."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import count, groupby
from pathlib import Path

from scenarios.debian import DebianTestbed
from scenarios.kube import Node, Pod, create_namespace, read
from scenarios.support import Unavailable, equal, eventually, run

LAYOUTS = ["one", "worker", "web", "db", "apart"]
#: The directory of each unit.
UNITS = {"web": "/var/lib/notes", "worker": "/var/lib/notes", "db": "/var/lib/db"}
#: What a waiting pod tells the operator to run, short of giving up data.
COMMAND = re.compile(
    r"(?:no longer have\. Run|pod helps\. Run|Without apply\.sh, run): (kubectl .*)"
)


class Notes:
    def __init__(self, testbed: DebianTestbed, namespace: str, level: str) -> None:
        create_namespace(namespace, level)
        self.testbed, self.namespace = testbed, namespace
        self.node: Node
        self.with_script = True
        self.numbers = count()
        #: The files that the test has written, and the runs that it has seen, by unit.
        self.files: set[str] = set()
        self.runs: dict[str, list[str]] = {unit: [] for unit in UNITS}
        self._nodes: dict[tuple[str, str, str | None], Node] = {}

    def output(self, layout: str, kind: str, release: str | None = None) -> Node:
        """The manifests and images of a layout. None knows of any other."""
        if (layout, kind, release) not in self._nodes:
            file = self.testbed.directory / f"{self.namespace}-{layout}-{kind}.nix"
            file.write_text(
                f'import (/. + "{Path(__file__).with_suffix(".nix")}") '
                f'{{ namespace = "{self.namespace}"; layout = "{layout}"; kind = "{kind}"; }}'
            )
            bundle = self.testbed.bundle(str(file), release)
            self._nodes[layout, kind, release] = self.testbed.load_images(bundle)
        return self._nodes[layout, kind, release]

    def apply(self, node: Node, with_script: bool = True) -> None:
        self.node, self.with_script = node, with_script
        if with_script:
            node.apply()
        else:
            node.kubectl("apply", "-k", f"{node.bundle['deployment']}/manifests")

    def all_pods(self) -> list[Pod]:
        pods = read(f"/api/v1/namespaces/{self.namespace}/pods")["items"]
        return [Pod(item) for item in pods]

    def said(self) -> Iterator[str]:
        """The logs of the containers that hold up the current pods."""
        for pod in (
            pod for role in self.node.pod_names for pod in self.node.pods(role)
        ):
            for name in (container["name"] for container in pod.containers):
                is_waiting = "running" in pod.status(name).get("state", {})
                if (
                    is_waiting
                    and not pod.is_ready
                    and name.startswith(("data", "handover"))
                ):
                    with suppress(Unavailable):
                        yield pod.logs(name)

    def follow_advice(self) -> list[str]:
        """Runs what the pods say to run, until all are ready. Returns those commands."""
        commands: list[str] = []

        def step() -> None:
            for command in COMMAND.findall("\n".join(self.said())):
                is_done = self.with_script and "@CLAIM@" in command
                if command not in commands and not is_done:
                    commands.append(command)
                    with suppress(Unavailable):
                        run("sh", "-c", command)
            self.node.wait(*self.node.pod_names, seconds=0)

        eventually(step, 420)
        return commands

    def sh(self, unit: str, script: str) -> str:
        """Runs a script in a unit's directory, as the pod of the unit has it."""
        roles = self.node.plan["roles"].items()
        role = next(
            (it for it, plan in roles if f"notes-{unit}" in plan["units"]), "main"
        )
        pod, name = self.node.pod(role), f"notes-{unit}"
        container = name if pod.status(name) else "node"
        return pod.sh(f"cd {UNITS[unit]}; {script}", container)

    def check(self) -> None:
        """Each unit runs, sees all that was written so far, and has never run twice at once."""
        file = f"file-{next(self.numbers)}"
        for unit in UNITS:
            lines = self.sh(unit, f"cat runs-of-{unit}").split()
            runs = [run for run, _ in groupby(lines)]
            equal((unit, len(runs)), (unit, len(set(runs))))
            equal(runs[: len(self.runs[unit])], self.runs[unit])
            self.runs[unit] = runs
            longer = f"[ $(wc -l < runs-of-{unit}) -gt {len(lines)} ]"
            eventually(lambda: self.sh(unit, longer), 30)  # noqa: B023 - called at once
            found = self.sh(unit, "for file in file-*; do cat $file || true; done")
            equal(set(found.split()) - {file}, self.files)
            self.sh(unit, f"echo {file} > {file}")
        self.files.add(file)

    def remove(self) -> None:
        run(
            "kubectl",
            "--namespace",
            self.namespace,
            "delete",
            "deployments,jobs",
            "--all",
            "--wait=false",
        )
