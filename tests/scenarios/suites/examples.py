"""The API server's verdict on what `pod-roles generate` writes for each example."""

import json
from pathlib import Path

import pytest

from scenarios.debian import DebianTestbed
from scenarios.kube import Json, create_namespace, objects_in, pod_manifest
from scenarios.support import ROOT, equal, refuted, run

pytestmark = pytest.mark.cluster
DRY_RUN = ("--dry-run=server", "--validate=strict")


@pytest.fixture(scope="module")
def outputs(testbed: DebianTestbed) -> list[Path]:
    outputs = []
    for example in sorted(ROOT.glob("examples/*/node.nix")):
        output = testbed.directory / "examples" / example.parent.name
        run(
            testbed.programs / "pod-roles",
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

    create_namespace("restricted", "restricted")
    run("kubectl", "create", "serviceaccount", "--namespace=restricted", "tested")

    admitted = 0
    for output in outputs:
        for deployment in objects_in(output / "manifests"):
            if deployment["kind"] != "Deployment":
                continue
            spec = deployment["spec"]["template"]["spec"]
            if spec["containers"][0]["name"] != "node":
                is_admitted(spec)
                admitted += 1
            else:
                with refuted("violates PodSecurity"):
                    is_admitted(spec)
    assert admitted, "no example has a service role"


def identity(example: str, each: Json) -> str:
    spec, metadata = each.get("spec", {}), each["metadata"]
    selector = spec.get("selector") or spec.get("podSelector") or {}
    labels = sorted(selector.get("matchLabels", selector).items())
    words = [example, each["kind"], metadata["namespace"], metadata["name"]]
    return " ".join([*words, ",".join(f"{k}={v}" for k, v in labels)]).strip()


def test_released_names_and_selectors_stay(outputs: list[Path]) -> None:
    lines = (ROOT / "tests/data/released-objects.txt").read_text().splitlines()
    released = {line for line in lines if not line.startswith("#")}
    current = {
        identity(output.name, each)
        for output in outputs
        for each in objects_in(output / "manifests")
    }
    assert released
    equal(released - current, set())
