"""The containers of `virtualisation.oci-containers` and an activation script, as `split` places them."""

from collections.abc import Iterator

import pytest

from scenarios import claims
from scenarios.debian import DebianTestbed
from scenarios.kube import Node, create_namespace
from scenarios.support import equal, eventually, http, run

pytestmark = pytest.mark.cluster


@pytest.fixture(scope="module")
def node(testbed: DebianTestbed) -> Iterator[Node]:
    directory = testbed.directory / "containers"
    directory.mkdir()
    machine, module = directory / "machine.nix", directory / "pods.nix"
    machine.write_text(testbed.module("containers", with_openbao=False))
    run(testbed.programs / "pod-roles", "split", machine, "--output", module)
    both = directory / "node.nix"
    both.write_text(
        f"{{ imports = [ ./pods.nix (import {__file__.replace('.py', '.nix')}).nodes.containers ]; }}"
    )
    testbed.import_busybox("registry.example.org/tools:1")
    create_namespace("containers", "baseline")
    secret = ["secret", "generic", "board", '--from-literal=env=TOKEN="a b"']
    run("kubectl", "--namespace=containers", "create", *secret)
    node = testbed.deploy(str(both))
    node.wait(*node.pod_names)
    yield node
    claims.remove(node)


def get(node: Node, path: str) -> str:
    return eventually(
        lambda: http(f"http://{node.service_ip('main')}/{path}"), 30
    ).decode()


def test_nginx_reaches_a_container_that_has_its_variables_and_its_neighbour(
    node: Node,
) -> None:
    equal(sorted(node.pod_names), ["board", "main"])
    equal(get(node, "variables"), '$(hello) "a b"\n')
    equal(get(node, "db"), "from the store")
    equal(node.pod("board").exec("id", "-u", container="board"), "1234\n")


def test_the_volume_of_a_container_lasts(node: Node) -> None:
    before = get(node, "id")
    node.restart("board")
    equal(get(node, "id"), before)


def test_an_activation_script_runs_before_the_units_and_its_files_last(
    node: Node,
) -> None:
    equal(get(node, "site/starts"), "start\n")
    assert "failed" not in node.pod("main").logs("nginx")
    node.restart("main")
    equal(get(node, "site/starts"), "start\nstart\n")
