"""Where the scenarios run: on the machine of a one-node cluster, with the servers beside it."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scenarios.kube import Node
from scenarios.servers import Servers
from scenarios.support import ROOT, run


class Testbed(ABC):
    def __init__(self, address: str, secrets_program: str, directory: Path) -> None:
        #: Where pods reach this machine.
        self.address = address
        #: For files that go with the run.
        self.directory = directory
        self._secrets_program = secrets_program
        self._started: Servers | None = None
        # A node's policies go to the secrets server only once a suite has started it.
        os.environ["BAO"] = "true"

    def _servers(self) -> Servers:
        """They have fixed ports, so all suites that use them are in the group `secrets`."""
        self._started = self._started or Servers(self._secrets_program, self.directory)
        return self._started

    def close(self) -> None:
        if self._started:
            self._started.secrets.stop()
            self._started.postgres.stop()

    @abstractmethod
    def bundle(self, node: str) -> Path:
        """The file of `nix/vm-test/bundle.nix` for a node of a suite."""

    def deploy(self, node: str) -> Node:
        """Does not wait for the pods."""
        return self.deploy_bundle(self.bundle(node))

    def deploy_bundle(self, bundle: Path) -> Node:
        run("bash", ROOT / "nix/vm-test/deploy.sh", bundle)
        return Node(bundle)

    def bao(self, *arguments: str) -> str:
        return run(self._servers().secrets.program, *arguments)

    @contextmanager
    def secrets_server_stopped(self) -> Iterator[None]:
        self._servers().secrets.stop()
        try:
            yield
        finally:
            self._servers().secrets.start()

    def sql(self, statement: str, database: str = "postgres") -> str:
        return self._servers().postgres.sql(statement, database)

    def database(self, name: str, ttl: str = "60s") -> None:
        """Makes a database and its owner. `database/creds/NAME` issues users that act as it."""
        self.sql(f'create role "{name}"')
        self.sql(f'create database "{name}" owner "{name}"')
        self.bao(
            *(
                "write",
                f"database/roles/{name}",
                "db_name=postgres",
                f"default_ttl={ttl}",
            ),
            "creation_statements=create role \"{{name}}\" login password '{{password}}'"
            f" valid until '{{{{expiration}}}}' in role \"{name}\";"
            f' alter role "{{{{name}}}}" set role "{name}"',
        )


class VmTestbed(Testbed):
    """k3s and OpenBao in a NixOS VM test, with real NixOS images that Nix built beforehand."""

    def __init__(self, address: str, bundles: Path, directory: Path) -> None:
        super().__init__(address, "bao", directory)
        self._bundles = bundles

    def bundle(self, node: str) -> Path:
        return self._bundles / node
