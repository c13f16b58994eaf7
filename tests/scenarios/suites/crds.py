"""The objects of other projects' kinds, against the schemas that those projects publish."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pytest

from scenarios.debian import DebianTestbed
from scenarios.kube import create_namespace
from scenarios.manual import Terminal
from scenarios.support import equal, eventually, refuted, run

pytestmark = pytest.mark.crds
DEFINITIONS = [
    "gateway-api/config/crd/standard/gateway.networking.k8s.io_httproutes.yaml",
    "prometheus-operator/example/prometheus-operator-crd/monitoring.coreos.com_podmonitors.yaml",
]
NODE = """{
  networking = { hostName = "shop"; firewall.allowedTCPPorts = [ 80 8080 9100 ]; };
  systemd.services = { web.script = "true"; api.script = "true"; };
  fediversity.podRoles = {
    roles.api = { ports.http.port = 8080; metrics.port = 9100; };
    units.api = [ "api" ];
    mainUnits = [ "web" ];
  };
  fediversity.k8s = { namespace = "crds"; served.ports.http.port = 80; %s };
}"""
ADDITIONS = """
  ingress.web = { host = "example.org"; port = "http"; className = "nginx"; tlsSecret = "web"; };
  ingress.api = { host = "api.example.org"; pod = "api"; port = "http"; gateway = "infra/public"; };
  podMonitor.enable = true;
  resources.api.requests.cpu = "10m";
  pods.api.autoscale = { min = 1; max = 3; };
  extraObjects = [ { apiVersion = "v1"; kind = "ConfigMap"; metadata.name = "notes"; } ];
"""
KINDS = ["httproutes", "podmonitors", "ingresses", "horizontalpodautoscalers"]


@pytest.fixture(scope="module")
def terminal(testbed: DebianTestbed) -> Iterator[Terminal]:
    files = run("nix-instantiate", "--find-file", *DEFINITIONS).splitlines()
    for file in map(Path, files):
        run("kubectl", "create", "--filename", file)
        # `kubectl wait` fails, and does not wait, while the definition has no conditions yet.
        eventually(
            partial(run, "kubectl", "wait", "--for=condition=Established", "-f", file)
        )
    create_namespace("crds", "privileged")
    terminal = Terminal(testbed.directory / "crds", testbed.programs, "crds")
    yield terminal
    terminal.run("kubectl delete namespace crds --wait=false")


def apply(terminal: Terminal, additions: str) -> list[int]:
    """Returns how many objects each kind then has."""
    (terminal.directory / "node.nix").write_text(NODE % additions)
    terminal.run(
        "pod-roles generate node.nix --tag test --output out; sh out/apply.sh --validate=strict"
    )
    return [
        len(terminal.run(f"kubectl get {kind} --output=name").split()) for kind in KINDS
    ]


def test_the_api_server_accepts_each_object_and_an_apply_prunes_it(
    terminal: Terminal,
) -> None:
    equal(apply(terminal, ADDITIONS), [1, 1, 1, 1])
    with refuted("unknown field"):
        terminal.run(
            "kubectl kustomize out/manifests | sed s/parentRefs/parents/ | kubectl apply --validate=strict -f-"
        )
    equal(apply(terminal, ""), [0, 0, 0, 0])
    with refuted("NotFound"):
        terminal.run("kubectl get configmap notes")
