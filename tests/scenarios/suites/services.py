"""A role that runs a modular service: its image, its secrets, and their changes under load."""

import base64
import json
import shlex
import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial

import pytest

from scenarios import claims
from scenarios.kube import Json, Pod
from scenarios.probe.api import (
    COMPANION,
    SERVICE,
    Api,
    at_start,
    await_value,
    has_not_restarted,
    issue_logins,
    login,
    restarted_once,
    restarts,
    stop_container,
    variant,
)
from scenarios.support import contains, equal, eventually, http, refuted, run, steadily
from scenarios.testbed import Testbed

pytestmark = [pytest.mark.cluster, pytest.mark.vm, pytest.mark.xdist_group("secrets")]

BINARY = bytes(range(256))
ENTRY = {
    "key": "key-1",
    "binary": base64.b64encode(BINARY).decode(),
    "env": "UNWANTED=no\nWANTED=a=b c\nLAST=no\n",
    "user": "reader",
    "host": "db",
}


@pytest.fixture(scope="module")
def api(testbed: Testbed) -> Iterator[Api]:
    testbed.bao(
        "kv",
        "put",
        "kv/probe",
        "plain=plain-1",
        *(f"{k}={v}" for k, v in ENTRY.items()),
    )
    issue_logins(testbed, "30s")
    node = testbed.deploy("services")
    node.wait("main", "api")
    api = Api(testbed, node, f"http://{node.service_ip('api')}:8080")
    eventually(lambda: claims.service_reaches_each_replica(node, "api"))
    yield api
    claims.remove(api.node)


def test_a_database_login_rotates_with_no_failed_request(api: Api) -> None:
    def has_new_login(pod: Pod) -> None:
        assert at_start(pod, "database") not in old, f"{pod.name} has its old login"

    pods, before = api.ready_pods(), restarts(api)
    old = [at_start(pod, "database") for pod in pods]
    with api.under_load():
        issue_logins(api.testbed, "1h")
        api.testbed.bao("lease", "revoke", "-sync", "-prefix", "database/creds/probe")
        eventually(lambda: restarted_once(api, before), 300)
        for pod in api.ready_pods():
            has_new_login(pod)
        for url in old:
            api.testbed.sql(f'drop role "{login(url)}"')
        time.sleep(3)
    with refuted("authentication failed"):
        login(old[0])

    # Replicas that do not take turns leave a gap.
    before = restarts(api)
    with refuted("requests failed"), api.under_load():
        for pod in pods:
            stop_container(pod, SERVICE)
        eventually(lambda: restarted_once(api, before))
    api.node.wait("api")
    eventually(lambda: claims.service_reaches_each_replica(api.node, "api"))


def test_the_role_runs_the_service_with_no_systemd(api: Api) -> None:
    def has_no_systemd(pod: Pod, container: str) -> None:
        found = pod.sh(
            "cat /proc/1/comm; ls -d /nix/store/*/lib/systemd/systemd /usr/lib/systemd 2>/dev/null || true",
            container,
        )
        equal(found, "pod-init\n")

    for pod in api.pods():
        has_no_systemd(pod, SERVICE)
    main = api.node.pod("main")
    with refuted():
        has_no_systemd(main, "node")


def test_no_pod_of_the_node_starts_the_unit_of_the_service(api: Api) -> None:
    main = api.node.pod("main")
    main.exec("systemctl", "start", "probe-api")
    equal(claims.active_units(main), {"probe-shared.service"})
    claims.ungate(main, "probe-api.service")
    with refuted("probe-api"):
        equal(claims.active_units(main), {"probe-shared.service"})
    main.exec("systemctl", "stop", "probe-api")


