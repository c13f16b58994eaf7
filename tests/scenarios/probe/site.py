"""Handles on the web site of `site-pods.nix`."""

import json
from dataclasses import dataclass

from scenarios.kube import Node
from scenarios.support import equal, eventually, http

PODS = ("main", "worker")


@dataclass
class Site:
    node: Node
    #: How many visits the site has had.
    visits: int = 0

    def visit(self) -> None:
        """One request through nginx and PHP. PostgreSQL and Redis must know all earlier ones."""
        url = f"http://{self.node.service_ip('main')}"
        # The Service follows a pod's readiness a moment later.
        eventually(lambda: http(f"{url}/up"), 30)
        self.visits += 1
        wanted = {"postgres": self.visits, "redis": self.visits, "login": "peer:site"}
        equal(json.loads(http(url)), wanted)

    def stops(self) -> int:
        """How often `site-client` reached PostgreSQL as it stopped."""
        return int(http(f"http://{self.node.service_ip('main')}/stops"))

    def log_level(self) -> str:
        return http(f"http://{self.node.pod('worker').ip}:8080/level").decode()
