"""A machine's configuration, as `pod-roles split` turns it into pods."""

import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from scenarios.debian import DebianTestbed
from scenarios.kube import Node, create_namespace
from scenarios.support import equal, eventually, run


class SplitNode:
    """The module that `split` writes is deployed with no edit."""

    def __init__(
        self, testbed: DebianTestbed, name: str, machine: Path, *scales: str
    ) -> None:
        self.testbed, self.name = testbed, name
        self.directory = testbed.directory / name
        self.directory.mkdir()
        self.configuration = self.directory / "configuration.nix"
        shutil.copy(machine, self.configuration)
        self.versions = count()
        self.split(*scales)

    def split(self, *scales: str) -> None:
        tool = self.testbed.programs / "pod-roles"
        flags = [it if it.startswith("--") else f"--scale={it}" for it in scales]
        output = self.directory / "pods.nix"
        self.advice = run(
            tool, "split", self.configuration, *flags, "--output", output, "--write"
        )

    def create_namespace(self, level: str = "restricted") -> None:
        create_namespace(self.name, level)

    def module(self, *modules: str) -> Path:
        """`modules` are Nix code, for what the test's surroundings or a new version change."""
        file = self.directory / f"version-{next(self.versions)}.nix"
        imports = " ".join(f"({module})" for module in modules)
        file.write_text(
            f'{{ imports = [ ./configuration.nix {imports} ]; fediversity.k8s.namespace = "{self.name}"; }}'
        )
        return file

    def build(self, *modules: str) -> Path:
        return self.testbed.bundle(str(self.module(*modules)))

    def deploy(self, *modules: str) -> Node:
        node = self.testbed.deploy_bundle(self.build(*modules))
        node.wait(*node.pod_names, seconds=600)
        return node


@dataclass
class Writes:
    """Numbered writes to an application, and those among them that it has acknowledged."""

    write: Callable[[int], object]
    acknowledged: set[int] = field(default_factory=set)
    numbers: Iterator[int] = field(default_factory=lambda: count(1))

    def one(self) -> None:
        number = next(self.numbers)
        self.write(number)
        self.acknowledged.add(number)

    @contextmanager
    def load(self, pause: float = 0.5) -> Iterator[None]:
        """Writes in the background. A write may fail while a pod is away."""
        done = threading.Event()

        def repeat() -> None:
            while not done.wait(pause):
                try:
                    self.one()
                except AssertionError:
                    continue

        thread = threading.Thread(target=repeat)
        thread.start()
        try:
            yield
            assert thread.is_alive(), "the load has crashed"
        finally:
            done.set()
            thread.join()

    def go_on(self) -> None:
        """Waits until the load has had further writes acknowledged."""
        wanted = len(self.acknowledged) + 3
        eventually(lambda: equal(len(self.acknowledged) >= wanted, True))

    def are_in(self, stored: Callable[[], set[int]]) -> None:
        assert len(self.acknowledged) >= 3
        acknowledged = set(self.acknowledged)
        eventually(lambda: equal(acknowledged - stored(), set()), 60)


def kill_each_pod(node: Node, writes: Writes) -> None:
    """Every process of the pod gets SIGKILL, and then the pod is deleted, as when its host fails."""
    for role in node.pod_names:
        for pod in node.pods(role):
            writes.go_on()
            pod.crash()
            node.wait(role)
    writes.go_on()
