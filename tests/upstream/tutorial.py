"""Runs the commands of `docs/getting-started.md`. The last line that it prints is the outcome."""

import json
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

from scenarios.manual import Terminal, commands
from scenarios.support import ROOT, contains, equal, eventually, http, run

from upstream import outside
from upstream.stand_ins import DEBIAN, HERE

PAGE, HOST, PASSWORD = "getting-started.md", "feeds.example.org", "secret-of-sops"
#: Before each build, this provides the stand-ins of its packages.
NIX = """#!{python}
import os, sys
from upstream import stand_ins
for word in sys.argv:
    if word.endswith(".drv^out"):
        stand_ins.build(word.removesuffix("^out"))
os.execv("{nix}", sys.argv)
"""
#: What the reader's surroundings would be. Each order renews, since Pebble's certificates last years.
SURROUNDINGS = """
  security.acme.defaults = {{ server = "https://{address}:14000/dir"; }};
  security.acme.certs."{host}".validMinDays = 99999;
  systemd.services."acme-order-renew-{host}".environment.LEGO_CA_CERTIFICATES = "${{./pebble.crt}}";
  services.postfix.settings.main.relayhost = [ "[{address}]:{smtp}" ];
"""


def prepare(directory: Path) -> Terminal:
    programs = directory / "bin"
    programs.mkdir()
    (programs / "pod-roles").symlink_to(f"{os.environ['POD_ROLES']}/bin/pod-roles")
    (programs / "sops").symlink_to(DEBIAN / "usr/bin/sops")
    scripts = {
        "nix": NIX.format(python=sys.executable, nix=shutil.which("nix")),
        "age-keygen": f'#!/bin/sh\nexec {" ".join(outside.debian("age-keygen"))} "$@"\n',
    }
    for name, text in scripts.items():
        (programs / name).write_text(text)
        (programs / name).chmod(0o755)

    page = (ROOT / "docs" / PAGE).read_text()
    machine, cluster = re.findall(r"```nix\n(.*?)```", page, re.DOTALL)[:2]
    equal(machine, (ROOT / "examples/machines/server.nix").read_text())
    (directory / "machine.nix").write_text(machine)
    ours = f'pod-roles = "{os.environ["POD_ROLES"]}"; pod-init = "{os.environ["POD_INIT"]}";'
    (directory / "configuration.nix").write_text(
        f"{{\n  imports = [ ./machine.nix (import {HERE}/debian.nix {{ {ours} }}) ];\n"
        + cluster
        + SURROUNDINGS.format(address=outside.ADDRESS, host=HOST, smtp=outside.SMTP)
        + "}\n"
    )
    # The reader's home has their channels and their key.
    terminal = Terminal(directory, programs, "feeds")
    terminal.variables |= {"HOME": str(directory), "SOPS_AGE_KEY_FILE": "own.txt"}
    (directory / ".nix-defexpr").symlink_to(Path.home() / ".nix-defexpr")
    secret = f"ADMIN_USERNAME=admin\nADMIN_PASSWORD={PASSWORD}\n"
    (directory / "secrets.yaml").write_text(f"miniflux: {json.dumps(secret)}\n")
    terminal.run(
        'age-keygen -o own.txt; sops encrypt -i --age "$(age-keygen -y own.txt)" secrets.yaml'
    )
    return terminal


def serial(terminal: Terminal, address: str) -> str:
    """That of the certificate with which the application answers, if Pebble has signed it."""
    curl = f"curl -fsS --noproxy '*' --cacert root.crt --resolve {HOST}:443:{address}"
    answer = terminal.run(
        f"{curl} -w '%{{certs}}' -u admin:{PASSWORD} https://{HOST}/v1/me"
    )
    contains(answer, '"username":"admin"')
    return re.findall(r"Serial Number:(.*)", answer)[0]


def follow(terminal: Terminal) -> None:
    def step(heading: str) -> str:
        print(heading, flush=True)
        return terminal.run("exec 2>&1\n" + commands(PAGE, heading))

    def start(unit: str) -> None:
        inside = f"kubectl exec deployment/feeds -c {unit.replace('.', '-')} --"
        terminal.run(f"{inside} /bin/systemctl start {unit}")

    def lead_name_to(service: str) -> str:
        address = terminal.run(
            f"kubectl get service {service} -o jsonpath={{.spec.clusterIP}}"
        )
        http(f"{outside.NAMES}/set-default-ipv4", json.dumps({"ip": address}).encode())
        return address

    contains(step("2. Split it"), "`sshd`")
    step("3. Give the pods their key")
    contains(step("4. Deploy"), "All pods are ready")
    modes = "kubectl get pvc -o jsonpath={..spec.accessModes[*]}"
    equal(terminal.run(modes), "ReadWriteOnce")
    address = lead_name_to("feeds-load-balancer")
    terminal.run(
        f"curl -fsSk --noproxy '*' -o root.crt https://{outside.ADDRESS}:15000/roots/0"
    )
    step("5. Look at it")
    first = eventually(lambda: serial(terminal, address), 60)

    start("report")
    eventually(lambda: contains("".join(outside.mails), "Subject: Users: 1"), 30)

    start(f"acme-order-renew-{HOST}")
    eventually(lambda: equal(serial(terminal, address) != first, True), 30)
    renewed = serial(terminal, address)
    # A new pod orders only some time after it is ready, so it has this one from the archive.
    terminal.run(
        "pod-roles data export configuration.nix --output all.tar;"
        "pod-roles data import configuration.nix --input all.tar --replace"
    )
    equal(eventually(lambda: serial(terminal, address), 30), renewed)


def main() -> None:
    directory = Path(tempfile.mkdtemp(dir=os.environ["CLUSTER_STATE"]))
    with outside.servers(directory):
        terminal = prepare(directory)
        try:
            follow(terminal)
        except Exception:
            logs = "kubectl get pods; for it in $(kubectl get pods -o name); do kubectl logs $it --all-containers --prefix --tail=30; done"
            print(
                terminal.run(f"{logs}; cat pods.nix outside.log || true"),
                flush=True,
            )
            raise
        finally:
            run(
                "kubectl",
                "delete",
                "namespace",
                "feeds",
                "--wait=false",
                "--ignore-not-found",
            )
    print("passes")


main()
