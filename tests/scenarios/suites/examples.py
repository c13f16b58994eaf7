"""The API server's verdict on what `pod-roles generate` writes for each example."""

import json
from pathlib import Path

from scenarios.debian import DebianPlace
from scenarios.kube import Json, pod_manifest
from scenarios.support import ROOT, refuted, run

PLACES = {"cluster"}
DRY_RUN = ("--dry-run=server", "--validate=strict")


def setup(place: DebianPlace) -> list[Path]:
    outputs = []
    for example in sorted(ROOT.glob("examples/*/node.nix")):
        output = place.directory / f"example-{example.parent.name}"
        run(
            place.programs / "pod-roles",
            "generate",
            example,
            "--output",
            output,
            "--tag=test",
        )
        namespace = json.loads((output / "plan.json").read_text())["k8s"]["namespace"]
        manifest = run(
            "kubectl", "create", "namespace", namespace, "--dry-run=client", "-ojson"
        )
        run("kubectl", "apply", "-f-", stdin=manifest)
        outputs.append(output)
    return outputs


def test_the_api_server_accepts_every_example(outputs: list[Path]) -> None:
    for output in outputs:
        run("sh", output / "apply.sh", *DRY_RUN)

    misspelt = (
        (outputs[0] / "manifests/node.yaml")
        .read_text()
        .replace("replicas:", "replica:")
    )
    with refuted("unknown field"):
        run("kubectl", "apply", "-f-", *DRY_RUN, stdin=misspelt)


def test_restricted_admits_every_service_role(outputs: list[Path]) -> None:
    def is_admitted(spec: Json) -> None:
        manifest = pod_manifest(spec | {"serviceAccountName": "tested"})
        run(
            "kubectl",
            "create",
            "--namespace=restricted",
            "-f-",
            *DRY_RUN,
            stdin=manifest,
        )

    run("kubectl", "create", "namespace", "restricted")
    run(
        "kubectl",
        "label",
        "namespace",
        "restricted",
        "pod-security.kubernetes.io/enforce=restricted",
    )
    run("kubectl", "create", "serviceaccount", "--namespace=restricted", "tested")

    admitted = 0
    for output in outputs:
        objects = run(
            "kubectl", "apply", "-k", output / "manifests", "--dry-run=client", "-ojson"
        )
        for deployment in json.loads(objects)["items"]:
            if deployment["kind"] != "Deployment":
                continue
            spec = deployment["spec"]["template"]["spec"]
            if spec["containers"][0]["name"] == "service":
                is_admitted(spec)
                admitted += 1
            else:
                with refuted("violates PodSecurity"):
                    is_admitted(spec)
    assert admitted, "no example has a service role"
