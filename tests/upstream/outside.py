"""The servers that the tutorial needs outside the cluster: Pebble and a mail server."""

import json
import os
import socketserver
import subprocess
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from scenarios.support import run

from upstream.stand_ins import DEBIAN

ADDRESS = os.environ["CLUSTER_NODE_IP"]
#: The cluster has a network of its own, so no other program has these ports.
SMTP, NAMES = 2525, "http://localhost:8055"
mails: list[str] = []


def debian(program: str) -> list[str]:
    libraries = DEBIAN / "usr/lib/x86_64-linux-gnu"
    loader = [libraries / "ld-linux-x86-64.so.2", "--library-path", libraries]
    return [*map(str, loader), str(DEBIAN / "usr/bin" / program)]


class Smtp(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        self.wfile.write(b"220 mail\r\n")
        for line in self.rfile:
            if line.startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                mails.append(b"".join(iter(self.rfile.readline, b".\r\n")).decode())
            self.wfile.write(b"250 ok\r\n")


@contextmanager
def servers(directory: Path) -> Iterator[None]:
    """Pebble's own certificate is `pebble.crt` of the directory."""
    key, certificate = directory / "pebble.key", directory / "pebble.crt"
    new = "req -x509 -newkey rsa:2048 -nodes -subj /CN=pebble -addext"
    files = ["-keyout", key, "-out", certificate]
    run("openssl", *new.split(), f"subjectAltName=IP:{ADDRESS}", *files)
    pebble = {
        "listenAddress": f"{ADDRESS}:14000",
        "managementListenAddress": f"{ADDRESS}:15000",
        "certificate": str(certificate),
        "privateKey": str(key),
        "httpPort": 80,
        "tlsPort": 443,
    }
    (directory / "pebble.json").write_text(json.dumps({"pebble": pebble}))
    only_dns = "-http01= -https01= -tlsalpn01= -defaultIPv6= -dns01=127.0.0.1:8053 -management=127.0.0.1:8055"
    commands = [
        [*debian("pebble"), "-config=pebble.json", "-dnsserver=127.0.0.1:8053"],
        [*debian("pebble-challtestsrv"), *only_dns.split()],
    ]
    variables = os.environ | {"PEBBLE_VA_NOSLEEP": "1", "PEBBLE_WFE_NONCEREJECT": "0"}
    with ExitStack() as stack:
        log = stack.enter_context((directory / "outside.log").open("w"))
        for command in commands:
            process = subprocess.Popen(
                command, cwd=directory, env=variables, stdout=log, stderr=log
            )
            stack.enter_context(process)
            stack.callback(process.kill)
        smtp = stack.enter_context(
            socketserver.ThreadingTCPServer((ADDRESS, SMTP), Smtp)
        )
        smtp.daemon_threads = True
        threading.Thread(target=smtp.serve_forever, daemon=True).start()
        yield
