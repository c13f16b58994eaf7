#!/usr/bin/env python3
"""Compares a native pod with the same servers in containers written by hand.

Fails if a target is missed. Needs what the cluster tier needs, and starts a cluster of its own.
"""

import json
import os
import sys
import time
from collections import Counter
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests"))

from scenarios.benchmark import in_cluster
from scenarios.debian import DebianTestbed
from scenarios.kube import Json, Node, Pod, objects_in
from scenarios.support import equal, eventually, http

NODE = str(Path(__file__).resolve().with_name("node.nix"))
RUNS = 9
MOST_TIME = 1.5
MOST_MEBIBYTES = 3.0


def by_hand(ours: list[Json], spec: Json) -> list[Json]:
    """Our Deployment and claim under another name, with the pod that was written by hand."""
    deployment, claim = json.loads(json.dumps(ours))
    image = deployment["spec"]["template"]["spec"]["containers"][0]["image"]
    for container in spec["containers"]:
        container["image"] = image
    labels = deployment["spec"]["selector"]["matchLabels"]
    labels["app.kubernetes.io/component"] = "by-hand"
    deployment["spec"]["template"] = {"metadata": {"labels": labels}, "spec": spec}
    for each in (deployment, claim):
        each["metadata"] = {"name": "by-hand"}
    return [deployment, claim]


def apply(node: Node, objects: list[Json]) -> None:
    node.kubectl("apply", "-f-", stdin="\n".join(map(json.dumps, objects)))


def start(node: Node, role: str, name: str) -> tuple[float, Pod]:
    """The seconds from the request for a pod until it is ready."""
    node.kubectl("scale", "deployment", name, "--replicas=1")
    started = time.monotonic()
    while not any(pod.is_ready for pod in node.pods(role)):
        if time.monotonic() > started + 300:
            sys.exit(f"{name} does not turn ready:\n{node.kubectl('describe', 'pods')}")
        time.sleep(0.05)
    seconds = time.monotonic() - started
    pod = node.pod(role)
    equal(json.loads(http(f"http://{pod.ip}"))["login"], "peer:site")
    return seconds, pod


def stop(node: Node, role: str, name: str) -> None:
    node.kubectl("scale", "deployment", name, "--replicas=0")
    eventually(lambda: equal(node.pods(role), []))


def our_mebibytes(pod: Pod) -> dict[str, float]:
    """The private memory of all processes of pod-init, by container."""
    statuses = (pod.status(container["name"]) for container in pod.containers)
    names = {each["containerID"].split("//")[1]: each["name"] for each in statuses}
    kibibytes = Counter[str]()
    for process in Path("/proc").glob("[0-9]*"):
        try:
            program = (process / "exe").readlink().name
            container = (process / "cgroup").read_text().strip().rpartition("/")[2]
            lines = (process / "smaps_rollup").read_text().splitlines()
        except OSError:
            continue  # The process has ended.
        if program == "pod-init" and container in names:
            private = (line for line in lines if line.startswith("Private_"))
            kibibytes[names[container]] += sum(int(line.split()[1]) for line in private)
    return {name: size / 1024 for name, size in kibibytes.items()}


def measure() -> bool:
    testbed = DebianTestbed(ROOT / "target/release", Path(os.environ["CLUSTER_STATE"]))
    node = testbed.deploy(NODE)
    node.wait("main")
    stop(node, "main", "site")
    objects = objects_in(Path(node.bundle["deployment"], "manifests"))
    kinds = {each["kind"]: each for each in objects}
    kinds["Deployment"]["spec"]["replicas"] = 0
    ours = [kinds["Deployment"], kinds["PersistentVolumeClaim"]]
    spec = json.loads(testbed.build(NODE, "byHand").read_text())
    contestants = [("main", "site", ours), ("by-hand", "by-hand", by_hand(ours, spec))]

    seconds: dict[tuple[str, str], list[float]] = {}
    memory: dict[str, float] = {}
    for _ in range(RUNS):
        for role, name, objects in contestants:
            node.kubectl("delete", "pvc", name, "--ignore-not-found")
            apply(node, objects)
            node.kubectl("wait", f"pvc/{name}", "--for=jsonpath={.status.phase}=Bound")
            for volume in ("empty", "used"):
                time_to_ready, pod = start(node, role, name)
                seconds.setdefault((volume, role), []).append(time_to_ready)
                for container, size in our_mebibytes(pod).items():
                    memory[container] = max(size, memory.get(container, 0))
                stop(node, role, name)

    ratios = []
    for volume in ("empty", "used"):
        native, peer = (median(seconds[volume, role]) for role in ("main", "by-hand"))
        ratios.append(native / peer)
        print(
            f"Time to Ready, {volume} volume: {native:.1f} s, by hand {peer:.1f} s:"
            f" {ratios[-1]:.2f} times (at most {MOST_TIME})"
        )
    for container, size in sorted(memory.items()):
        print(f"pod-init in {container}: {size:.2f} MiB (at most {MOST_MEBIBYTES})")
    return max(ratios) <= MOST_TIME and max(memory.values()) <= MOST_MEBIBYTES


if __name__ == "__main__":
    sys.exit(in_cluster(measure))
