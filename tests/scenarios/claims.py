"""Claims about pods that several suites make."""

import re

from scenarios.kube import Node, Pod
from scenarios.support import equal, http

BUSYBOX = "/run/busybox"


def active_units(pod: Pod) -> set[str]:
    listing = ("list-units", "--state=active", "--plain", "--no-legend", "probe-*")
    return {line.split()[0] for line in pod.exec("systemctl", *listing).splitlines()}


def ungate(pod: Pod, *units: str) -> None:
    """Takes the gate from units of a running pod, and starts them."""
    script = ""
    for unit in units:
        directory = f"/run/systemd/system/{unit}.d"
        script += f"mkdir -p {directory}\n"
        script += f"printf '[Unit]\\nConditionEnvironment=\\n' > {directory}/zz-ungated.conf\n"
    pod.sh(f"{script}systemctl daemon-reload; systemctl start {' '.join(units)}")


def service_reaches_each_replica(node: Node, role: str) -> None:
    url = f"http://{node.service_ip(role)}:8080/pod"
    answers = {http(url).decode().strip() for _ in range(30)}
    equal(answers, {pod.name for pod in node.pods(role)})


def knows_its_peers(pod: Pod, peers: list[Pod], container: str = "node") -> None:
    own, *seeds = pod.exec(
        "cat", "/run/peers/self", "/run/peers/seeds", container=container
    ).split()
    equal(own, f"{pod.ip}:8080")
    equal(sorted(seeds), sorted(f"{peer.ip}:8080" for peer in peers))


def main_scrapes_each_replica(node: Node, role: str, record: str | None = None) -> None:
    """Does what Prometheus does with the node's `scrapeConfigs`, or with another SRV record."""
    [job] = node.bundle["scrapeConfigs"]
    [name] = job["dns_sd_configs"][0]["names"]
    main = node.pod("main")
    answer = main.exec(f"{BUSYBOX}/nslookup", "-type=SRV", record or name)
    targets = re.findall(r"service = \d+ \d+ (\d+) (\S+)", answer)
    replicas = node.pods(role)
    equal(len(targets), len(replicas))
    urls = (f"http://{host}:{port}{job['metrics_path']}" for port, host in targets)
    metrics = main.exec(f"{BUSYBOX}/wget", "-qO-", *urls).splitlines()
    equal(set(metrics), {f'probe_info{{pod="{pod.name}"}} 1' for pod in replicas})


def main_identity(node: Node) -> tuple[str, int, str]:
    """Changes if the main pod, its container or its web server restarts."""
    main = node.pod("main")
    run_id = main.exec("systemctl", "show", "--property=InvocationID", "probe-web")
    return main.uid, main.restarts("node"), run_id


def remove(node: Node) -> None:
    """Frees the machine for the other suites."""
    node.kubectl("delete", "deployments", "--all", "--wait=false")
