"""The testbed of `checks/cluster`: Vault, and images with Debian's programs."""

import json
import os
import shutil
from pathlib import Path

from scenarios.kube import Node
from scenarios.support import ROOT, NotRun, run
from scenarios.testbed import Testbed

LOADER = Path("/lib64/ld-linux-x86-64.so.2")


def add_to_store(path: Path) -> str:
    return run("nix-store", "--add", path).strip()


def add_installed(tools: Path, name: str) -> str:
    """Adds a large file or directory of `checks/setup` once for each time it was installed."""
    source = tools / name
    link = tools / "in-store" / f"{source.name}-{source.stat().st_ctime_ns}"
    if not link.exists():
        run("nix-store", "--realise", add_to_store(source), "--add-root", link)
    return str(link.resolve())


def add_programs(directory: Path) -> dict[str, str]:
    return {name: add_to_store(directory / name) for name in ("pod-roles", "pod-init")}


def add_busybox(directory: Path) -> str:
    binaries = directory / "busybox/bin"
    binaries.mkdir(parents=True)
    shutil.copy("/bin/busybox", binaries)
    for applet in set(run("/bin/busybox", "--list").split()) - {"busybox"}:
        (binaries / applet).symlink_to("busybox")
    return add_to_store(binaries.parent)


class DebianTestbed(Testbed):
    def __init__(self, programs: Path, directory: Path) -> None:
        """`programs` holds builds of pod-roles and pod-init."""
        super().__init__(os.environ["CLUSTER_NODE_IP"], "vault", directory)
        self.programs = programs
        self.tools = tools = Path(os.environ["POD_ROLES_TOOLS"])
        #: What nodes get as the module argument `inStore`.
        self.paths = add_programs(programs) | {
            "busybox": add_busybox(directory),
            "loader": add_to_store(LOADER.resolve()),
            "debian-root": add_installed(tools, "debian-root"),
            "debian-programs": add_installed(tools, "debian-programs"),
            "vault": add_installed(tools, "cluster/bin/vault"),
        }

    def bundle(self, node: str, release: str | None = None) -> Path:
        """With a release, its modules and programs build the node."""
        if release is None:
            return self._build(node=node, paths=json.dumps(self.paths))
        directory = self.release(release)
        paths = self.paths | add_programs(directory / "programs")
        source = str(directory / "source")
        return self._build(node=node, paths=json.dumps(paths), release=source)

    def release(self, commit: str) -> Path:
        directory = self.tools / "releases" / commit
        if not (directory / "programs").exists():
            raise NotRun(
                f"it needs the release {commit}, which checks/setup/release.sh"
                " builds in a checkout that has the project's history"
            )
        return directory

    def load_images(self, bundle: Path) -> Node:
        run("bash", ROOT / "nix/vm-test/deploy.sh", bundle, "--only-images")
        return Node(bundle)

    def module(self, node: str, with_openbao: bool = True) -> str:
        """The Nix code of a node of a suite, for the command line. Its images are the bundle's."""
        arguments = {
            "node": node,
            "hostAddress": self.address,
            "paths": json.dumps(self.paths),
        }
        given = "".join(
            f"{name} = {json.dumps(value)}; " for name, value in arguments.items()
        )
        file = json.dumps(str(Path(__file__).with_name("node.nix")))
        server = f'{{ address = "http://{self.address}:8200"; refreshSeconds = 2; }}'
        openbao = f"fediversity.k8s.openbao = {server};" if with_openbao else ""
        return f"{{ imports = [ (import (/. + {file}) {{ {given}}}) ]; {openbao} }}"

    def import_busybox(self, reference: str) -> None:
        """Gives the cluster an image of this name, as a registry would."""
        settings = self.directory / "busybox.json"
        settings.write_text(
            json.dumps({"config": {"Env": [f"PATH={self.paths['busybox']}/bin"]}})
        )
        write = '"$0" image "$1" --settings "$2" --name "$3" --stream | ctr --namespace k8s.io images import -'
        run(
            "bash",
            "-o",
            "pipefail",
            "-c",
            write,
            self.programs / "pod-roles",
            self.paths["busybox"],
            settings,
            reference,
        )

    def build(self, node: str, attribute: str) -> Path:
        """An attribute of the node's `system.build`."""
        attribute = f"--attr config.system.build.{attribute}"
        return self._build(*attribute.split(), node=node, paths=json.dumps(self.paths))

    def _build(self, *options: str, **strings: str) -> Path:
        strings["hostAddress"] = self.address
        arguments = [word for pair in strings.items() for word in ("--argstr", *pair)]
        here = Path(__file__).parent
        return Path(
            run("nix-build", "--no-out-link", here, *options, *arguments).strip()
        )


class AppsTestbed(DebianTestbed):
    """The same cluster, where the images have real applications too."""

    def __init__(self, programs: Path, directory: Path) -> None:
        super().__init__(programs, directory)
        self.paths["debian-apps"] = add_installed(self.tools, "debian-apps")
