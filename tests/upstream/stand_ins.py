"""Builds a derivation of unchanged nixpkgs with no binary cache, in a store that is ours alone.

Scripts and configuration files are really built. A package is not: its store path gets links to the
files of the Debian packages that `packages.tsv` names for it, and a stub for each other file that a
script names. The Debian root is at /usr in the sandbox of the builds and in each container.
"""

import fcntl
import hashlib
import os
import re
import shutil
import subprocess
from collections import defaultdict
from functools import cache
from pathlib import Path

from upstream.derivation import Derivation, read

HERE = Path(__file__).parent
DEBIAN = Path(os.environ["POD_ROLES_TOOLS"]) / "debian-upstream"
#: Has a file for each stand-in.
MADE = Path("/nix/stand-ins")
STUB = (HERE / "stub.sh").read_text()
#: What a package has in nixpkgs, and not in Debian.
OWN_FILES = sorted(it for it in (HERE / "files").rglob("*") if it.is_file())
#: A store is of use only as long as this stays the same.
VERSION = hashlib.sha256(
    b"".join(
        (HERE / it).read_bytes()
        for it in ("packages.tsv", "stubs.tsv", "stub.sh", *OWN_FILES)
    )
).hexdigest()
ROWS = [it.split("\t") for it in (HERE / "packages.tsv").read_text().splitlines()[1:]]
PACKAGES = {name: words.split() for name, words in ROWS}
#: The files of stubs that no script names by their whole path, or names as what they are not.
STUBS = [it.split("\t") for it in (HERE / "stubs.tsv").read_text().splitlines()[1:]]
STORE_FILE = re.compile(r"(/nix/store/\w{32}-[\w.+=?-]+)((?:/[\w.+@-]+)+)(/?)")
PROGRAM = re.compile(r"(?:s?bin|lib/postgresql/\d+/bin)/([^/]+)")


class BuildFailure(Exception):
    """A derivation of our own, an image or the manifests, has failed."""


def is_ours(drv: Derivation) -> bool:
    return drv.builder.endswith("/bin/pod-roles")


@cache
def is_package(drv: Derivation) -> bool:
    if is_ours(drv) or re.fullmatch("stdenv-linux(-no-cc)?", drv.name):
        return False
    stdenv = drv.attributes.get("stdenv", "")
    is_text = (
        stdenv.endswith("-stdenv-linux-no-cc")
        or stdenv.endswith("-stdenv-linux")
        and "pname" not in drv.attributes
    )
    sources = str([drv.attributes.get(it) for it in ("src", "srcs")])
    return (
        drv.is_download
        or drv.pname in PACKAGES
        or not is_text
        or drv.name.startswith(
            ("gcc-wrapper-", "expand-response-", "update-autotools-")
        )
        or any(
            output in sources and is_package(read(path))
            for path in drv.inputs
            for output in read(path).outputs.values()
        )
    )


def runs_application(drv: Derivation) -> bool:
    """The applications of the surveys cannot be had, so their interpreters are stubs too."""
    is_interpreter = re.fullmatch(r"php-.*|python3-.*-env", drv.name)
    return bool(is_interpreter) and os.environ["UPSTREAM_TABLE"] == "machines"


def spellings(name: str) -> set[str]:
    """The names that nixpkgs may have for a program of Debian."""
    bare = name.removeprefix("prometheus-")
    plain = re.sub(r"[\d.]+$|[.](openbsd|debianutils)$", "", name)
    return {name, plain, bare, bare.replace("-", "_")} - {""}


def links_of(words: list[str]) -> dict[str, str]:
    """A word is a Debian package, or `FILE=TARGET` for a further link."""
    links, programs = {}, {}
    for package in (it for it in words if "=" not in it):
        for line in (DEBIAN / "lists" / package).read_text().splitlines():
            file = line.removeprefix("./usr/").removeprefix("./")
            target = line[1:] if line.startswith("./usr/") else f"/usr/debian{line[1:]}"
            if program := PROGRAM.fullmatch(file):
                programs[program[1]] = target
            elif not line.endswith("/") and not re.match(
                r"share/(doc|man|locale|lintian|info|zoneinfo/.*/)|.*[.]pm$", file
            ):
                links[file.replace("x86_64-linux-gnu/", "")] = target
    for name, target in programs.items():
        links |= {f"bin/{it}": programs.get(it, target) for it in spellings(name)}
    return links | dict(it.split("=") for it in words if "=" in it)


def add_stub(path: Path, is_program: bool, is_file: bool) -> None:
    if os.path.lexists(path) or any(
        it.is_symlink() or it.is_file() for it in path.parents
    ):
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    if is_program:
        path.write_text(STUB)
        path.chmod(0o755)
    elif is_file:
        path.write_text("{}\n" if path.suffix == ".json" else "")
    else:
        path.mkdir()
        # So that `cp DIRECTORY/*` finds something.
        (path / "stub").touch()


