"""The node of examples/mastodon-split, seen from outside."""

import json
import secrets

from scenarios.apps.site import issue_site_certificate
from scenarios.kube import Node, Pod
from scenarios.support import contains, equal
from scenarios.testbed import Testbed

DOMAIN = "social.example.org"
KEYS = (
    "secret_key_base",
    "vapid_private_key",
    "vapid_public_key",
    "active_record_encryption_primary_key",
    "active_record_encryption_deterministic_key",
    "active_record_encryption_key_derivation_salt",
)
PASSWORD = "mastodon-password"


def prepare(testbed: Testbed, access_key: str, secret_key: str) -> dict[str, str]:
    """Makes the empty database and the secrets. Returns the entry of Mastodon."""
    testbed.sql(f"create role mastodon login password '{PASSWORD}'")
    testbed.sql("create database mastodon owner mastodon")
    entry = {key: secrets.token_hex(64) for key in KEYS} | {
        "database_password": PASSWORD,
        "redis_password": PASSWORD,
        "aws_access_key_id": access_key,
        "aws_secret_access_key": secret_key,
    }
    testbed.bao(
        "kv", "put", "kv/mastodon", *(f"{key}={value}" for key, value in entry.items())
    )
    issue_site_certificate(testbed, DOMAIN)
    return entry


def serve_from_machine(testbed: Testbed, node: Node, name: str, port: int) -> None:
    """Makes a Service that leads to a server of this machine."""
    ports = [{"port": port}]
    service = {"apiVersion": "v1", "kind": "Service", "spec": {"ports": ports}}
    endpoints = {
        "apiVersion": "discovery.k8s.io/v1",
        "kind": "EndpointSlice",
        "addressType": "IPv4",
        "endpoints": [{"addresses": [testbed.address], "conditions": {"ready": True}}],
        "ports": ports,
    }
    metadata = {"name": name, "labels": {"kubernetes.io/service-name": name}}
    for each in (service, endpoints):
        node.kubectl("apply", "-f-", stdin=json.dumps(each | {"metadata": metadata}))


def running(pod: Pod) -> set[str]:
    listing = (
        "list-units",
        "--state=running",
        "--plain",
        "--no-legend",
        "mastodon-*.service",
    )
    lines = pod.exec("systemctl", *listing).splitlines()
    return {
        line.split()[0].removeprefix("mastodon-").removesuffix(".service")
        for line in lines
    }


def each_pod_runs_its_processes(node: Node) -> None:
    equal(
        running(node.pod("main")),
        {"web", "streaming-1", "streaming-2", "sidekiq-scheduler"},
    )
    workers = node.pods("sidekiq")
    equal([running(pod) for pod in workers], [{"sidekiq-workers"}] * 2)
    for pod in workers:
        started = ("show", "--value", "--property=ExecMainPID", "mastodon-init-db")
        equal(pod.exec("systemctl", *started), "0\n")


def each_process_has(node: Node, entry: dict[str, str]) -> None:
    """In its environment: the keys, and the credentials of S3."""
    processes = [(node.pod("main"), "mastodon-web")]
    processes += [(pod, "mastodon-sidekiq-workers") for pod in node.pods("sidekiq")]
    for pod, unit in processes:
        pid = pod.exec(
            "systemctl", "show", "--value", "--property=MainPID", unit
        ).strip()
        environment = pod.exec("cat", f"/proc/{pid}/environ")
        for field in (*KEYS, "aws_access_key_id", "aws_secret_access_key"):
            contains(environment, f"{field.upper()}={entry[field]}\0")
