"""A deployed node and its pods, as kubectl shows them."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scenarios.support import equal, eventually, run

Json = dict[str, Any]


@dataclass(frozen=True)
class Pod:
    """A pod at the time when it was read."""

    json: Json

    @property
    def name(self) -> str:
        return str(self.json["metadata"]["name"])

    @property
    def uid(self) -> str:
        return str(self.json["metadata"]["uid"])

    @property
    def ip(self) -> str:
        return str(self.json["status"].get("podIP", ""))

    @property
    def is_ready(self) -> bool:
        conditions = self.json["status"].get("conditions", [])
        return any(c["type"] == "Ready" and c["status"] == "True" for c in conditions)

    def status(self, container: str) -> Json:
        status = self.json["status"]
        found = status.get("containerStatuses", []) + status.get(
            "initContainerStatuses", []
        )
        return next((each for each in found if each["name"] == container), {})

    def restarts(self, container: str) -> int:
        return int(self.status(container).get("restartCount", 0))

    def kubectl(self, *arguments: str) -> str:
        return run(
            "kubectl", "--namespace", self.json["metadata"]["namespace"], *arguments
        )

    def now(self) -> "Pod":
        return Pod(json.loads(self.kubectl("get", "pod", self.name, "--output=json")))

    def exec(self, *argv: str, container: str = "node") -> str:
        return self.kubectl("exec", self.name, "--container", container, "--", *argv)

    def sh(self, script: str, container: str = "node") -> str:
        return self.exec("sh", "-ec", script, container=container)

    def logs(self, container: str = "node") -> str:
        return self.kubectl("logs", self.name, "--container", container)

    def await_ready(self) -> "Pod":
        def ready() -> Pod:
            pod = self.now()
            assert pod.is_ready, f"{self.name} is not ready"
            return pod

        return eventually(ready)


class Node:
    """The node of a bundle. Its pods go by `main` or the name of a role."""

    def __init__(self, bundle: Path) -> None:
        self.bundle: Json = json.loads(bundle.read_text())
        self.plan: Json = json.loads(Path(self.bundle["plan"]).read_text())
        self.namespace: str = self.plan["k8s"]["namespace"]

    def kubectl(self, *arguments: str, stdin: str | None = None) -> str:
        return run("kubectl", "--namespace", self.namespace, *arguments, stdin=stdin)

    def get(self, *arguments: str) -> Json:
        return dict(json.loads(self.kubectl("get", *arguments, "--output=json")))

    def apply(self) -> None:
        run("sh", Path(self.bundle["deployment"], "apply.sh"))

    def object_name(self, role: str) -> str:
        return str(self.plan["node"] + ("" if role == "main" else f"-{role}"))

    def pods(self, role: str) -> list[Pod]:
        """Also those that terminate."""
        selector = f"app.kubernetes.io/name={self.plan['node']},app.kubernetes.io/component={role}"
        return [Pod(item) for item in self.get("pods", "--selector", selector)["items"]]

    def pod(self, role: str) -> Pod:
        pods = self.pods(role)
        equal(len(pods), 1)
        return pods[0]

    def service_ip(self, role: str) -> str:
        return str(self.get("service", self.object_name(role))["spec"]["clusterIP"])

    def scale(self, role: str, replicas: int) -> None:
        self.kubectl(
            "scale", "deployment", self.object_name(role), f"--replicas={replicas}"
        )

    def wait(self, *roles: str, seconds: float = 420) -> None:
        """Until each has just its number of pods, all of the current image, and ready."""

        def settled(role: str) -> None:
            spec = self.get("deployment", self.object_name(role))["spec"]
            image = spec["template"]["spec"]["containers"][0]["image"]
            states = [
                (
                    pod.is_ready and "deletionTimestamp" not in pod.json["metadata"],
                    pod.json["spec"]["containers"][0]["image"],
                )
                for pod in self.pods(role)
            ]
            equal((role, states), (role, [(True, image)] * spec["replicas"]))

        def all_settled() -> None:
            for role in roles:
                settled(role)

        eventually(all_settled, seconds)

    @contextmanager
    def variant(
        self, role: str, edit: Callable[[Json], object] = lambda _: None
    ) -> Iterator[Pod]:
        """A pod beside the Deployment and outside its Service, from its template with an edit."""
        spec = self.get("deployment", self.object_name(role))["spec"]["template"][
            "spec"
        ]
        edit(spec)
        text = pod_manifest(spec)
        pod = Pod(
            json.loads(self.kubectl("create", "-f-", "--output=json", stdin=text))
        )
        try:
            yield pod
        finally:
            pod.kubectl("delete", "pod", pod.name, "--grace-period=1", "--wait=false")


def pod_manifest(spec: Json) -> str:
    metadata = {"generateName": "variant-"}
    return json.dumps(
        {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
    )
