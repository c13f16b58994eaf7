"""Where the scenarios run: on the machine of a one-node cluster, with the servers beside it."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from scenarios.kube import Node
from scenarios.servers import Servers
from scenarios.support import ROOT, run


class Place(ABC):
    #: The word for the place in a suite's `PLACES`.
    name: str

    def __init__(self, address: str, secrets_program: str, directory: Path) -> None:
        #: Where pods reach this machine.
        self.address = address
        #: For files that go with the run.
        self.directory = directory
        self._secrets_program = secrets_program
        self._started: Servers | None = None
        # Keeps other suites from the secrets server while one starts it or has stopped it.
        self._secrets_lock = threading.RLock()

    def _servers(self) -> Servers:
        """They start when a suite first needs them."""
        if self._started is None:
            with self._secrets_lock:
                self._started = self._started or Servers(
                    self._secrets_program, self.directory
                )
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
        node = Node(bundle)
        with ExitStack() as stack:
            if Path(node.bundle["deployment"], "openbao").exists():
                self._servers()
                stack.enter_context(self._secrets_lock)
            run("bash", ROOT / "nix/vm-test/deploy.sh", bundle)
        return node

    def bao(self, *arguments: str) -> str:
        with self._secrets_lock:
            return run(self._servers().secrets.program, *arguments)

    @contextmanager
    def secrets_server_stopped(self) -> Iterator[None]:
        with self._secrets_lock:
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


class VmPlace(Place):
    """k3s and OpenBao in a NixOS VM test, with real NixOS images that Nix built beforehand."""

    name = "vm"

    def __init__(self, address: str, bundles: Path, directory: Path) -> None:
        super().__init__(address, "bao", directory)
        self._bundles = bundles

    def bundle(self, node: str) -> Path:
        return self._bundles / node
