"""A bare kube-apiserver on loopback. It admits and stores objects, and nothing runs them."""

import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path


class ApiServer:
    def __init__(self, directory: Path, port: int) -> None:
        self.command = [
            "kubectl",
            "--kubeconfig=/dev/null",
            f"--cache-dir={directory}/cache",
            f"--server=https://127.0.0.1:{port}",
            f"--certificate-authority={directory}/certificates/apiserver.crt",
            "--token=admin",
        ]

    def kubectl(
        self, *arguments: str, given: str = ""
    ) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [*self.command, *arguments],
            input=given,
            capture_output=True,
            text=True,
            check=False,
        )


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            for _ in range(count)
        ]
        return [each.getsockname()[1] for each in sockets]


@contextmanager
def api_server(directory: Path) -> Iterator[ApiServer]:
    client_port, peer_port, port = free_ports(3)
    etcd = f"http://127.0.0.1:{client_port}"
    (directory / "tokens.csv").write_text("admin,admin,admin,system:masters\n")
    subprocess.run(
        ["openssl", "genrsa", "-out", directory / "sa.key", "2048"], check=True
    )
    commands = [
        [
            "etcd",
            "--data-dir=etcd",
            "--unsafe-no-fsync",
            f"--listen-client-urls={etcd}",
            f"--advertise-client-urls={etcd}",
            f"--listen-peer-urls=http://127.0.0.1:{peer_port}",
        ],
        [
            "kube-apiserver",
            f"--etcd-servers={etcd}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={port}",
            "--cert-dir=certificates",
            "--token-auth-file=tokens.csv",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-account-key-file=sa.key",
            "--service-account-signing-key-file=sa.key",
        ],
    ]
    log = directory / "log"
    with ExitStack() as stack:
        output = stack.enter_context(log.open("w"))
        for command in commands:
            daemon = subprocess.Popen(
                command, cwd=directory, stdout=output, stderr=output
            )
            stack.callback(daemon.wait)
            stack.callback(daemon.kill)
        server = ApiServer(directory, port)
        deadline = time.monotonic() + 300
        while server.kubectl("get", "--raw=/readyz").returncode != 0:
            if time.monotonic() > deadline:
                raise TimeoutError(f"the API server did not start:\n{log.read_text()}")
            time.sleep(2)
        yield server
