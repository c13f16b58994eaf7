"""The site that the nginx of an example's main pod serves."""

import json

from scenarios.kube import Node
from scenarios.support import run
from scenarios.testbed import Testbed


def issue_site_certificate(testbed: Testbed, domain: str) -> None:
    issued = testbed.bao(
        "write", "-format=json", "pki/issue/internal", f"common_name={domain}"
    )
    site = json.loads(issued)["data"]
    pem = f"{site['certificate']}\n{site['private_key']}"
    testbed.bao("kv", "put", "kv/site", f"certificate_and_key={pem}")
    (testbed.directory / "site-ca.pem").write_text(site["issuing_ca"])


def curl(testbed: Testbed, node: Node, address: str, *arguments: str) -> str:
    """Requests `https://ADDRESS` at the Service of the main pod."""
    domain = address.partition("/")[0]
    return run(
        *("curl", "--silent", "--show-error", "--fail", "--noproxy", "*"),
        *("--cacert", testbed.directory / "site-ca.pem"),
        *("--resolve", f"{domain}:443:{node.service_ip('main')}"),
        *(*arguments, f"https://{address}"),
    )
