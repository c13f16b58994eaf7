"""The node of examples/lldap, seen from outside, and the claims on its readers."""

import json
from dataclasses import dataclass

from scenarios.kube import Node, Pod
from scenarios.support import contains, equal, eventually, run
from scenarios.testbed import Testbed

BASE = "dc=example,dc=org"
SECRETS = {
    "jwt_secret": "the key of the tokens",
    "key_seed": "the seed of the key",
    "admin_password": 'the "admin\'s" $password',
    "bind_password": "the first bind password",
}


def user_dn(user: str) -> str:
    return f"uid={user},ou=people,{BASE}"


def ldap(
    program: str,
    address: str,
    *arguments: str,
    user: str = "admin",
    password: str = SECRETS["admin_password"],
    stdin: str | None = None,
) -> str:
    """Runs a client of OpenLDAP. It has an IP address, so it leaves the certificate to the readers."""
    connection = (
        "-x",
        "-H",
        f"ldaps://{address}:6360",
        "-D",
        user_dn(user),
        "-w",
        password,
    )
    return run(
        "env", "LDAPTLS_REQCERT=allow", program, *connection, *arguments, stdin=stdin
    )


@dataclass
class Directory:
    testbed: Testbed
    node: Node

    @staticmethod
    def prepare(testbed: Testbed) -> None:
        testbed.bao(
            "kv",
            "put",
            "kv/lldap",
            *(f"{key}={value}" for key, value in SECRETS.items()),
        )
        testbed.database("lldap")

    def allow_certificate(self, role: str, *settings: str) -> None:
        """Makes a PKI role that signs only the name of the role's Service."""
        name = f"{self.node.object_name(role)}.{self.node.namespace}.svc.cluster.local"
        domain = (f"allowed_domains={name}", "allow_bare_domains=true")
        self.testbed.bao("write", f"pki/roles/{role}", *domain, "ttl=24h", *settings)

    def sign_with_another_authority(self, role: str) -> None:
        """Replaces the role's pod with one whose certificate no client should take."""
        other = ("common_name=other-ca", "issuer_name=other", "ttl=48h")
        self.testbed.bao("write", "pki/root/generate/internal", *other)
        self.allow_certificate(role, "issuer_ref=other")
        self.node.kubectl("delete", "pod", self.node.pod(role).name)
        self.node.wait(role)

    @property
    def address(self) -> str:
        return self.node.service_ip("lldap")

    def only_ldaps_is_served(self) -> None:
        service = self.node.get("service", self.node.object_name("lldap"))
        equal([port["port"] for port in service["spec"]["ports"]], [6360])

    def published(self) -> object:
        return json.loads(self.testbed.bao("read", "-format=json", "kv/data/roles"))[
            "data"
        ]["data"]

    def await_moderators(self, *users: str) -> None:
        eventually(lambda: equal(self.published(), {"moderators": list(users)}))


def reader_finds_bind_user(pod: Pod) -> None:
    """The unit of `reader.nix` has nothing but the coordinates of the contract."""
    found = pod.sh("systemctl start probe-reader; cat /run/probe-reader.ldif")
    contains(found, f"dn: {user_dn('authelia-bind')}")
