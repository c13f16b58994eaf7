"""The two image builders, each as the layers that it makes of a closure."""

import hashlib
import json
import runpy
import shlex
import sys
import tarfile
from pathlib import Path

from closure import Closure, closure_of, output

Layers = set[frozenset[Path]]


class PodRoles:
    def __init__(self, program: Path, work: Path) -> None:
        self._program = program
        self._layout = work / "layering"
        self._listings: dict[str, frozenset[Path]] = {}

    def layers(self, root: Path, shared: list[Path]) -> Layers:
        """Builds the image, and reads which store paths each layer holds."""
        flags = [f"--shared={path}" for path in shared]
        digest = output(self._program, "image", root, *flags, "--output", self._layout)
        manifest = json.loads(self._blob(digest.strip()).read_text())
        return {self._paths(layer["digest"]) for layer in manifest["layers"]}

    def _blob(self, digest: str) -> Path:
        return self._layout / "blobs" / digest.replace(":", "/")

    def _paths(self, digest: str) -> frozenset[Path]:
        if digest not in self._listings:
            listing = output(
                "tar", "--zstd", "-tf", self._blob(digest), "--exclude=*/*/*/*"
            )
            paths = (Path("/", name) for name in listing.splitlines())
            self._listings[digest] = frozenset(
                p for p in paths if p.match("/nix/store/*")
            )
        return self._listings[digest]


class DockerTools:
    """The scripts of nixpkgs' `streamLayeredImage`, run from where they are, with its defaults."""

    def __init__(self, closure: Closure, work: Path) -> None:
        nixpkgs = Path(output("nix-instantiate", "--find-file", "nixpkgs").strip())
        self._scripts = nixpkgs / "pkgs/build-support/docker"
        self._closure = closure
        self._work = work

    def layers(self, root: Path, _shared: list[Path]) -> Layers:
        return {frozenset(map(Path, layer)) for layer in self._cut(root)}

    def stream_command(self, root: Path) -> str:
        """Leaves out the layering and the top layer, which dockerTools builds beforehand."""
        top = self._work / "layer.tar"
        tarfile.open(top, "w").close()
        (self._work / "checksum").write_text(
            hashlib.sha256(top.read_bytes()).hexdigest()
        )
        settings = {
            "architecture": "amd64",
            "config": {},
            "created": "1970-01-01T00:00:01+00:00",
            "mtime": "1970-01-01T00:00:01+00:00",
            "uid": 0,
            "gid": 0,
            "uname": "root",
            "gname": "root",
            "store_dir": "/nix/store",
            "from_image": None,
            "store_layers": self._cut(root),
            "customisation_layer": str(self._work),
            "repo_tag": "peer:latest",
        }
        file = self._work / "settings.json"
        file.write_text(json.dumps(settings))
        streamer = self._scripts / "stream_layered_image.py"
        return shlex.join([sys.executable, str(streamer), str(file)])

    def _cut(self, root: Path) -> list[list[str]]:
        graph = [
            {
                "path": str(path),
                "narSize": self._closure.sizes[path],
                "references": list(map(str, self._closure.references[path])),
            }
            for path in sorted(closure_of(root))
        ]
        auto_layer = runpy.run_path(str(self._scripts / "auto-layer.py"))["auto_layer"]
        layers: list[list[str]] = auto_layer(graph, set(), 99)
        return layers