def test_the_service_has_its_variables(api: Api) -> None:
    greeting = 'grüß $HOME $(id) "100%"'
    equal(http(f"{api.url}/greeting").decode(), greeting)

    # They are the image's alone: the unit of the service does without.
    main = api.node.pod("main")
    claims.ungate(main, "probe-api.service")
    in_unit = eventually(lambda: main.exec("cat", "/var/lib/probe/www/greeting"))
    main.exec("systemctl", "stop", "probe-api")
    with refuted():
        equal(in_unit, greeting)


def holds(api: Api, wanted: bytes, name: str, control: str) -> None:
    """`control` is a secret of the same field, without the setting under test."""
    for pod in api.pods():
        equal(at_start(pod, name), wanted)
        with refuted():
            equal(at_start(pod, control), wanted)


def test_base64_is_decoded(api: Api) -> None:
    holds(api, BINARY, "decoded", control="undecoded")


def test_a_variable_gives_its_bare_value(api: Api) -> None:
    holds(api, b"a=b c", "variable", control="env-file")


def test_a_template_is_filled_from_the_response(api: Api) -> None:
    holds(api, b"reader@db", "template", control="user")


def test_parameters_reach_the_engine(api: Api) -> None:
    authority = api.testbed.directory / "ca.pem"
    authority.write_text(api.testbed.bao("read", "-field=certificate", "pki/cert/ca"))

    def certifies_the_service(pem: bytes) -> None:
        check = ("-CAfile", authority, "-verify_hostname", "probe-api")
        run("openssl", "verify", *check, stdin=pem.decode())

    for pod in api.pods():
        certifies_the_service(at_start(pod, "api.pem"))
        with refuted("hostname mismatch"):
            certifies_the_service(at_start(pod, "other.pem"))


def test_the_service_starts_only_with_all_its_secrets(api: Api) -> None:
    def has_not_started(pod: Pod) -> None:
        equal(pod.sh("ls /var/lib", SERVICE), "")

    described = api.pods()[0].exec("cat", "/pod-roles/api.json", container=SERVICE)
    document = json.loads(described)
    unit = document["kind"]["native"]["units"][f"{SERVICE}.service"]["text"]
    argv = shlex.split(unit.split("\nExecStart=")[1].splitlines()[0])

    def unsupervised(spec: Json) -> None:
        spec["containers"][0]["command"] = argv

    api.testbed.bao(
        "kv", "put", "kv/probe", *(f"{key}={value}" for key, value in ENTRY.items())
    )
    with variant(api) as pod, variant(api, unsupervised) as control:
        try:
            eventually(lambda: pod.sh("test -e /run/secrets/database", SERVICE))
            eventually(lambda: contains(pod.logs("openbao"), "secret plain"))
            steadily(lambda: has_not_started(pod), 4)
            eventually(lambda: http(f"http://{control.now().ip}:8080/pod"))
            with refuted():
                has_not_started(control)
        finally:
            api.write("plain", "plain-1")
        pod = pod.await_ready()
        for name in document["agents"]["openbao"]["secrets"]:
            assert at_start(pod, name), f"{name} was empty"


def test_the_companion_reads_the_secrets_and_reaches_the_service(api: Api) -> None:
    def has_done_its_work(pod: Pod) -> None:
        result = pod.sh("cat /var/lib/probe/companion || true", COMPANION)
        equal(result, f"{pod.name}\nplain-1")

    for pod in api.pods():
        equal(pod.status(COMPANION)["imageID"], pod.status(SERVICE)["imageID"])
        eventually(partial(has_done_its_work, pod))
    with variant(api, lambda spec: spec["containers"].pop(0)) as alone:
        eventually(lambda: contains(alone.logs(COMPANION), "refused"))
        with refuted():
            has_done_its_work(alone)


