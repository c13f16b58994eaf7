"""`external.postgresql`: logins, TLS and a failover."""

from collections.abc import Iterator

import pytest

from scenarios import claims
from scenarios.apps.external import Feeds
from scenarios.apps.replicated import certificate
from scenarios.debian import DebianTestbed
from scenarios.support import contains, equal, eventually, refuted, run

pytestmark = pytest.mark.apps


@pytest.fixture(scope="module")
def feeds(testbed: DebianTestbed) -> Iterator[Feeds]:
    made = Feeds(testbed)
    yield made
    claims.remove(made.node)
    made.server.stop()


def change_secret(feeds: Feeds, count: int) -> None:
    """Waits for the proxy to have it. A change to the pod has the kubelet refresh its Secrets at once."""
    pod = feeds.node.pod("miniflux")
    pod.kubectl("annotate", "pod", pod.name, f"refresh={count}", "--overwrite")
    eventually(lambda: equal(pod.logs("login").count("a Secret has changed"), count))
    feeds.server.sql(
        "select pg_terminate_backend(pid) from pg_stat_activity where usename = 'app'"
    )


def test_it_logs_in_as_its_secret_says_over_tls(feeds: Feeds) -> None:
    equal(feeds.node.pod_names, ["miniflux"])
    equal(feeds.node.get("pvc")["items"], [])
    sessions = "select distinct usename, ssl from pg_stat_activity join pg_stat_ssl using (pid) where datname = 'miniflux' and usename is not null"
    equal(feeds.server.sql(sessions), "app|t")
    pod = feeds.node.pod("miniflux")
    having = [
        it["name"]
        for it in pod.containers
        if any(mount["name"] == "of-login" for mount in it["volumeMounts"])
    ]
    equal(having, ["login"])
    said = run(
        feeds.split.testbed.programs / "pod-roles", "check", feeds.split.configuration
    )
    contains(said, "the database `miniflux`, owned by the login of the user `miniflux`")


def test_a_rotated_password_arrives_with_no_restart(feeds: Feeds) -> None:
    before = feeds.node.uids("miniflux")
    feeds.server.set_password("app", "second")
    change_secret(feeds, 1)
    eventually(feeds.writes.one, 30)
    equal(feeds.node.uids("miniflux"), before)


def test_it_refuses_a_server_that_its_authority_does_not_know(feeds: Feeds) -> None:
    other = certificate(feeds.server.directory / "other", feeds.server.host)
    feeds.server.secret("pg-ca", {"ca.crt": other})
    change_secret(feeds, 2)

    def refuses() -> None:
        with refuted("/v1/categories"):
            feeds.writes.one()
        contains(feeds.node.pod("miniflux").logs("login"), "certificate verify failed")

    eventually(refuses, 30)
    feeds.server.secret("pg-ca", {"ca.crt": feeds.server.authority})
    change_secret(feeds, 3)
    eventually(feeds.writes.one)


def test_no_acknowledged_write_is_lost_when_the_standby_is_promoted(
    feeds: Feeds,
) -> None:
    with feeds.writes.load(pause=0.05):
        feeds.writes.go_on()
        feeds.server.fail_over()
        feeds.writes.go_on()
    feeds.writes.are_in(feeds.stored)
