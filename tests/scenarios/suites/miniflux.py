"""Miniflux in a pod of its own, with PostgreSQL in the main pod."""

from collections.abc import Iterator

import pytest

from scenarios.apps import application, outside
from scenarios.apps.application import Application
from scenarios.apps.sites import create_admin, miniflux
from scenarios.debian import DebianTestbed
from scenarios.kube import Node
from scenarios.splitting import SplitNode, Writes
from scenarios.support import ROOT, contains, equal, eventually

pytestmark = pytest.mark.apps
# The test's feed is at a private address.
SURROUNDINGS = '{ services.miniflux.config.FETCHER_ALLOW_PRIVATE_NETWORKS = "1"; }'


def api(node: Node, path: str, body: object = None):
    return miniflux(f"{node.service_ip('miniflux')}:8080", path, body)


@pytest.fixture(scope="module")
def app(testbed: DebianTestbed) -> Iterator[Application]:
    split = SplitNode(
        testbed, "miniflux", ROOT / "examples/machines/miniflux.nix", "miniflux=1"
    )
    split.create_namespace()
    contains(split.advice, "create secret generic miniflux --from-file=miniflux-admin=")
    create_admin("miniflux")
    node = split.deploy(SURROUNDINGS)
    writes = Writes(lambda number: api(node, "categories", {"title": str(number)}))

    def stored() -> set[int]:
        return {
            int(it["title"]) for it in api(node, "categories") if it["title"].isdigit()
        }

    made = Application(
        split, SURROUNDINGS, node, writes, stored, ["miniflux", "postgresql"]
    )
    yield made
    application.tear_down(made)


def test_it_reads_the_entry_of_a_feed(app: Application) -> None:
    node, address = app.node, app.split.testbed.address
    [category] = eventually(lambda: api(node, "categories"), 30)
    with outside.Server(address, outside.Feed) as server:
        url = f"http://{address}:{server.port}/feed"
        api(node, "feeds", {"feed_url": url, "category_id": category["id"]})
        server.shutdown()
    equal(
        [entry["title"] for entry in api(node, "entries")["entries"]], [outside.ENTRY]
    )


test_kills = application.test_no_write_is_lost_when_each_pod_is_killed
test_rollout = application.test_no_write_is_lost_in_a_rollout_and_its_rollback
test_restore = (
    application.test_an_export_under_load_restores_each_earlier_write_and_no_later_one
)
