"""The API server's verdict on what `pod-roles generate` writes for each example."""

import json
from pathlib import Path

from scenarios import release
from scenarios.debian import DebianPlace
from scenarios.kube import Json, create_namespace, objects_in, pod_manifest
from scenarios.support import ROOT, equal, refuted, run

PLACES = {"cluster"}
DRY_RUN = ("--dry-run=server", "--validate=strict")


def setup(place: DebianPlace) -> list[Path]:
    outputs = []
    for example in sorted(ROOT.glob("examples/*/node.nix")):
        output = place.directory / "examples" / example.parent.name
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

    create_namespace("restricted", "restricted")
    run("kubectl", "create", "serviceaccount", "--namespace=restricted", "tested")

    admitted = 0
    for output in outputs:
        for deployment in objects_in(output / "manifests"):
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


def test_the_manifests_are_those_of_the_last_release(outputs: list[Path]) -> None:
    by_name = {output.name: output for output in outputs}
    for directory in sorted((ROOT / "tests/data/release").iterdir()):
        old = objects_in(directory)
        new = objects_in(by_name[directory.name] / "manifests")
        kept, before = release.identities(new), release.identities(old)
        equal({name: kept.get(name) for name in before}, before)
        equal((directory.name, release.differences(old, new)), (directory.name, []))

    deployment = next(each for each in new if each["kind"] == "Deployment")
    deployment["spec"]["replicas"] += 1
    with refuted("replicas"):
        equal(release.differences(old, new), [])
