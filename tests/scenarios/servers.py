"""The secrets server and PostgreSQL, as children of the test process."""

import json
import os
import signal
import subprocess
from pathlib import Path

from scenarios.kube import Json
from scenarios.support import ROOT, eventually, http, run


def spawn(log: Path, *argv: str | Path) -> "subprocess.Popen[bytes]":
    with log.open("ab") as output:
        return subprocess.Popen(
            argv, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )


class SecretsServer:
    """OpenBao or Vault, with storage that outlasts a stop."""

    URL = "http://127.0.0.1:8200"

    def __init__(self, program: str, directory: Path) -> None:
        self.program = program
        self.config = directory / "secrets-server.json"
        data = directory / "secrets-server"
        data.mkdir(exist_ok=True)
        settings = {
            "disable_mlock": True,
            "api_addr": self.URL,
            "listener": {"tcp": {"address": "0.0.0.0:8200", "tls_disable": True}},
            "cluster_addr": "https://127.0.0.1:8201",
            "storage": {"raft": {"path": str(data), "performance_multiplier": "1"}},
        }
        self.config.write_text(json.dumps(settings))
        self._spawn()
        keys = self._call("init", secret_shares=1, secret_threshold=1)
        self.key = keys["keys"][0]
        self._unseal()

        os.environ["BAO"] = program
        for prefix in ("BAO", "VAULT"):
            os.environ[f"{prefix}_ADDR"] = self.URL
            os.environ[f"{prefix}_TOKEN"] = keys["root_token"]
        run("bash", ROOT / "nix/vm-test/prepare-openbao.sh", "kubernetes")

    def _call(self, verb: str, **arguments: object) -> Json:
        return dict(
            json.loads(
                http(f"{self.URL}/v1/sys/{verb}", json.dumps(arguments).encode())
            )
        )

    def _spawn(self) -> None:
        log = self.config.with_suffix(".log")
        self.process = spawn(log, self.program, "server", "-config", self.config)
        eventually(lambda: http(f"{self.URL}/v1/sys/seal-status"))

    def _unseal(self) -> None:
        self._call("unseal", key=self.key)
        # The answer is an error until the server has elected itself.
        eventually(lambda: http(f"{self.URL}/v1/sys/health"))

    def start(self) -> None:
        self._spawn()
        self._unseal()

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()


class Postgres:
    """Takes the password `postgres` of the superuser `postgres` at every address."""

    def __init__(self, directory: Path) -> None:
        # PostgreSQL refuses to run as root.
        as_nobody = ("unshare", "--map-user=65534", "--map-group=65534")
        data, password = directory / "postgres", directory / "postgres-password"
        password.write_text("postgres")
        settings = (
            "--no-sync",
            "--no-locale",
            "--encoding=UTF8",
            "--auth=scram-sha-256",
        )
        run(
            *as_nobody,
            "initdb",
            *settings,
            "--username=postgres",
            "--pwfile",
            password,
            data,
        )
        (data / "pg_hba.conf").write_text("host all all all scram-sha-256\n")
        self.process = spawn(
            directory / "postgres.log",
            *(*as_nobody, "postgres", "-D", data, "-F", "-h", "0.0.0.0", "-k", ""),
        )
        eventually(lambda: self.sql("select 1", "postgres"))

    def sql(self, statement: str, database: str) -> str:
        return psql(f"postgres://postgres:postgres@127.0.0.1/{database}", statement)

    def stop(self) -> None:
        # SIGTERM would wait for the clients.
        self.process.send_signal(signal.SIGINT)
        self.process.wait()


class Servers:
    """Both servers, with the one set up to issue logins of the other."""

    def __init__(self, secrets_program: str, directory: Path) -> None:
        self.secrets = SecretsServer(secrets_program, directory)
        self.postgres = Postgres(directory)
        run(
            secrets_program,
            "write",
            "database/config/postgres",
            "plugin_name=postgresql-database-plugin",
            "connection_url=postgres://postgres:postgres@127.0.0.1/postgres?sslmode=disable",
            "allowed_roles=*",
        )


def psql(url: str, statement: str) -> str:
    return run("psql", "-XAtq", "--no-password", url, "--command", statement).strip()
