"""This machine's Debian packages as a Nix closure.

Real files and a real dependency graph stand in for a NixOS system. The paths are written straight
into the store and have no root, so the next garbage collection removes them.
"""

import hashlib
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

LARGEST_KIB = 200 * 1024


def output(*argv: str | Path) -> str:
    done = subprocess.run(argv, check=False, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{argv[0]} failed:\n{done.stderr}")
    return done.stdout


def closure_of(root: Path) -> set[Path]:
    return set(map(Path, output("nix-store", "--query", "--requisites", root).split()))


def copy_package(package: str, target: Path) -> None:
    target.mkdir()
    for line in output("dpkg", "--listfiles", package).splitlines():
        source = Path(line)
        is_leaf = source.is_file() or (source.is_symlink() and not source.is_dir())
        if source.is_absolute() and is_leaf:
            copy = target / source.relative_to("/")
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, copy, follow_symlinks=False)


def name_of(path: Path) -> str:
    return path.name.split("-", 1)[1]


class Closure:
    """The packages, and generations of a system made of them."""

    def __init__(self, megabytes: int) -> None:
        self.references: dict[Path, list[Path]] = {}
        self.sizes: dict[Path, int] = {}
        self._unregistered: dict[Path, Callable[[Path], object]] = {}
        fields = "${binary:Package}\t${Version}\t${Installed-Size}\t${Depends}\n"
        rows = output("dpkg-query", "--show", "--showformat", fields).splitlines()
        by_name: dict[str, Path] = {}
        room = megabytes * 1024
        for row in sorted(rows, key=lambda row: row.count(",")):
            package, version, size, depends = row.split("\t")
            if int(size or 0) > min(LARGEST_KIB, room):
                continue
            room -= int(size or 0)
            name = package.split(":")[0]
            # Only earlier packages can be references, which keeps the graph free of cycles.
            wanted = (re.split("[ :]", item.strip())[0] for item in depends.split(","))
            references = [by_name[item] for item in wanted if item in by_name]
            fill = partial(copy_package, package)
            by_name[name] = self._add(f"{name}-{version}", references, fill)
        self.packages = list(by_name.values())

    def system(self, setting: str, packages: list[Path] | None = None) -> Path:
        """A root over all packages. Two settings give two small files that differ."""

        def fill(path: Path) -> None:
            path.write_text(f"{path.name}\n" * 200)

        etc = self._add(f"etc-{setting}", [], fill)
        root = self._add("system", [etc, *(packages or self.packages)], fill)
        self._register()
        return root

    def updated(self, package: Path) -> list[Path]:
        """The packages after an update of one, which gives all its dependents a new hash too."""
        new: dict[Path, Path] = {}
        for old in self.packages:
            references = [new.get(path, path) for path in self.references[old]]
            if old == package or references != self.references[old]:
                name = name_of(old) + (".1" if old == package else "")
                link = partial(output, "cp", "--archive", "--link", old)
                new[old] = self._add(name, references, link)
        return [new.get(path, path) for path in self.packages]

    def size(self, paths: set[Path]) -> int:
        return sum(self.sizes[path] for path in paths)

    def _add(
        self, name: str, references: list[Path], fill: Callable[[Path], object]
    ) -> Path:
        digest = hashlib.sha256(" ".join([name, *map(str, references)]).encode())
        digits = "".join(
            "0123456789abcdfghijklmnpqrsvwxyz"[b % 32] for b in digest.digest()
        )
        path = Path("/nix/store", f"{digits}-{re.sub('[^A-Za-z0-9+._-]', '-', name)}")
        self.references[path] = references
        self._unregistered[path] = fill
        return path

    def _register(self) -> None:
        paths = list(self._unregistered)
        invalid = output("nix-store", "--check-validity", "--print-invalid", *paths)
        lines: list[object] = []
        for path in map(Path, invalid.split()):
            if path.is_dir():  # An interrupted run left it.
                output("chmod", "--recursive", "u+w", path)
                shutil.rmtree(path)
            self._unregistered[path](path)
            lines += [path, "", len(self.references[path]), *self.references[path]]
        text = "".join(f"{line}\n" for line in lines)
        subprocess.run(
            ["nix-store", "--register-validity"], input=text, text=True, check=True
        )
        sizes = output("nix-store", "--query", "--size", *paths).split()
        self.sizes.update(zip(paths, map(int, sizes), strict=True))
        self._unregistered.clear()
