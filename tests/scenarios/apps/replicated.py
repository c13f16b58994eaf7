"""PostgreSQL outside the node, as an operator of the cluster runs it: TLS, a synchronous standby,
and a Service that leads to the primary."""

import json
import signal
import socket
import subprocess
from pathlib import Path

from scenarios.debian import DebianTestbed
from scenarios.servers import psql, spawn
from scenarios.support import equal, eventually, run

# PostgreSQL refuses to run as root.
AS_NOBODY = ("unshare", "--map-user=65534", "--map-group=65534")


def certificate(stem: Path, host: str) -> str:
    flags = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=pg"
    crt, key = stem.with_suffix(".crt"), stem.with_suffix(".key")
    run(
        "openssl",
        *flags.split(),
        "-addext",
        f"subjectAltName=DNS:{host}",
        "-keyout",
        key,
        "-out",
        crt,
    )
    return crt.read_text()


class Replicated:
    def __init__(self, testbed: DebianTestbed, namespace: str) -> None:
        self.address, self.namespace = testbed.address, namespace
        self.host = f"pg-rw.{namespace}.svc"
        self.directory = testbed.directory / f"{namespace}-postgres"
        self.servers: list[tuple[int, subprocess.Popen[bytes]]] = []
        first = self.directory / "0"
        run(
            *AS_NOBODY,
            "initdb",
            "--no-sync",
            "--no-locale",
            "-EUTF8",
            "-Upostgres",
            first,
        )
        (first / "pg_hba.conf").write_text(
            "hostnossl all,replication postgres 127.0.0.1/32 trust\nhostssl all all all scram-sha-256\n"
        )
        self.authority = certificate(first / "server", self.host)
        self._start("-csynchronous_standby_names=*")
        run(
            *AS_NOBODY,
            "pg_basebackup",
            "-R",
            "-N",
            "-cfast",
            "-d",
            self._url(),
            "-D",
            self.directory / "1",
        )
        self._start()
        eventually(
            lambda: equal(
                self.sql("select sync_state from pg_stat_replication"), "sync"
            )
        )
        self._publish()

    def _url(self, index: int = 0) -> str:
        return f"postgres://postgres@127.0.0.1:{self.servers[index][0]}/postgres?sslmode=disable"

    def _start(self, *options: str) -> None:
        with socket.create_server(("", 0)) as free:
            port = free.getsockname()[1]
        data = self.directory / str(len(self.servers))
        listen = ("-F", "-l", "-h", "0.0.0.0", "-k", "", "-p", str(port))
        self.servers.append(
            (
                port,
                spawn(
                    data.with_suffix(".log"),
                    *AS_NOBODY,
                    "postgres",
                    "-D",
                    data,
                    *listen,
                    *options,
                ),
            )
        )
        eventually(lambda: psql(self._url(-1), "select 1"))

    def _apply(self, *objects: dict[str, object]) -> None:
        run(
            "kubectl",
            "--namespace",
            self.namespace,
            "apply",
            "-f-",
            stdin="\n".join(map(json.dumps, objects)),
        )

    def _publish(self) -> None:
        self._apply(
            {
                "apiVersion": "v1",
                "kind": "Service",
                "metadata": {"name": "pg-rw"},
                "spec": {"ports": [{"port": 5432}]},
            },
            {
                "apiVersion": "discovery.k8s.io/v1",
                "kind": "EndpointSlice",
                "metadata": {
                    "name": "pg-rw",
                    "labels": {"kubernetes.io/service-name": "pg-rw"},
                },
                "addressType": "IPv4",
                "ports": [{"name": "", "port": self.servers[0][0]}],
                "endpoints": [{"addresses": [self.address]}],
            },
        )

    def sql(self, statement: str) -> str:
        return psql(self._url(), statement)

    def secret(self, name: str, values: dict[str, str]) -> None:
        self._apply(
            {
                "apiVersion": "v1",
                "kind": "Secret",
                "metadata": {"name": name},
                "stringData": values,
            }
        )

    def set_password(self, role: str, password: str) -> None:
        self.sql(f"alter role {role} password $p${password}$p$")
        self.secret(f"pg-{role}", {"username": role, "password": password})

    def fail_over(self) -> None:
        _, primary = self.servers.pop(0)
        primary.send_signal(signal.SIGQUIT)
        primary.wait()
        self.sql("select pg_promote()")
        self._publish()

    def stop(self) -> None:
        for _, process in self.servers:
            process.send_signal(signal.SIGQUIT)
            process.wait()
