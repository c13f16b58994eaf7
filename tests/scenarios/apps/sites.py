"""Two real applications split `--apart`, and the changes that they go through under a load."""

import json
import time
from base64 import b64encode
from collections.abc import Callable
from pathlib import Path
from typing import Any

from scenarios.apps import outside
from scenarios.debian import DebianTestbed
from scenarios.load import Outcome, steady_load
from scenarios.splitting import SplitNode
from scenarios.support import contains, eventually, http, run

POOL = "phpfpm-roundcube"
STATELESS = ["nginx", "miniflux", POOL]
CLIENTS = 2
NEW_VERSION = """{ lib, ... }: {
  system.nixos.versionSuffix = lib.mkForce ".2";
  users.users.newcomer = { isSystemUser = true; group = "newcomer"; };
  users.groups.newcomer = { };
  environment.etc."newcomer.conf".text = "hello";
  services.nginx.clientMaxBodySize = "20m";
  systemd.services = lib.genAttrs [ "miniflux" "phpfpm-roundcube" ] (_: { environment.RELEASE = "2"; });
}"""


def create_admin(namespace: str) -> None:
    run(
        *(
            "kubectl",
            "--namespace",
            namespace,
            "create",
            "secret",
            "generic",
            "miniflux",
        ),
        "--from-file=miniflux-admin=/dev/stdin",
        stdin=f"ADMIN_USERNAME=admin\nADMIN_PASSWORD={outside.PASSWORD}\n",
    )


def miniflux(address: str, path: str, body: object = None) -> Any:
    login = b64encode(f"admin:{outside.PASSWORD}".encode()).decode()
    headers = {"Authorization": f"Basic {login}", "Host": "feeds.example.org"}
    data = None if body is None else json.dumps(body).encode()
    return json.loads(http(f"http://{address}/v1/{path}", data, headers, 100))


class Sites:
    def __init__(self, testbed: DebianTestbed, *flags: str) -> None:
        self.split = SplitNode(
            testbed, "sites", Path(__file__).with_name("two-sites.nix"), *flags
        )
        self.split.create_namespace()
        create_admin("sites")
        self.node = self.split.deploy()
        self.address = self.node.service_ip("main")
        eventually(self.both, 60)

    def webmail(self) -> None:
        """Each such request opens its own connection to the database, and stores a session."""
        page = http(
            f"http://{self.address}/", None, {"Host": "webmail.example.org"}, 100
        )
        contains(page.decode(), 'name="_token"')

    def both(self) -> None:
        self.webmail()
        page = http(
            f"http://{self.address}/healthcheck",
            None,
            {"Host": "feeds.example.org"},
            100,
        )
        contains(page.decode(), "OK")

    def during(
        self, change: Callable[[], object], request: Callable[[], object]
    ) -> Outcome:
        with steady_load(request, CLIENTS) as outcome:
            time.sleep(1)
            change()
            time.sleep(2)
        return outcome

    def roll(self, role: str) -> Outcome:
        return self.during(lambda: self.node.restart(role), self.both)

    def upgrade(self) -> Outcome:
        def deploy() -> None:
            self.node = self.split.deploy(NEW_VERSION)

        self.split.build(NEW_VERSION)
        return self.during(deploy, self.both)

    def replace_database(self) -> Outcome:
        return self.during(lambda: self.node.restart("postgresql"), self.webmail)
