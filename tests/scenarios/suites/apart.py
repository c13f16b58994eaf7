"""A running node goes `--apart`, and then no rollout fails a request."""

from collections.abc import Iterator

import pytest

from scenarios import claims
from scenarios.apps.sites import CLIENTS, POOL, STATELESS, Sites, miniflux
from scenarios.debian import DebianTestbed
from scenarios.load import failed_at_most
from scenarios.support import equal, eventually

pytestmark = pytest.mark.apps


@pytest.fixture(scope="module")
def sites(testbed: DebianTestbed) -> Iterator[Sites]:
    made = Sites(testbed)
    yield made
    claims.remove(made.node)


def test_a_running_node_goes_apart_with_its_data_and_its_address(sites: Sites) -> None:
    miniflux(sites.address, "categories", {"title": "before"})
    sites.split.split("--apart", "--one-host", f"{POOL}=2")
    sites.node = sites.split.deploy()
    eventually(sites.both, 60)
    assert "before" in [it["title"] for it in miniflux(sites.address, "categories")]
    equal(set(sites.node.plan["roles"]), {*STATELESS, "postgresql"})
    modes = {it["spec"]["accessModes"][0] for it in sites.node.get("pvc")["items"]}
    equal(modes, {"ReadWriteOnce"})


@pytest.mark.parametrize("role", STATELESS)
def test_the_rollout_of_a_stateless_pod_fails_no_request(
    sites: Sites, role: str
) -> None:
    failed_at_most(sites.roll(role), 0)


def test_a_new_version_of_all_fails_none_and_leaves_the_database_alone(
    sites: Sites,
) -> None:
    before = {role: sites.node.uids(role) for role in [*STATELESS, "postgresql"]}
    failed_at_most(sites.upgrade(), 0)
    equal(
        [role for role, uids in before.items() if uids == sites.node.uids(role)],
        ["postgresql"],
    )


def test_requests_pause_while_the_database_is_replaced(sites: Sites) -> None:
    outcome = sites.replace_database()
    failed_at_most(outcome, CLIENTS)
    assert outcome.longest > 1
