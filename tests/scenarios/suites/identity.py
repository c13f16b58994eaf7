"""The real lldap and the real authelia, each as a role."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import pytest

from scenarios import claims
from scenarios.apps.lldap import (
    SECRETS,
    Directory,
    ldap,
    reader_finds_bind_user,
    user_dn,
)
from scenarios.apps.site import curl, issue_site_certificate
from scenarios.kube import Json, Pod
from scenarios.support import contains, equal, eventually, http, refuted
from scenarios.testbed import Testbed

pytestmark = pytest.mark.vm
PORTAL = "auth.example.org"


@pytest.fixture(scope="module")
def directory(testbed: Testbed) -> Iterator[Directory]:
    Directory.prepare(testbed)
    testbed.database("authelia")
    keys = ("reset_secret", "session_secret", "storage_key")
    testbed.bao(
        "kv", "put", "kv/authelia", *(f"{key}=the {key} of authelia" for key in keys)
    )
    issue_site_certificate(testbed, PORTAL)

    directory = Directory(testbed, testbed.deploy("identity"))
    for role in ("lldap", "authelia"):
        directory.allow_certificate(role)
    directory.node.wait("main", "lldap")
    yield directory
    claims.remove(directory.node)


@contextmanager
def web_interface(pod: Pod) -> Iterator[str]:
    """Its URL, through a forwarded port: lldap serves HTTP on the loopback address only."""
    namespace = pod.json["metadata"]["namespace"]
    command = ["kubectl", "--namespace", namespace, "port-forward", pod.name, ":17170"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as forward:
        try:
            assert forward.stdout
            # Forwarding from 127.0.0.1:PORT -> 17170
            yield f"http://{forward.stdout.readline().split()[2]}"
        finally:
            forward.terminate()


def post(url: str, body: Json, token: str = "") -> Json:
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {token}"}
    return dict(json.loads(http(url, json.dumps(body).encode(), headers)))


def token_from(pod: Pod) -> str:
    login = {"username": "admin", "password": SECRETS["admin_password"]}
    with web_interface(pod) as url:
        return str(post(f"{url}/auth/simple/login", login)["token"])


def graphql(pod: Pod, token: str, query: str) -> Json:
    with web_interface(pod) as url:
        answer = post(f"{url}/api/graphql", {"query": query}, token)
    assert "errors" not in answer, answer
    return dict(answer["data"])


def logins_succeed(directory: Directory) -> None:
    pods = directory.node.pods("lldap")
    equal(len(pods), 2)
    for address in (directory.address, *(pod.ip for pod in pods)):
        contains(ldap("ldapwhoami", address), "uid=admin")


def bind_user_logs_in(directory: Directory, password: str) -> None:
    answer = ldap(
        "ldapwhoami", directory.address, user="authelia-bind", password=password
    )
    contains(answer, user_dn("authelia-bind"))


def connected_users(testbed: Testbed, database: str) -> set[str]:
    return set(
        testbed.sql(
            f"select usename from pg_stat_activity where datname = '{database}'"
        ).split()
    )


def rotate_credential(directory: Directory, role: str) -> None:
    """Ends the role's leases. Each pod stays, and restarts its service with a new credential."""
    testbed, node = directory.testbed, directory.node
    node.wait(role)
    pods, old = node.pods(role), connected_users(testbed, role)
    assert old and all(user.startswith("v-") for user in old), (
        f"OpenBao did not issue {old}"
    )
    testbed.bao("lease", "revoke", "-sync", "-prefix", f"database/creds/{role}")

    def restarted() -> None:
        for pod in pods:
            assert pod.now().restarts(role) > pod.restarts(role)

    eventually(restarted, 300)
    node.wait(role)
    equal({pod.uid for pod in node.pods(role)}, {pod.uid for pod in pods})
    new = connected_users(testbed, role)
    assert new and new.isdisjoint(old), f"{new} after {old}"


