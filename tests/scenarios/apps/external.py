"""An unchanged Miniflux on a PostgreSQL outside its node."""

from scenarios.apps.replicated import Replicated
from scenarios.apps.sites import create_admin, miniflux
from scenarios.debian import DebianTestbed
from scenarios.splitting import SplitNode, Writes
from scenarios.support import ROOT, eventually


class Feeds:
    def __init__(self, testbed: DebianTestbed) -> None:
        machine = testbed.directory / "external.nix"
        machine.write_text(f"""{{
          imports = [ (/. + "{ROOT}/examples/machines/miniflux.nix") ];
          fediversity.k8s.external.postgresql = {{
            host = "pg-rw.external.svc";
            caSecret = "pg-ca";
            logins.miniflux = "pg-app";
          }};
        }}""")
        self.split = SplitNode(testbed, "external", machine, "--apart")
        self.split.create_namespace()
        create_admin("external")
        self.server = Replicated(testbed, "external")
        self.server.sql("create role app login")
        self.server.sql("create database miniflux owner app")
        self.server.set_password("app", "it's a #first one")
        self.server.secret(
            "pg-ca", {"ca.crt": self.server.authority, "ca.key": "not for the pods"}
        )
        self.node = self.split.deploy()
        self.address = f"{self.node.service_ip('main')}:8080"
        self.writes = Writes(
            lambda number: miniflux(self.address, "categories", {"title": str(number)})
        )
        eventually(self.writes.one, 60)

    def stored(self) -> set[int]:
        titles = [it["title"] for it in miniflux(self.address, "categories")]
        return {int(it) for it in titles if it.isdigit()}
