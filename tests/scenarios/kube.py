"""A deployed node and its pods, as kubectl shows them."""

import atexit
import json
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from scenarios.support import Unavailable, equal, eventually, http, run

Json = dict[str, Any]


@cache
def api_url() -> str:
    proxy = subprocess.Popen(
        ["kubectl", "proxy", "--port=0"], stdout=subprocess.PIPE, text=True
    )
    atexit.register(proxy.terminate)
    assert proxy.stdout
    return f"http://{proxy.stdout.readline().split()[-1]}"


def read(path: str) -> Json:
    """Asks the API server. The scenarios poll it often, and each start of kubectl is costly."""
    return dict(json.loads(http(api_url() + path)))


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
        return Pod(read(self._path))

    @property
    def _path(self) -> str:
        return (
            f"/api/v1/namespaces/{self.json['metadata']['namespace']}/pods/{self.name}"
        )

    @property
    def containers(self) -> list[Json]:
        """In the order of their start."""
        spec = self.json["spec"]
        return list(spec.get("initContainers", []) + spec["containers"])

    def exec(self, *argv: str, container: str = "node") -> str:
        return self.kubectl("exec", self.name, "--container", container, "--", *argv)

    def sh(self, script: str, container: str = "node") -> str:
        return self.exec("sh", "-ec", script, container=container)

    def logs(self, container: str = "node") -> str:
        return http(f"{api_url()}{self._path}/log?container={container}").decode()

    def kill(self, container: str) -> None:
        """With SIGKILL, as the kernel does when memory runs out. Waits for the next start."""

        def signal() -> Json:
            status = self.now().status(container)
            task = status["containerID"].removeprefix("containerd://")
            run("ctr", "tasks", "kill", "--signal=KILL", task)
            return status

        # The status may still name a container that has ended.
        before = eventually(signal, 30)
        eventually(
            lambda: equal(self.now().restarts(container), before["restartCount"] + 1)
        )

    def crash(self) -> None:
        """Ends all its containers with SIGKILL, and removes the pod."""
        statuses = self.now().json["status"]["containerStatuses"]
        for status in statuses:
            task = status["containerID"].removeprefix("containerd://")
            # One container may have ended because another did.
            with suppress(Unavailable):
                run("ctr", "tasks", "kill", "--signal=KILL", task)
        self.kubectl("delete", "pod", self.name, "--grace-period=1")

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

    @property
    def pod_names(self) -> list[str]:
        main = ["main"] if "main" in self.bundle["images"] else []
        return [*main, *self.plan["roles"]]

    def object_name(self, role: str) -> str:
        return str(self.plan["node"] + ("" if role == "main" else f"-{role}"))

    def pods(self, role: str) -> list[Pod]:
        """Also those that terminate."""
        selector = f"app.kubernetes.io/name={self.plan['node']},app.kubernetes.io/component={role}"
        path = f"/api/v1/namespaces/{self.namespace}/pods?labelSelector={selector}"
        return [Pod(item) for item in read(path)["items"]]

    def deployment(self, role: str) -> Json:
        name = self.object_name(role)
        return read(f"/apis/apps/v1/namespaces/{self.namespace}/deployments/{name}")

    def pod(self, role: str) -> Pod:
        pods = self.pods(role)
        equal(len(pods), 1)
        return pods[0]

    def uids(self, role: str) -> set[str]:
        return {pod.uid for pod in self.pods(role)}

    def restart(self, role: str) -> None:
        """Replaces its pods, and waits for the new ones."""
        self.kubectl("rollout", "restart", "deployment", self.object_name(role))
        self.wait(role)

    def stop(self, role: str) -> None:
        self.scale(role, 0)
        eventually(lambda: equal(self.pods(role), []))

    def volume(self) -> Path:
        """The directory of this machine that holds the main pod's claim."""
        name = self.get("pvc", self.object_name("main"))["spec"]["volumeName"]
        return Path(self.get("pv", name)["spec"]["local"]["path"])

    def service_ip(self, role: str) -> str:
        path = f"/api/v1/namespaces/{self.namespace}/services/{self.object_name(role)}"
        return str(read(path)["spec"]["clusterIP"])

    def scale(self, role: str, replicas: int) -> None:
        self.kubectl(
            "scale", "deployment", self.object_name(role), f"--replicas={replicas}"
        )

    def wait(self, *roles: str, seconds: float = 420) -> None:
        """Until each has just its number of pods, all of the current template, and ready."""

        def settled(role: str) -> None:
            deployment = self.deployment(role)
            wanted, status = deployment["spec"]["replicas"], deployment["status"]
            equal(
                status.get("observedGeneration"), deployment["metadata"]["generation"]
            )
            equal((role, status.get("updatedReplicas", 0)), (role, wanted))
            ready = [
                pod.is_ready and "deletionTimestamp" not in pod.json["metadata"]
                for pod in self.pods(role)
            ]
            equal((role, ready), (role, [True] * wanted))

        first_seen: dict[tuple[str, str], int] = {}

        def give_up_on_a_crash_loop(pod: Pod) -> None:
            for name in (container["name"] for container in pod.containers):
                count = pod.restarts(name)
                if count >= first_seen.setdefault((pod.uid, name), count) + 8:
                    raise RuntimeError(f"{name} of {pod.name} keeps crashing")

        def all_settled() -> None:
            for role in roles:
                for pod in self.pods(role):
                    give_up_on_a_crash_loop(pod)
            for role in roles:
                settled(role)

        eventually(all_settled, seconds)

    @contextmanager
    def variant(
        self, role: str, edit: Callable[[Json], object] = lambda _: None
    ) -> Iterator[Pod]:
        """A pod beside the Deployment and outside its Service, from its template with an edit."""
        spec = self.deployment(role)["spec"]["template"]["spec"]
        edit(spec)
        text = pod_manifest(spec)
        pod = Pod(
            json.loads(self.kubectl("create", "-f-", "--output=json", stdin=text))
        )
        try:
            yield pod
        finally:
            pod.kubectl("delete", "pod", pod.name, "--grace-period=1", "--wait=false")


def create_namespace(name: str, level: str) -> None:
    """The namespace enforces this level of Pod Security."""
    labels = {"pod-security.kubernetes.io/enforce": level}
    metadata = {"name": name, "labels": labels}
    text = json.dumps({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
    run("kubectl", "create", "-f-", stdin=text)


def objects_in(kustomization: Path) -> list[Json]:
    text = run("kubectl", "create", "-k", kustomization, "--dry-run=client", "-ojson")
    # kubectl writes one object after the other.
    return list(json.loads("[" + text.replace("}\n{", "},{") + "]"))


def pod_manifest(spec: Json) -> str:
    metadata = {"generateName": "variant-"}
    return json.dumps(
        {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
    )