def test_lldap_takes_a_login_at_the_service_and_at_each_pod(
    directory: Directory,
) -> None:
    eventually(lambda: logins_succeed(directory))
    with refuted("Invalid credentials"):
        ldap("ldapwhoami", directory.address, password="another password")
    contains(directory.testbed.sql("select user_id from users", "lldap"), "admin")


def test_a_replica_of_lldap_takes_the_token_of_the_other(directory: Directory) -> None:
    first, second = directory.node.pods("lldap")
    query = '{ user(userId: "admin") { id } }'
    token = token_from(first)
    equal(graphql(second, token, query), {"user": {"id": "admin"}})
    with refuted("401"):
        graphql(second, token[:-8] + "A" * 8, query)


def test_the_companions_make_the_bind_user_with_one_state(directory: Directory) -> None:
    for pod in directory.node.pods("lldap"):
        eventually(partial(has_applied, pod))
    bind_user_logs_in(directory, SECRETS["bind_password"])
    equal(
        directory.testbed.sql("select count(*) from lldap_provision.states", "lldap"),
        "1",
    )
    state = directory.testbed.sql("select data from lldap_provision.states", "lldap")
    contains(state, "user authelia-bind")
    assert SECRETS["bind_password"] not in state
    with refuted("No files found"):
        directory.node.pod("main").exec("systemctl", "cat", "lldap-provision")


def has_applied(pod: Pod) -> None:
    contains(pod.logs("lldap-companion"), "Apply complete!")


def test_a_new_credential_restarts_each_lldap_in_its_pod(directory: Directory) -> None:
    rotate_credential(directory, "lldap")
    eventually(lambda: logins_succeed(directory))


def test_a_reader_finds_the_bind_user_over_ldaps(directory: Directory) -> None:
    directory.only_ldaps_is_served()
    reader_finds_bind_user(directory.node.pod("main"))


def test_a_new_bind_password_reaches_lldap_and_its_readers(
    directory: Directory,
) -> None:
    password = "the second bind password"
    directory.testbed.bao("kv", "patch", "kv/lldap", f"bind_password={password}")
    eventually(lambda: bind_user_logs_in(directory, password))
    eventually(lambda: reader_finds_bind_user(directory.node.pod("main")))


def test_a_new_member_gets_to_openbao(directory: Directory) -> None:
    directory.await_moderators()
    pod = directory.node.pods("lldap")[0]
    token = token_from(pod)
    groups = graphql(pod, token, "{ groups { id displayName } }")["groups"]
    (group,) = (each["id"] for each in groups if each["displayName"] == "moderators")
    graphql(
        pod,
        token,
        f'mutation {{ addUserToGroup(userId: "admin", groupId: {group}) {{ ok }} }}',
    )
    directory.await_moderators("admin")


def portal_login(
    directory: Directory, password: str = SECRETS["admin_password"]
) -> None:
    """Goes through the nginx of the main pod, and leaves a row in PostgreSQL."""

    def logins() -> int:
        count = "select count(*) from authentication_logs where successful and username = 'admin'"
        return int(directory.testbed.sql(count, "authelia"))

    before = logins()
    login = json.dumps({"username": "admin", "password": password})
    answer = curl(
        directory.testbed, directory.node, f"{PORTAL}/api/firstfactor", "--json", login
    )
    equal(json.loads(answer)["status"], "OK")
    equal(logins(), before + 1)


def test_admin_logs_in_through_the_portal(directory: Directory) -> None:
    directory.node.wait("authelia")
    eventually(lambda: portal_login(directory), 300)
    with refuted("401"):
        portal_login(directory, "another password")


def test_a_new_credential_restarts_authelia_in_its_pod(directory: Directory) -> None:
    rotate_credential(directory, "authelia")
    eventually(lambda: portal_login(directory))


def test_nginx_refuses_another_authority(directory: Directory) -> None:
    directory.sign_with_another_authority("authelia")
    eventually(lambda: nginx_rejects_the_role(directory))


def nginx_rejects_the_role(directory: Directory) -> None:
    with refuted("502"):
        portal_login(directory)
    log = directory.node.pod("main").exec("journalctl", "--unit=nginx")
    contains(log, "upstream SSL certificate verify error")
