"""How manifests may differ from those of the last release, which `tests/data/release` holds."""

import re
from collections.abc import Iterator

from scenarios.kube import Json

POD = r"Deployment/[^/]+/spec/template/spec"
#: The fields that differ on purpose. An entry of a list goes by its name, if it has one.
ALLOWED = [
    # The arguments of `pod-init`.
    rf"{POD}/(initC|c)ontainers/[^/]+/(command|args|\w+Probe/exec/command)/\d+",
    # What fits the pods to a cluster: their architecture, their spread, and the time to start.
    rf"{POD}/nodeSelector/kubernetes.io/arch",
    rf"{POD}/topologySpreadConstraints/.+",
    r"Deployment/[^/]+/spec/progressDeadlineSeconds",
    # The agent asks for the memory that it needs, and a replica may make its Lease.
    rf"{POD}/initContainers/openbao/resources/requests/memory",
    r"Role/[^/]+\.restarts/rules/0/verbs/\d",
    # What lets a unit wait for one of another pod.
    r"(ConfigMap/[^/]+\.versions|Service/[^/]+-link)/.+",
    rf"{POD}/(volumes/versions|containers/node/(env/POD_VERSION|volumeMounts//run/pod-versions))/.+",
    # A rule with no source admits anyone on each network plugin, and `0.0.0.0/0` does not.
    r"NetworkPolicy/[^/]+/spec/ingress/0/from/0/ipBlock/cidr",
]


def identities(objects: list[Json]) -> dict[str, object]:
    """What must stay for an apply to replace the running objects: their names and selectors."""
    return {
        "{kind}/{metadata[namespace]}/{metadata[name]}".format(**each): [
            each.get("spec", {}).get(field) for field in ("selector", "podSelector")
        ]
        for each in objects
    }


def fields(path: str, value: object) -> Iterator[tuple[str, object]]:
    if isinstance(value, dict) and value:
        for key, inner in value.items():
            yield from fields(f"{path}/{key}", inner)
    elif isinstance(value, list) and value:
        for index, inner in enumerate(value):
            key = index
            if isinstance(inner, dict):
                key = inner.get("mountPath", inner.get("name", index))
            yield from fields(f"{path}/{key}", inner)
    else:
        yield path, value


def differences(old: list[Json], new: list[Json]) -> list[str]:
    """Those that are not allowed. Both sets of objects were generated with the same tag."""
    before, after = (
        dict(
            field
            for each in objects
            for field in fields(f"{each['kind']}/{each['metadata']['name']}", each)
        )
        for objects in (old, new)
    )
    return [
        f"{path}: {before.get(path)!r} became {after.get(path)!r}"
        for path in sorted(before.keys() | after.keys())
        if before.get(path) != after.get(path)
        and not any(re.fullmatch(allowed, path) for allowed in ALLOWED)
    ]
