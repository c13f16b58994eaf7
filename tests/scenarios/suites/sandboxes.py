"""A unit can do to its neighbours in a native pod only what it could on a machine."""

import socket
from collections.abc import Iterator

import pytest

from scenarios import claims
from scenarios.kube import Json, Pod, create_namespace
from scenarios.support import contains, equal
from scenarios.testbed import Testbed

pytestmark = pytest.mark.cluster

PORTS = {"confined": 7001, "plain": 7002, "warden": 7003}
USERS = ["confined", "plain"]
UNITS = "/run/pod-roles/boot/units"
FORBIDDEN = [
    "cat /var/lib/vault/records",
    "cat /var/cache/vault/records",
    "cat /var/lib/keeper/records",
    "cat /run/credentials/keeper.service/key",
    "touch /var/lib/vault/new",
    "mv /var/lib/private/vault /var/lib/private/moved",
    "mv /var/lib/private /var/lib/moved",
    "rm /var/lib/vault",
    "mv /run/keeper /run/moved",
    "mv /var/cache/keeper /var/cache/moved",
    "mv /var/cache /var/moved",
    "mkdir /var/lib/mine",
    "mkdir /var/mine",
    "mkdir /run/mine",
    "mkdir /run/credentials/vault.service",
    "systemctl stop keeper",
    "systemctl kill keeper",
    "systemctl restart multi-user.target",
    f"sh -c 'echo >>{UNITS}/table.json'",
    f"rm {UNITS}/table.json",
    f"rm {UNITS}/changes",
    "rm /run/pod-roles/pod",
    "rm /var/lib/.pod-roles.lock",
    "mv /run/pod-claims/public/data /run/pod-claims/public/moved",
    "rm /var/lib/systemd/timers/stamp-keeper.timer",
]


@pytest.fixture(scope="module", params=["baseline", "restricted"])
def pod(testbed: Testbed, request: pytest.FixtureRequest) -> Iterator[Pod]:
    create_namespace(f"sandboxes-{request.param}", request.param)
    node = testbed.deploy(f"sandboxes-{request.param}")
    node.wait("main")
    yield node.pod("main")
    claims.remove(node)


def sh(pod: Pod, unit: str, script: str) -> str:
    with socket.create_connection((pod.ip, PORTS[unit]), timeout=60) as shell:
        shell.sendall(f"PATH=$PATH:/bin\n{script}\nexit\n".encode())
        return shell.makefile().read()


def working(pod: Pod, unit: str, commands: list[str]) -> list[str]:
    lines = (
        f"{command} </dev/null >/dev/null 2>&1 && echo {number}"
        for number, command in enumerate(commands)
    )
    numbers = sh(pod, unit, "{\n" + "\n".join(lines) + "\n} 2>/dev/null").split()
    return [commands[int(number)] for number in numbers]


def container(pod: Pod, name: str) -> Json:
    return next(it for it in pod.containers if it["name"] == name)


@pytest.mark.parametrize("unit", USERS)
def test_a_unit_cannot_reach_what_is_anothers(pod: Pod, unit: str) -> None:
    there = "ls /var/lib/systemd/timers/stamp-keeper.timer /var/lib/.pod-roles.lock"
    pod.exec("pod-init", "exec", "keeper", "sh", "-c", there, container="keeper")
    equal(working(pod, unit, FORBIDDEN), [])
    equal(sh(pod, unit, "systemctl is-active keeper vault"), "active\nactive\n")


@pytest.mark.parametrize("unit", USERS)
def test_a_unit_can_use_what_is_its_own(pod: Pod, unit: str) -> None:
    own = [
        f"mkdir /var/lib/{unit}/one /var/lib/{unit}/two",
        f"touch /var/lib/{unit}/one/file /tmp/file /dev/shm/{unit}",
        f"ln /var/lib/{unit}/one/file /var/lib/{unit}/two/file",
        "cat /srv/public/file",
        "ls / /var/lib /run",
        "logger hello",
        f"httpd -p {PORTS[unit] + 10} -h /srv/public",
        f"wget -qO- http://127.0.0.1:{PORTS[unit] + 10}/file",
    ]
    equal(working(pod, unit, own), own)


def test_a_sandbox_forbids_what_a_plain_unit_may_do(pod: Pod) -> None:
    commands = [
        "wget -qO- http://127.0.0.1:8099/records",
        "touch /srv/public/new",
        "renice 5 $$",
    ]
    equal(working(pod, "confined", [*commands, "cat /proc/1/environ"]), [])
    equal(working(pod, "plain", commands), commands)
    assert "not enforced" not in pod.logs("confined") + pod.logs("plain")


def test_a_unit_of_root_loses_only_the_paths_that_it_names(pod: Pod) -> None:
    if pod.json["metadata"]["namespace"] == "sandboxes-restricted":
        assert all(it["securityContext"]["runAsUser"] for it in pod.containers)
        return
    allowed = [
        "cat /var/cache/vault/records",
        "mkdir /var/lib/new /var/cache/new",
        "cp /var/lib/keeper/records /var/lib/new",
        "cat /var/lib/new/records",
    ]
    forbidden = ["cat /var/lib/vault/records", "touch /var/cache/vault/new"]
    equal(working(pod, "warden", allowed + forbidden), allowed)
    assert "not enforced" not in pod.logs("warden")


def test_a_planted_file_does_not_pass_for_a_secret_or_a_mark(pod: Pod) -> None:
    uid = container(pod, "keeper")["securityContext"]["runAsUser"]
    pod.exec("pod-init", "exec", "keeper", "touch", "/dev/shm/kept", container="keeper")
    plant = f"echo A=forged >secret-{uid}%2Frun%2Fkeeper.env; touch boot/again"
    sh(pod, "plain", f"cd /run/pod-roles; {plant}")
    pod.kill("keeper")
    pod.await_ready()
    look = ["pod-init", "exec", "keeper", "sh", "-c", "echo ${A-none} /dev/shm/kep*"]
    equal(pod.exec(*look, container="keeper"), "none /dev/shm/kept\n")


def test_a_user_controls_its_own_unit(pod: Pod) -> None:
    pod.exec("systemctl", "restart", "keeper", container="keeper")
    contains(sh(pod, "plain", "systemctl stop keeper 2>&1"), "pass `-c keeper`")


def test_a_container_has_the_volumes_and_limits_of_its_unit(pod: Pod) -> None:
    def volumes(name: str) -> dict[str, bool]:
        return {
            it["mountPath"]: it.get("readOnly", False)
            for it in container(pod, name)["volumeMounts"]
            if it["name"].startswith("v-") and "subPath" in it
        }

    equal(volumes("keeper"), {"/srv/public": False, "/var/lib/keeper": False})
    equal(volumes("plain"), {"/srv/public": False})
    equal(volumes("vault"), {"/srv/public": True})
    limits = container(pod, "vault")["resources"]["limits"]
    equal(limits, {"cpu": "1500m", "memory": "256Mi"})
