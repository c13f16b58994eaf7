"""A restart for a new secret, in a cluster whose proxies learn late that a pod is not ready."""

import json
import time

import pytest

from scenarios.probe.api import Api, restarted_once, restarts
from scenarios.suites import services
from scenarios.support import equal, eventually, refuted

pytestmark = [pytest.mark.drills, pytest.mark.xdist_group("secrets")]

api = services.api


def restart_with_a_delay(api: Api, seconds: int) -> None:
    """The Service sends to the first replica for this long after it has turned unready."""

    def send_to_unready_pods(wanted: bool) -> None:
        patch = json.dumps({"spec": {"publishNotReadyAddresses": wanted}})
        api.node.kubectl("patch", "service", "probe-api", "--patch", patch)

    api.ready_pods()
    before = restarts(api)
    with api.under_load():
        send_to_unready_pods(True)
        api.write("key", f"key-after-{seconds}")
        eventually(lambda: equal(sum(pod.is_ready for pod in api.pods()), 1))
        time.sleep(seconds)
        send_to_unready_pods(False)
        eventually(lambda: restarted_once(api, before), 300)


def test_a_replica_serves_for_as_long_as_its_service_sends_to_it(api: Api) -> None:
    restart_with_a_delay(api, 9)
    with refuted("requests failed"):
        restart_with_a_delay(api, 25)  # This is past the limit of the wait.
