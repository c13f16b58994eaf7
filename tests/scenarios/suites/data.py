"""A machine's data goes into a node, and from there into another, by the commands of the manual."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass

import pytest

from scenarios import claims
from scenarios.debian import DebianTestbed
from scenarios.deploying import Operator, create_managed_namespace
from scenarios.manual import commands
from scenarios.probe.site import Site
from scenarios.support import ROOT, contains, equal, eventually, run, steadily

pytestmark = pytest.mark.drills
MODULE = ROOT / "tests/scenarios/probe/site-data.nix"
EXPORT, IMPORT = (
    f"pod-roles data {it} configuration.nix" for it in ("export", "import")
)
FILL = """
    mkdir -p /var/lib/docker /var/lib/notes/'a b'; echo layer > /var/lib/docker/junk
    cd /var/lib/notes/'a b'; head -c 3000000 /dev/urandom > big; ln big again; ln -s big link
    chmod 640 big; touch -d 2001-01-01 big; chown -hR --reference=.. .
"""
DESCRIBE = "cd /var/lib/notes/'a b'; stat -c '%N %a %h %Y' big link; sha256sum again"


@dataclass
class State:
    testbed: DebianTestbed
    operator: Operator
    site: Site
    #: What the notes were on the machine.
    notes: str


def as_unit(operator: Operator, role: str, unit: str, script: str) -> str:
    command = ("/bin/pod-init", "exec", unit, "--", "sh", "-ec", script)
    return operator.node.pod(role).exec(*command, container=unit)


def has_the_data(operator: Operator, visits: int, notes: str) -> Site:
    site = Site(operator.node, visits)
    site.visit()
    equal(as_unit(operator, "notes", "site-notes", DESCRIBE), notes)
    equal(
        as_unit(
            operator, "notes", "site-notes", "find /var/lib/notes/ ! -uid $(id -u)"
        ),
        "",
    )
    return site


def follow(operator: Operator, heading: str) -> str:
    return operator.run("exec 2>&1\n" + commands("operations.md", heading))


@pytest.fixture(scope="module")
def state(testbed: DebianTestbed) -> Iterator[State]:
    """The volume of a pod that boots NixOS is a machine's /var/lib, with a machine's numbers."""
    machine = Operator(testbed, "data-machine", MODULE)
    machine.configure('fediversity.k8s.runtime = "systemd";')
    machine.deploy()
    site = Site(machine.node)
    site.visit()
    notes = machine.node.pod("main").sh(FILL + DESCRIBE)
    contains(machine.fails(f"{EXPORT} > none.tar", 2), "is not in a native pod")
    machine.node.stop("main")
    claims.remove(machine.node)

    create_managed_namespace("data")
    operator = Operator(testbed, "data", MODULE)
    run(
        "tar",
        "-c",
        "-C",
        machine.node.volume(),
        "-f",
        operator.directory / "machine.tar",
        ".",
    )
    contains(operator.deploy(), "The namespace denies egress")
    yield State(testbed, operator, Site(operator.node, site.visits), notes)
    claims.remove(operator.node)


def test_the_pods_count_once_against_the_quota_and_may_reach_the_api_server(
    state: State,
) -> None:
    node = state.operator.node
    used = node.get("resourcequota", "platform")["status"]["used"]
    equal((used["limits.memory"], used["requests.cpu"]), ("3Gi", "250m"))
    rule = node.get("networkpolicy", "site.egress")["spec"]["egress"][-1]
    wanted = f"{state.testbed.address}/32", 6443
    equal((rule["to"][0]["ipBlock"]["cidr"], rule["ports"][0]["port"]), wanted)


def test_an_import_replaces_nothing_unasked_and_nothing_by_half_an_archive(
    state: State,
) -> None:
    operator, fresh = state.operator, Site(state.operator.node)
    fresh.visit()
    contains(operator.fails(f"{IMPORT} < machine.tar", 2), "Pass `--replace`")
    said = operator.fails(f"head -c 20480000 machine.tar | {IMPORT} --replace", 2)
    contains(said, "nothing was imported")
    fresh.visit()


def test_a_killed_import_leaves_the_old_data_and_no_unit_stopped(state: State) -> None:
    operator = state.operator
    staging = "ls -d /var/lib/postgresql/.pod-roles.import"
    in_pod = f"kubectl exec deployment/site -c postgresql -- /bin/pod-init exec postgresql -- {staging}"
    operator.run(f"""
        mkfifo half; {IMPORT} postgresql --replace < half & tool=$!
        exec 3> half; head -c -10240 machine.tar >&3
        for _ in $(seq 120); do {in_pod} && break; sleep 1; done
        {in_pod}; kill -KILL $tool
    """)
    Site(operator.node, visits=2).visit()
    eventually(lambda: operator.fails(in_pod, 2))


def test_the_data_of_a_machine_comes_in(state: State) -> None:
    said = follow(state.operator, "Move a machine's data in")
    contains(said, "no unit declares them:\n  /var/lib/docker\n")
    state.site = has_the_data(state.operator, state.site.visits, state.notes)


def invocations(operator: Operator) -> dict[str, str]:
    show = ("/bin/systemctl", "show", "--property=InvocationID")
    units = dict.fromkeys(
        ["postgresql", "redis-site", "nginx", "phpfpm-site", "site-client"], "main"
    )
    return {
        unit: operator.node.pod(role).exec(*show, unit, container=unit)
        for unit, role in (units | {"site-notes": "notes"}).items()
    }


def test_an_export_stops_only_the_units_that_write_its_directories(
    state: State,
) -> None:
    operator, before = state.operator, invocations(state.operator)
    operator.run(f"{EXPORT} postgresql --output database.tar")
    after = invocations(operator)
    equal([it for it in before if before[it] != after[it]], ["postgresql"])
    names = operator.run("tar -tf database.tar").split()
    assert "var/lib/postgresql/17/PG_VERSION" in names
    # PostgreSQL has this file until it has shut down.
    equal(
        [it for it in names if it.endswith("postmaster.pid") or "postgresql" not in it],
        [],
    )
    state.site.visit()


def test_a_killed_export_leaves_no_unit_stopped(state: State) -> None:
    operator, main = state.operator, state.operator.node.pod("main")
    operator.run(f"""
        mkfifo stuck; exec 3<> stuck
        {EXPORT} postgresql >&3 2> export.log & echo $! > pid
        head -c 1 <&3
        sleep 600 <&3 >&3 2>&3 & echo $! >> pid
    """)
    try:
        contains(
            main.logs("postgresql").splitlines()[-1], "waits for the end of an export"
        )
        steadily(lambda: equal(main.now().is_ready, True), 8)
    finally:
        operator.run("kill -KILL $(cat pid)")
    state.site.visit()


def test_a_backup_restores_into_an_empty_namespace(state: State) -> None:
    follow(state.operator, "Back up")
    create_managed_namespace("data-restored")
    new = Operator(state.testbed, "data-restored", MODULE)
    shutil.copy(state.operator.directory / "site.tar", new.directory)
    follow(new, "Restore")
    has_the_data(new, state.site.visits, state.notes)
    state.site.visit()

    follow(new, "Remove a node")
    eventually(lambda: equal(new.node.get("all,pvc,roles")["items"], []))


def test_root_gives_the_files_of_a_machine_their_owners(state: State) -> None:
    claims.remove(state.operator.node)
    new = Operator(state.testbed, "data-baseline", MODULE)
    new.configure("""
        fediversity.k8s.podSecurity = "baseline";
        fediversity.podRoles.mainUnits = [ "site-root" ];
        systemd.services.site-root = { script = "true"; serviceConfig.Type = "oneshot"; };
    """)
    try:
        new.deploy()
        new.run(
            f"{IMPORT} /var/lib docker --replace --input {state.operator.directory}/machine.tar"
        )
        has_the_data(new, 1, state.notes)
        owners = as_unit(
            new,
            "main",
            "site-root",
            "cd /var/lib; stat -c %U docker/junk postgresql/17/PG_VERSION redis-site/*",
        )
        equal(set(owners.split()), {"root", "postgres", "redis-site"})
        contains(new.run(f"{EXPORT} | tar -t"), "var/lib/docker/junk\n")
    finally:
        claims.remove(new.node)
