"""Roundcube behind nginx, with two pods of PHP-FPM."""

import re
from collections.abc import Iterator

import pytest

from scenarios.apps import application, outside
from scenarios.apps.application import Application
from scenarios.apps.browser import Browser
from scenarios.debian import DebianTestbed
from scenarios.kube import Node
from scenarios.splitting import SplitNode, Writes
from scenarios.support import ROOT, contains, equal, eventually, refuted

pytestmark = pytest.mark.apps
POOL = "phpfpm-roundcube"


def log_in(node: Node, password: str = outside.PASSWORD) -> Browser:
    browser = Browser(node.service_ip("main"), "webmail.example.org")
    form = {"_task": "login", "_action": "login", "_user": "ada", "_pass": password}
    browser.submit("/?_task=login", form)
    contains(browser.url, "_task=mail")
    return browser


@pytest.fixture(scope="module")
def app(testbed: DebianTestbed) -> Iterator[Application]:
    roundcube = deploy(testbed, "roundcube", f"{POOL}=2")
    yield roundcube
    application.tear_down(roundcube)


def deploy(testbed: DebianTestbed, name: str, *scales: str) -> Application:
    split = SplitNode(testbed, name, ROOT / "examples/machines/roundcube.nix", *scales)
    split.create_namespace()
    imap = outside.Server(testbed.address, outside.Imap)
    surroundings = f"""{{ pkgs, ... }}: {{
      services.roundcube.extraConfig = "$config['imap_host'] = '{testbed.address}:{imap.port}';";
      services.phpfpm.pools.roundcube.settings."php_admin_value[auto_prepend_file]" =
        toString (pkgs.writeText "pod.php" "<?php header('X-Pod: ' . gethostname());");
    }}"""
    node = split.deploy(surroundings)
    browser = eventually(lambda: log_in(node), 30)

    def add_contact(number: int) -> None:
        form = {
            "_source": "0",
            "_name": f"contact-{number}",
            "_email:home[]": f"{number}@example.org",
        }
        book = "/?_task=addressbook&_framed=1&_source=0&_action="
        contains(browser.submit(f"{book}add", form, f"{book}save"), "uccessfully saved")

    def stored() -> set[int]:
        page = browser.get("/?_task=addressbook")
        [token] = re.findall(r'"request_token":"(\w+)"', page)
        cards = browser.get(
            f"/?_task=addressbook&_action=export&_source=0&_token={token}"
        )
        return set(map(int, re.findall(r"FN:contact-(\d+)", cards)))

    return Application(
        split, surroundings, node, Writes(add_contact), stored, [POOL, "nginx"]
    )


def test_a_login_holds_across_both_replicas(app: Application) -> None:
    with refuted("401"):
        log_in(app.node, "wrong")
    browser = log_in(app.node)
    answering = set()
    for _ in range(30):
        contains(browser.get("/?_task=settings"), '"task":"settings"')
        answering.add(browser.headers["X-Pod"])
    equal(answering, {pod.name for pod in app.node.pods(POOL)})


test_kills = application.test_no_write_is_lost_when_each_pod_is_killed
test_rollout = application.test_no_write_is_lost_in_a_rollout_and_its_rollback
test_restore = (
    application.test_an_export_under_load_restores_each_earlier_write_and_no_later_one
)
