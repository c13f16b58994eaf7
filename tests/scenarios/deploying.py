"""An operator who has only `pod-roles deploy`, and a namespace as a platform team hands it out."""

import json
from pathlib import Path

from scenarios.debian import DebianTestbed
from scenarios.kube import Json, Node, create_namespace
from scenarios.manual import Terminal
from scenarios.support import run

DEPLOY = "pod-roles deploy configuration.nix"


class DeployedNode(Node):
    """The node `site`, of which there is no bundle."""

    def __init__(self, namespace: str) -> None:
        self.namespace, self.plan = namespace, {"node": "site"}


class Operator(Terminal):
    def __init__(self, testbed: DebianTestbed, namespace: str, module: Path) -> None:
        super().__init__(testbed.directory / namespace, testbed.programs, namespace)
        self.testbed, self.module = testbed, module
        self.node = DeployedNode(namespace)
        self.configure()

    def configure(self, settings: str = "") -> None:
        """`settings` are Nix code, on top of the operator's module."""
        base = self.testbed.module(str(self.module), with_openbao=False)
        (self.directory / "configuration.nix").write_text(
            f"{{ config, lib, pkgs, ... }}: {{ imports = [ {base} {{ {settings} }} ];"
            f' fediversity.k8s.namespace = "{self.node.namespace}"; }}'
        )

    def deploy(self, flags: str = "") -> str:
        return self.run(f"{DEPLOY} {flags} 2>&1")

    def loads(self) -> int:
        log = self.directory / "tools/kind.log"
        return len(log.read_text().splitlines()) if log.exists() else 0


def create_managed_namespace(name: str) -> None:
    """It has a quota, a LimitRange, no egress by default, and the level "restricted"."""

    def amounts(cpu: str, memory: str) -> Json:
        return {"cpu": cpu, "memory": memory}

    quota = {
        "requests.cpu": "1",
        "requests.memory": "2Gi",
        "limits.cpu": "4",
        "limits.memory": "4Gi",
    }
    of_container = {
        "type": "Container",
        "min": amounts("5m", "16Mi"),
        "max": amounts("2", "2Gi"),
        "default": amounts("100m", "64Mi"),
    }
    of_pod = {"type": "Pod", "max": amounts("2", "2Gi")}
    create_namespace(name, "restricted")
    for version, kind, spec in [
        ("v1", "ResourceQuota", {"hard": quota}),
        ("v1", "LimitRange", {"limits": [of_container, of_pod]}),
        (
            "networking.k8s.io/v1",
            "NetworkPolicy",
            {"podSelector": {}, "policyTypes": ["Egress"]},
        ),
    ]:
        metadata = {"name": "platform", "namespace": name}
        text = {"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec}
        run("kubectl", "create", "-f-", stdin=json.dumps(text))