def provide(drv: Derivation, output: str, named: set[str]) -> None:
    """`named` are the files that other derivations name in the output."""
    root = Path(output)
    has_programs = not drv.is_download and not re.search(
        r"-(man|doc|info|devdoc)$", output
    )
    words = (
        PACKAGES.get(drv.pname, [])
        if has_programs and not runs_application(drv)
        else []
    )
    mark = MADE / root.name
    if not (mark.exists() and root.exists()):
        shutil.rmtree(root) if root.is_dir() else root.unlink(missing_ok=True)
        stubs = [
            it[1:] for it in STUBS if it[0].lower() == (drv.pname or drv.name).lower()
        ]
        if (
            named
            or stubs
            or drv.pname
            and not drv.is_download
            or "src" in drv.attributes
        ):
            (root / "bin").mkdir(parents=True)
            (root / "sbin").symlink_to("bin")
        else:
            root.touch()
        for file, target in links_of(words).items():
            (root / file).parent.mkdir(parents=True, exist_ok=True)
            if (root / file).is_dir() and not (root / file).is_symlink():
                shutil.rmtree(root / file)
            (root / file).unlink(missing_ok=True)
            (root / file).symlink_to(target)
        for file, *does in [] if words else stubs:
            (root / file).parent.mkdir(parents=True, exist_ok=True)
            (root / file).write_text("".join(f"{STUB}{it}\n" for it in does))
            (root / file).chmod(0o755)
        for file in OWN_FILES:
            package, *parts = file.relative_to(HERE / "files").parts
            if has_programs and package == (drv.pname or drv.name):
                root.joinpath(*parts).parent.mkdir(parents=True, exist_ok=True)
                root.joinpath(*parts).unlink(missing_ok=True)
                shutil.copy(file, root.joinpath(*parts))
        mark.touch()
    main = has_programs and drv.attributes.get("NIX_MAIN_PROGRAM")
    # The longest first, so that a path with something below it becomes a directory.
    for file in sorted(named | {f"/bin/{main}"} if main else named, reverse=True):
        file = re.sub(r"^/sbin/", "/bin/", file)
        is_program = bool(re.search(r"/(bin|libexec)/(.*/)?[^/]+$|[.]sh$", file))
        is_file = bool(re.search(r"[^/][.][a-zA-Z]\w*$", file)) and file[-2:] != ".d"
        add_stub(root / file.strip("/"), is_program, is_file)


def inputs_of(drv: Derivation) -> list[str]:
    return [
        read(path).outputs[it] for path, names in drv.inputs.items() for it in names
    ]


def plan(top: Derivation, failed: set[Derivation]) -> list[Derivation]:
    """Provides the stand-ins, and returns the derivations that are really built."""
    built, wanted, queue = {top}, {}, [top]
    while queue:
        for path in queue.pop().inputs:
            drv = read(path)
            marks = (MADE / Path(it).name for it in drv.outputs.values())
            if is_package(drv) or drv in failed or any(it.exists() for it in marks):
                wanted |= dict.fromkeys(drv.outputs.values(), drv)
            elif drv not in built:
                built.add(drv)
                queue.append(drv)
    named = defaultdict(set)
    for drv in built:
        for output, file, slash in STORE_FILE.findall(drv.text):
            named[output].add(file.rstrip(".") + slash)
    used = {output for drv in built for output in inputs_of(drv)}
    outputs = [it for it in wanted if it in used]
    MADE.mkdir(exist_ok=True)
    with (MADE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for output in outputs:
            provide(wanted[output], output, named[output])
        records = "".join(f"{it}\n\n0\n" for it in outputs)
        register = ["nix-store", "--register-validity"]
        subprocess.run(register, input=records, text=True, check=True)
    return list(built)


def build(path: str) -> Path:
    """A derivation that fails to build, as one that needs a compiler does, gets a stand-in too."""
    top, failed = read(path), set()
    while True:
        built = plan(top, failed)
        command = ["nix-store", "--realise", "--keep-going", path]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
        if run.returncode == 0:
            return Path(run.stdout.strip())
        failure = r"builder for '(\S+)' failed|Cannot build '(\S+)'[.]\s+Reason: builder failed"
        paths = {"".join(it) for it in re.findall(failure, run.stderr)}
        new = {it for it in built if it.path in paths}
        noise = r"(?m)^(building '|pkgs.buildEnv warning| +/nix/store/| +Output paths:|error: Cannot build .*\n +Reason: \d+ dep).*\n"
        errors = re.sub(noise, "", run.stderr)
        # A stub in the place of a unit's script would hide the very step that is to run.
        if not new or any(
            is_ours(it) or it.name.startswith("unit-script-") for it in new
        ):
            raise BuildFailure(errors)
        print(errors[-3000:], "stubs for:", *(it.name for it in new), flush=True)
        failed |= new