def test_no_token_is_readable_from_the_service_or_the_companion(api: Api) -> None:
    # Tokens of Kubernetes start like this, and the agent's state holds that of the secrets server.
    search = """
        for root in /proc/[0-9]*/root; do
            grep -rlsE 'eyJ[h]bGci' $root/run/ $root/var/ $root/etc/ $root/tmp/ ${root%/*}/environ || true
            ls -d $root/run/openbao/* 2>/dev/null || true
        done
    """

    def sees_no_token(pod: Pod, container: str) -> None:
        equal(pod.sh(search, container), "")

    for pod in api.pods():
        sees_no_token(pod, SERVICE)
        sees_no_token(pod, COMPANION)
    with refuted("pod-identity"):
        sees_no_token(api.pods()[0], "openbao")


def test_replicas_have_a_service_metrics_and_peers(api: Api) -> None:
    pods = api.pods()
    claims.service_reaches_each_replica(api.node, "api")
    eventually(lambda: claims.main_scrapes_each_replica(api.node, "api"))
    for pod in pods:
        claims.knows_its_peers(pod, pods, SERVICE)
    with refuted():
        ordinary_service = "_http._tcp.probe-api.services.svc.cluster.local"
        claims.main_scrapes_each_replica(api.node, "api", ordinary_service)


def test_only_a_secret_with_restart_restarts_the_service(api: Api) -> None:
    before = restarts(api)
    with api.under_load():
        api.write("plain", "plain-2")
        await_value(api, "plain", "plain-2")
        steadily(lambda: has_not_restarted(api, before), 6)

        api.write("key", "key-2")
        eventually(lambda: restarted_once(api, before), 300)
        for pod in api.ready_pods():
            equal(at_start(pod, "key"), b"key-2")
    restarted_once(api, before)
    with refuted():
        has_not_restarted(api, before)


def test_a_restart_of_the_sidecar_restarts_nothing_and_fails_no_request(
    api: Api,
) -> None:
    def restart_sidecar(pod: Pod) -> None:
        count = pod.now().restarts("openbao")
        stop_container(pod, "openbao")
        eventually(lambda: equal(pod.now().restarts("openbao"), count + 1))
        # A new value shows that the new agent is at work.
        value = f"{pod.name}-{count}"
        api.write("plain", value)
        await_value(api, "plain", value)
        pod.await_ready()
        eventually(lambda: claims.service_reaches_each_replica(api.node, "api"))

    pods, before = api.ready_pods(), restarts(api)
    with api.under_load():
        for pod in pods:
            restart_sidecar(pod)
        steadily(lambda: has_not_restarted(api, before), 6)

    # A sidecar that has lost its state gets a new login and a new certificate.
    pods[0].sh("rm -r /run/openbao/*", "openbao")
    restart_sidecar(pods[0])
    eventually(lambda: equal(restarts(api)[pods[0].uid] > before[pods[0].uid], True))
    with refuted():
        has_not_restarted(api, before)
    api.node.wait("api")
    eventually(lambda: has_not_restarted(api, restarts(api)))
    eventually(lambda: claims.service_reaches_each_replica(api.node, "api"))


def test_a_stop_of_the_secrets_server_fails_no_request(api: Api) -> None:
    before = restarts(api)
    with api.under_load(), ExitStack() as stack:
        with api.testbed.secrets_server_stopped():
            # A pod that has no files yet cannot serve.
            late = stack.enter_context(variant(api))
            eventually(
                lambda: contains(late.logs(SERVICE), "waiting for the secret files")
            )
            steadily(lambda: has_not_restarted(api, before), 10)
            with refuted("refused"):
                at_start(late.now(), "plain")
        api.write("plain", "plain-3")
        await_value(api, "plain", "plain-3")
        late.await_ready()
        has_not_restarted(api, before)


def test_the_pods_run_where_restricted_is_enforced(api: Api) -> None:
    node = api.node
    node.kubectl(
        "label",
        "namespace",
        node.namespace,
        "pod-security.kubernetes.io/enforce=restricted",
    )
    with api.under_load():
        node.kubectl("delete", "pod", api.pods()[0].name, "--wait=false")
        node.wait("api")
    with refuted("violates PodSecurity"), node.variant("main"):
        pass
