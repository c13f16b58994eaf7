"""The site that the nginx of an example's main pod serves."""

import json

from scenarios.kube import Node
from scenarios.place import Place
from scenarios.support import run


def issue_site_certificate(place: Place, domain: str) -> None:
    issued = place.bao(
        "write", "-format=json", "pki/issue/internal", f"common_name={domain}"
    )
    site = json.loads(issued)["data"]
    pem = f"{site['certificate']}\n{site['private_key']}"
    place.bao("kv", "put", "kv/site", f"certificate_and_key={pem}")
    (place.directory / "site-ca.pem").write_text(site["issuing_ca"])


def curl(place: Place, node: Node, address: str, *arguments: str) -> str:
    """Requests `https://ADDRESS` at the Service of the main pod."""
    domain = address.partition("/")[0]
    return run(
        *("curl", "--silent", "--show-error", "--fail", "--noproxy", "*"),
        *("--cacert", place.directory / "site-ca.pem"),
        *("--resolve", f"{domain}:443:{node.service_ip('main')}"),
        *(*arguments, f"https://{address}"),
    )
