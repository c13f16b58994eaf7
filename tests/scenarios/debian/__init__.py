"""The place of `checks/cluster`: Vault, and node images with Debian's systemd."""

import json
import os
import shutil
from pathlib import Path

from scenarios.place import Place
from scenarios.support import run

LOADER = Path("/lib64/ld-linux-x86-64.so.2")


def add_to_store(path: Path) -> str:
    return run("nix-store", "--add", path).strip()


class DebianPlace(Place):
    name = "cluster"

    def __init__(self, programs: Path, directory: Path) -> None:
        """`programs` holds static builds of pod-roles and pod-init."""
        super().__init__(os.environ["CLUSTER_NODE_IP"], "vault", directory)
        self.programs = programs
        tools = Path(os.environ["POD_ROLES_TOOLS"])
        paths = {"debian-root": add_to_store(tools / "debian-root")}
        for program in (
            programs / "pod-roles",
            programs / "pod-init",
            Path("/bin/busybox"),
        ):
            binaries = self._package(program.name)
            shutil.copy(program, binaries)
            if program.name == "busybox":
                for applet in set(run(program, "--list").split()) - {"busybox"}:
                    (binaries / applet).symlink_to("busybox")
            paths[program.name] = add_to_store(binaries.parent)

        loader, vault = map(
            add_to_store, (LOADER.resolve(), tools / "cluster/bin/vault")
        )
        self._arguments = {**paths, "loader": loader, "vault": vault}

    def _package(self, name: str) -> Path:
        binaries = self.directory / name / "bin"
        binaries.mkdir(parents=True)
        return binaries

    def bundle(self, node: str) -> Path:
        strings = {
            "node": node,
            "hostAddress": self.address,
            "programs": json.dumps(self._arguments),
        }
        arguments = [word for pair in strings.items() for word in ("--argstr", *pair)]
        return Path(
            run("nix-build", "--no-out-link", Path(__file__).parent, *arguments).strip()
        )
