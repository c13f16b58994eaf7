"""NixOS's own module of restic, and a major upgrade of PostgreSQL, as the manual has them."""

import os
import subprocess
from collections.abc import Iterator

import pytest

from scenarios import claims
from scenarios.debian import DebianTestbed
from scenarios.deploying import DEPLOY, Operator
from scenarios.kube import create_namespace
from scenarios.manual import blocks, commands
from scenarios.probe.site import Site
from scenarios.support import ROOT, contains, equal, eventually, http, run

pytestmark = pytest.mark.apps
PAGE, UPGRADE, BACKUP = (
    "operations.md",
    "A major upgrade of PostgreSQL",
    "Back up off the cluster",
)
NODE = """
  fediversity.k8s = { runtime = "native"; podSecurity = "restricted"; served.ports.http.port = 80; };
"""


@pytest.fixture(scope="module")
def operator(testbed: DebianTestbed) -> Iterator[Operator]:
    create_namespace("backups", "restricted")
    operator = Operator(testbed, "backups", ROOT / "tests/scenarios/probe/site.nix")
    operator.configure(NODE + "services.postgresql.package = pkgs.postgresql_15;")
    operator.deploy()
    sql(operator, "create table notes as select 'kept in 15' as note")
    yield operator
    claims.remove(operator.node)


def sql(operator: Operator, statement: str) -> str:
    psql = (
        "/bin/pod-init",
        "exec",
        "postgresql",
        "--",
        "psql",
        "-At",
        "site",
        "-c",
        statement,
    )
    return operator.node.pod("main").exec(*psql, container="postgresql").strip()


def test_postgresql_goes_to_its_next_major_version_with_its_data(
    operator: Operator,
) -> None:
    operator.configure(NODE + blocks(PAGE, UPGRADE, "nix")[0])
    contains(operator.fails(DEPLOY, 1), "error[new-major-version]")
    operator.run(commands(PAGE, UPGRADE))
    equal(sql(operator, "show server_version")[:3], "17.")
    equal(sql(operator, "select note from notes"), "kept in 15")
    Site(operator.node).visit()


def test_restic_takes_a_dump_to_a_server_outside_the_cluster(
    operator: Operator,
) -> None:
    usr = operator.testbed.tools / "debian-apps/usr"
    libraries = usr / "lib/x86_64-linux-gnu"
    loader = [libraries / "ld-linux-x86-64.so.2", "--library-path", libraries]
    address, store = (
        f"{operator.testbed.address}:8333",
        operator.directory / "repositories",
    )
    serve = [
        usr / "bin/restic-rest-server",
        "--no-auth",
        "--listen",
        address,
        "--path",
        store,
    ]
    with subprocess.Popen([*loader, *serve], stdout=subprocess.DEVNULL) as server:
        try:
            [module] = blocks(PAGE, BACKUP, "nix")
            operator.configure(
                NODE + module.replace("https://backup.example.org", f"http://{address}")
            )
            password = operator.directory / "restic-password"
            password.write_text(os.urandom(16).hex())
            operator.run(commands(PAGE, BACKUP))
            eventually(lambda: http(f"http://{address}/site/config"), 10)
        finally:
            server.kill()
    restic = [
        usr / "bin/restic",
        "--no-cache",
        "--repo",
        store / "site",
        "--password-file",
        password,
    ]
    contains(run(*loader, *restic, "dump", "latest", "site.sql"), "kept in 15")
