"""The commands of `docs/getting-started.md`, from the machine's configuration to its login page."""

import json
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest

from scenarios.apps.browser import Browser
from scenarios.debian import DebianTestbed
from scenarios.manual import Terminal, commands
from scenarios.support import ROOT, contains, equal, eventually, http

pytestmark = pytest.mark.apps
# The cluster has a network of its own, so no other program has this port.
REGISTRY = "localhost:5000"


@pytest.fixture(scope="module")
def terminal(testbed: DebianTestbed) -> Iterator[Terminal]:
    terminal = Terminal(testbed.directory / "tutorial", testbed.programs, "default")
    page = (ROOT / "docs/getting-started.md").read_text()
    machine, cluster = re.findall(r"```nix\n(.*?)```", page, re.DOTALL)[:2]
    equal(machine, (ROOT / "examples/machines/roundcube.nix").read_text())

    directory = terminal.directory
    (directory / "machine.nix").write_text(machine)
    cluster = cluster.replace("registry.example.org", REGISTRY)
    on_debian = testbed.module(str(directory / "machine.nix"), with_openbao=False)
    (directory / "configuration.nix").write_text(
        f"{{\n  imports = [ ({on_debian}) ];\n{cluster}}}\n"
    )
    # The reader's home has their channels, and tells skopeo that this registry has no TLS.
    terminal.variables["HOME"] = str(directory)
    (directory / ".nix-defexpr").symlink_to(Path.home() / ".nix-defexpr")
    (directory / ".config/containers").mkdir(parents=True)
    (directory / ".config/containers/registries.conf").write_text(
        f'[[registry]]\nlocation = "{REGISTRY}"\ninsecure = true\n'
    )
    storage = {"filesystem": {"rootdirectory": str(directory / "registry")}}
    settings = {"version": 0.1, "http": {"addr": REGISTRY}, "storage": storage}
    (directory / "registry.yaml").write_text(json.dumps(settings))
    yield terminal
    terminal.run("kubectl delete namespace webmail --wait=false --ignore-not-found")


def test_the_tutorial_ends_at_the_login_page(terminal: Terminal) -> None:
    serve = ["docker-registry", "serve", terminal.directory / "registry.yaml"]
    with subprocess.Popen(
        serve, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as registry:
        try:
            eventually(lambda: http(f"http://{REGISTRY}/v2/"), 30)
            printed = terminal.run(commands("getting-started.md"))
        finally:
            registry.terminate()
    assert re.search(r"phpfpm-roundcube +yes", printed), printed
    ask = "kubectl --namespace webmail get {} --output=jsonpath='{{{}}}'".format
    equal(
        terminal.run(
            ask("deployment webmail-phpfpm-roundcube", ".status.readyReplicas")
        ),
        "2",
    )
    browser = Browser(
        terminal.run(ask("service webmail", ".spec.clusterIP")), "webmail.example.org"
    )
    contains(eventually(lambda: browser.get("/"), 30), "Roundcube Webmail")
