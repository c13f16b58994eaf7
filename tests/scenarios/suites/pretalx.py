"""pretalx, with three pods of its Celery worker."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import pytest

from scenarios.apps import application, outside
from scenarios.apps.application import Application
from scenarios.apps.browser import Browser
from scenarios.debian import DebianTestbed
from scenarios.kube import Node
from scenarios.splitting import SplitNode, Writes
from scenarios.support import ROOT, Unavailable, contains, equal, eventually

pytestmark = pytest.mark.apps
WORKER = "pretalx-worker"
# pretalx sends no mail to example.org.
USER = "ada@mail.test"


@dataclass
class Pretalx(Application):
    relay: outside.Server
    browser: Browser


def create_user(node: Node) -> None:
    """With `pod-init exec`, as `docs/operations.md` has it."""
    node.pod("main").exec(
        *("/bin/pod-init", "exec", "pretalx-web", "--", "env"),
        *(
            f"DJANGO_SUPERUSER_EMAIL={USER}",
            "DJANGO_SUPERUSER_PASSWORD=forgotten-long-ago",
        ),
        *("PRETALX_INIT_ORGANISER_NAME=First", "PRETALX_INIT_ORGANISER_SLUG=first"),
        *("pretalx-manage", "init", "--noinput"),
        container="pretalx-web",
    )


@pytest.fixture(scope="module")
def app(testbed: DebianTestbed) -> Iterator[Pretalx]:
    split = SplitNode(
        testbed, "pretalx", ROOT / "examples/machines/pretalx.nix", f"{WORKER}=3"
    )
    split.create_namespace()
    relay = outside.Server(testbed.address, outside.Smtp)
    # nixpkgs compiles this module into nginx, and Debian loads it.
    surroundings = f"""{{ pkgs, ... }}: {{
      services.nginx.prependConfig = "load_module ${{pkgs.headersMore}}/lib/ngx_http_headers_more_filter_module.so;";
      services.pretalx.settings.mail = {{ host = "{testbed.address}"; port = {relay.port}; }};
      systemd.services.pretalx-web.path = [ (pkgs.pretalx.python.buildEnv.override {{ }}) ];
      services.pretalx.celery.extraArgs = [ "--concurrency=1" "--loglevel=info" ];
    }}"""
    node = split.deploy(surroundings)
    create_user(node)
    browser = Browser(node.service_ip("main"), "talks.example.org")

    def exists(number: int) -> bool:
        try:
            page = browser.get(f"/orga/organiser/club-{number}/settings/")
        except Unavailable as error:
            if "HTTP Error 404" in str(error):
                return False
            raise
        return f"Club {number}" in page

    def add_organiser(number: int) -> None:
        browser.submit(
            "/orga/organiser/new",
            {"name_0": f"Club {number}", "slug": f"club-{number}"},
        )
        # The form shows no message of success, so the new page is the acknowledgement.
        assert exists(number)

    def stored() -> set[int]:
        return set(filter(exists, writes.acknowledged))

    writes = Writes(add_organiser)
    pretalx = Pretalx(
        split,
        surroundings,
        node,
        writes,
        stored,
        [WORKER, "pretalx-web"],
        relay,
        browser,
    )
    yield pretalx
    application.tear_down(pretalx)


def test_a_worker_sends_the_mail_whose_link_sets_a_password(app: Pretalx) -> None:
    browser, mails = app.browser, app.relay.mails
    eventually(lambda: browser.get("/orga/login/"), 60)
    browser.submit("/orga/reset/", {"login_email": USER})
    eventually(lambda: equal(len(mails), 1))

    def done_by_workers() -> int:
        logs = "".join(pod.logs(WORKER) for pod in app.node.pods(WORKER))
        return len(re.findall(r"send_mail\[\S+ succeeded", logs))

    eventually(lambda: equal(done_by_workers(), 1), 30)
    [link] = re.findall(r"/orga/reset/\w+", mails[0])
    browser.submit(
        link, {"password": outside.PASSWORD, "password_repeat": outside.PASSWORD}
    )
    browser.submit(
        "/orga/login/", {"login_email": USER, "login_password": outside.PASSWORD}
    )
    contains(browser.get("/orga/me"), USER)


test_kills = application.test_no_write_is_lost_when_each_pod_is_killed
test_rollout = application.test_no_write_is_lost_in_a_rollout_and_its_rollback
test_restore = (
    application.test_an_export_under_load_restores_each_earlier_write_and_no_later_one
)
