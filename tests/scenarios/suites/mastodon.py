"""The real Mastodon with the role `sidekiq`."""

import json
import re
import wave
from dataclasses import dataclass

import pytest

from scenarios.apps import mastodon
from scenarios.apps.site import curl
from scenarios.kube import Json, Node
from scenarios.support import equal, eventually, run, steadily
from scenarios.testbed import Testbed

pytestmark = pytest.mark.vm
ACCESS_KEY, SECRET_KEY = "GK" + "1" * 24, "2" * 64
TOKEN = "token-of-the-scenario"


@dataclass
class Server:
    testbed: Testbed
    node: Node
    entry: dict[str, str]

    def api(self, path: str, *arguments: str) -> Json:
        authorized = ("--header", f"Authorization: Bearer {TOKEN}", *arguments)
        return dict(
            json.loads(
                curl(self.testbed, self.node, mastodon.DOMAIN + path, *authorized)
            )
        )


def make_bucket() -> None:
    eventually(lambda: run("garage", "status"))
    garage_node = run("garage", "node", "id", "--quiet").partition("@")[0]
    run("garage", "layout", "assign", "--zone", "test", "--capacity", "1G", garage_node)
    run("garage", "layout", "apply", "--version", "1")
    run("garage", "key", "import", "--yes", ACCESS_KEY, SECRET_KEY)
    run("garage", "bucket", "create", "mastodon")
    run(
        "garage",
        "bucket",
        "allow",
        "--read",
        "--write",
        "--key",
        ACCESS_KEY,
        "mastodon",
    )


def objects_in_bucket() -> int:
    count = re.search(r"Objects:\s*(\d+)", run("garage", "bucket", "info", "mastodon"))
    assert count
    return int(count[1])


@pytest.fixture(scope="module")
def server(testbed: Testbed) -> Server:
    make_bucket()
    entry = mastodon.prepare(testbed, ACCESS_KEY, SECRET_KEY)
    node = testbed.deploy("mastodon")
    mastodon.serve_from_machine(testbed, node, "postgres", 5432)
    mastodon.serve_from_machine(testbed, node, "redis", 6379)
    node.wait("main", "sidekiq", seconds=1200)
    return Server(testbed, node, entry)


def test_each_pod_runs_its_processes_with_the_keys_from_openbao(server: Server) -> None:
    mastodon.each_pod_runs_its_processes(server.node)
    mastodon.each_process_has(server.node, server.entry)
    instance = eventually(lambda: server.api("/api/v2/instance"))
    equal(instance["domain"], mastodon.DOMAIN)


def sign_up(server: Server) -> None:
    """Makes a user for `TOKEN`."""
    server.node.pod("main").exec(
        *("setpriv", "--reuid=mastodon", "--regid=mastodon", "--init-groups"),
        *("env", "USER=mastodon", "mastodon-tootctl", "accounts", "create", "ada"),
        *("--email=ada@example.org", "--confirmed", "--approve"),
    )
    server.testbed.sql(
        "insert into oauth_access_tokens (token, scopes, created_at, application_id, resource_owner_id)"
        f" select '{TOKEN}', 'read write', now(), oauth_applications.id, users.id"
        " from oauth_applications, users where superapp",
        "mastodon",
    )


def test_only_the_role_converts_an_upload_from_the_bucket(server: Server) -> None:
    sign_up(server)
    server.node.scale("sidekiq", 0)
    server.node.wait("sidekiq")
    sound = server.testbed.directory / "silence.wav"
    with wave.open(str(sound), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(16000))

    upload = server.api("/api/v2/media", "--form", f"file=@{sound};type=audio/wave")
    assert objects_in_bucket() > 0

    def url() -> object:
        return server.api(f"/api/v1/media/{upload['id']}")["url"]

    def is_converted() -> None:
        assert str(url()).endswith(".mp3")

    steadily(lambda: equal(url(), None), 20)
    server.node.scale("sidekiq", 2)
    eventually(is_converted, 600)
    equal(server.node.pod("main").restarts("node"), 0)
