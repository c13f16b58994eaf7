"""A modular service with a sub-service, on a node with no pod that boots systemd."""

from collections.abc import Iterator
from functools import partial

import pytest

from scenarios import claims
from scenarios.kube import Pod, create_namespace
from scenarios.load import no_request_fails
from scenarios.probe.api import SERVICE, Api, at_start
from scenarios.support import contains, equal, eventually, http
from scenarios.testbed import Testbed

pytestmark = [pytest.mark.cluster, pytest.mark.xdist_group("secrets")]


@pytest.fixture(scope="module")
def api(testbed: Testbed) -> Iterator[Api]:
    testbed.bao("kv", "put", "kv/native", "plain=plain-1", "key=key-1")
    create_namespace("native-services", "restricted")
    node = testbed.deploy("native-services")
    node.wait("api")
    eventually(lambda: claims.service_reaches_each_replica(node, "api"))
    api = Api(testbed, node, f"http://{node.service_ip('api')}:8080")
    yield api
    claims.remove(api.node)


def test_each_unit_of_the_service_is_a_container(api: Api) -> None:
    equal(list(api.node.pod_names), ["api"])
    for pod in api.pods():
        names = {container["name"] for container in pod.containers}
        assert names > {SERVICE, f"{SERVICE}-helper", f"{SERVICE}-companion"}, names


def test_the_service_has_its_variables_and_its_peers(api: Api) -> None:
    equal(http(f"{api.url}/greeting").decode(), 'grüß $HOME $(id) "100%"')
    for pod in api.pods():
        eventually(partial(claims.knows_its_peers, pod, api.pods(), SERVICE))
        as_unit = ("/bin/pod-init", "exec", SERVICE, "--", "env")
        contains(pod.exec(*as_unit, container=SERVICE), f"POD_IP={pod.ip}\n")


def test_the_companion_reads_the_secrets_and_reaches_the_service(api: Api) -> None:
    def has_done_its_work(pod: Pod) -> None:
        result = pod.exec("cat", "/var/lib/probe/companion", container=SERVICE)
        equal(result, f"{pod.name}\nplain-1")

    for pod in api.pods():
        eventually(partial(has_done_its_work, pod))


def test_a_new_value_restarts_the_replicas_in_turn(api: Api) -> None:
    def started_with(value: bytes) -> None:
        equal([at_start(pod, "key") for pod in api.pods()], [value, value])

    started_with(b"key-1")
    with no_request_fails(lambda: http(f"{api.url}/pod")):
        api.testbed.bao("kv", "patch", "kv/native", "key=key-2")
        eventually(lambda: started_with(b"key-2"), 120)
