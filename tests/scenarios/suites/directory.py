"""The ldap contract, the agent and the publisher, against slapd in the role `lldap`."""

import json
from collections.abc import Iterator

import pytest

from scenarios import claims
from scenarios.apps.lldap import (
    BASE,
    SECRETS,
    Directory,
    ldap,
    reader_finds_bind_user,
    user_dn,
)
from scenarios.kube import Pod
from scenarios.support import contains, equal, eventually, refuted, steadily
from scenarios.testbed import Testbed

pytestmark = [pytest.mark.cluster, pytest.mark.xdist_group("secrets")]
PUBLISHER = "lldap-publish-roles"


@pytest.fixture(scope="module")
def directory(testbed: Testbed) -> Iterator[Directory]:
    """The role cannot start yet: OpenBao gives it no certificate."""
    Directory.prepare(testbed)
    directory = Directory(testbed, testbed.deploy("directory"))
    yield directory
    claims.remove(directory.node)


def show(pod: Pod, name: str) -> str:
    return pod.exec(
        "systemctl", "show", "--value", "--property", name, PUBLISHER
    ).strip()


def await_restarts(pod: Pod, count: int) -> None:
    """The publisher is never in the failed state on its way there."""
    wanted = int(show(pod, "NRestarts")) + count
    states = set()

    def reached() -> None:
        states.add(show(pod, "ActiveState"))
        assert int(show(pod, "NRestarts")) >= wanted

    eventually(reached)
    equal(states - {"active"}, {"activating"})


def change_moderators(directory: Directory, verb: str, user: str) -> None:
    change = (
        f"changetype: modify\n{verb}: uniqueMember\nuniqueMember: {user_dn(user)}\n"
    )
    ldap(
        "ldapmodify",
        directory.address,
        stdin=f"dn: cn=moderators,ou=groups,{BASE}\n{change}",
    )


def test_publisher_waits_for_the_role(directory: Directory) -> None:
    directory.node.wait("main")
    main = directory.node.pod("main")
    await_restarts(main, 3)
    assert main.now().is_ready
    assert not directory.node.pod("lldap").is_ready
    with refuted("No value found"):
        directory.published()

    directory.allow_certificate("lldap")
    directory.node.wait("lldap")
    directory.await_moderators("admin")
    equal(main.now().restarts("node"), 0)


def test_reader_binds_over_ldaps_from_each_pod(directory: Directory) -> None:
    directory.node.wait("other")
    directory.only_ldaps_is_served()
    for role in ("main", "other"):
        reader_finds_bind_user(directory.node.pod(role))


def test_only_readers_can_read_the_password(directory: Directory) -> None:
    main = directory.node.pod("main")
    agent = "/run/openbao-agent-ldap"
    as_nobody = ("setpriv", "--reuid=65534", "--regid=65534")
    as_reader = (*as_nobody, "--groups=openbao-agent-ldap")
    equal(
        main.exec(*as_reader, "cat", f"{agent}/secrets/bind-password"),
        SECRETS["bind_password"],
    )
    with refuted("Permission denied"):
        main.exec(*as_nobody, "--clear-groups", "cat", f"{agent}/secrets/bind-password")
    with refuted("Permission denied"):
        main.exec(*as_reader, "cat", f"{agent}/state/token")


def test_entry_follows_the_members(directory: Directory) -> None:
    change_moderators(directory, "add", "zoë")
    directory.await_moderators("admin", "zoë")
    change_moderators(directory, "delete", "zoë")
    directory.await_moderators("admin")

    def version() -> object:
        entry = json.loads(
            directory.testbed.bao("read", "-format=json", "kv/data/roles")
        )
        return entry["data"]["metadata"]["version"]

    steadily(lambda: equal(version(), 3), 6)


def test_new_password_reaches_the_readers(directory: Directory) -> None:
    main, password = directory.node.pod("main"), "the second bind password"
    invocation = show(main, "InvocationID")
    # The old password stays valid for now, so only the agent can cause the restart.
    directory.testbed.bao("kv", "patch", "kv/lldap", f"bind_password={password}")

    def restarted() -> None:
        assert show(main, "InvocationID") != invocation

    eventually(restarted)
    ldap("ldappasswd", directory.address, "-s", password, user_dn("authelia-bind"))
    change_moderators(directory, "add", "ada")
    directory.await_moderators("ada", "admin")
    eventually(lambda: reader_finds_bind_user(directory.node.pod("other")))


def test_readers_refuse_another_authority(directory: Directory) -> None:
    # The new slapd has only `admin` in the group.
    directory.sign_with_another_authority("lldap")
    eventually(lambda: contains(ldap("ldapwhoami", directory.address), "uid=admin"))

    main = directory.node.pod("main")
    with refuted("probe-reader.service failed"):
        reader_finds_bind_user(main)
    await_restarts(main, 2)
    equal(directory.published(), {"moderators": ["ada", "admin"]})
    assert main.now().is_ready
