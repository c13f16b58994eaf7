"""The objects of other projects' kinds, against the schemas that those projects publish."""

from functools import partial
from pathlib import Path

from scenarios.debian import DebianPlace
from scenarios.kube import create_namespace
from scenarios.manual import Terminal
from scenarios.support import NotRun, Unavailable, equal, eventually, refuted, run

PLACES = {"cluster"}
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


def setup(place: DebianPlace) -> Terminal:
    try:
        files = run("nix-instantiate", "--find-file", *DEFINITIONS).splitlines()
    except Unavailable as error:
        raise NotRun(
            "it needs <gateway-api> and <prometheus-operator> in NIX_PATH"
        ) from error
    for file in map(Path, files):
        run("kubectl", "create", "--filename", file)
        # `kubectl wait` fails, and does not wait, while the definition has no conditions yet.
        eventually(
            partial(run, "kubectl", "wait", "--for=condition=Established", "-f", file)
        )
    create_namespace("crds", "privileged")
    return Terminal(place.directory / "crds", place.programs, "crds")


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


def teardown(terminal: Terminal) -> None:
    terminal.run("kubectl delete namespace crds --wait=false")
