"""`pod-roles deploy`, from an empty cluster to a node that is changed for better and for worse."""

import json
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack

import pytest

from scenarios import claims
from scenarios.debian import DebianTestbed
from scenarios.deploying import DEPLOY, Operator, create_managed_namespace
from scenarios.kube import create_namespace
from scenarios.probe.site import PODS, Site
from scenarios.support import ROOT, contains, equal, eventually, http, refuted, run

pytestmark = pytest.mark.cluster
MODULE = ROOT / "tests/scenarios/probe/site-native.nix"


@pytest.fixture(scope="module")
def operator(testbed: DebianTestbed) -> Iterator[Operator]:
    operator = Operator(testbed, "deploy", MODULE)
    yield operator
    claims.remove(operator.node)


def uids(operator: Operator) -> dict[str, set[str]]:
    return {pod: operator.node.uids(pod) for pod in PODS}


def test_all_that_the_cluster_lacks_is_reported_at_once(testbed: DebianTestbed) -> None:
    create_namespace("deploy-lacks", "restricted")
    operator = Operator(testbed, "deploy-lacks", MODULE)
    operator.run("kubectl create secret generic half --from-literal=a=1")
    operator.configure("""fediversity.k8s = {
      podSecurity = "baseline";
      storage.className = "fast";
      secretFiles."/run/keys/a" = { secret = "absent"; key = "token"; };
      secretFiles."/run/keys/b" = { secret = "half"; key = "b"; };
      ingress.web = { host = "example.org"; port = "http"; className = "edge"; issuer = "acme"; };
    };""")
    said = operator.fails(f"{DEPLOY} --yes --context kind-test", 1)
    for lack in (
        'The level "baseline"',
        "create secret generic absent --from-file=token=",
        "The key `b` of the Secret `half`",
        "ReadWriteOnce for the claim `site`",
        "The Ingress class `edge`",
        "The ClusterIssuer `acme`",
    ):
        contains(said, lack)
    equal((operator.node.get("all,pvc")["items"], operator.loads()), ([], 0))


def test_a_quota_that_would_refuse_the_pods_is_reported(testbed: DebianTestbed) -> None:
    create_managed_namespace("deploy-quota")
    operator = Operator(testbed, "deploy-quota", MODULE)
    operator.configure(
        'fediversity.k8s.resources.main.limits = { cpu = "2"; memory = "3Gi"; };'
    )
    said = operator.fails(f"{DEPLOY} --dry-run", 1)
    contains(said, "maximum memory usage per Pod is 2Gi")
    contains(said, "`fediversity.k8s.resources.main`")


def test_nothing_changes_without_a_yes(operator: Operator) -> None:
    said = operator.fails(DEPLOY, 2, answer="")
    contains(said, "the namespace `deploy` of the context `kind-test`? [y/N]")
    equal(operator.loads(), 0)
    with refuted("NotFound"):
        run("kubectl", "get", "namespace", "deploy")


def test_one_command_makes_the_namespace_and_ready_pods(operator: Operator) -> None:
    contains(operator.deploy(), "All pods are ready")
    labels = operator.node.get("namespace", "deploy")["metadata"]["labels"]
    equal(labels["pod-security.kubernetes.io/enforce"], "restricted")
    equal([operator.node.pod(it).is_ready for it in PODS], [True, True])
    Site(operator.node).visit()


def test_a_second_deploy_restarts_and_loads_nothing(operator: Operator) -> None:
    before = uids(operator), operator.loads()
    contains(operator.deploy(), "Nothing changes")
    # So it is for a node that something else has applied.
    operator.run("kubectl delete configmap site.deployed")
    operator.configure("services.postgresql.settings.max_connections = 50;")
    contains(operator.fails(DEPLOY, 1), "whether `postgresql` gets a new major version")
    operator.configure()
    contains(operator.deploy(), "changes nothing")
    equal((uids(operator), operator.loads()), before)


def test_a_pod_is_unready_while_its_application_fails_its_check(
    operator: Operator,
) -> None:
    main, worker = (operator.node.pod(it) for it in PODS)

    def change(ill: str, level: str, ready: bool) -> None:
        main.exec(
            "/bin/pod-init", "exec", "nginx", "--", "sh", "-c", ill, container="nginx"
        )
        command = ["/bin/pod-init", "exec", "site-worker", "--", "mv", *level.split()]
        worker.exec(*command, container="site-worker")
        eventually(
            lambda: equal([main.now().is_ready, worker.now().is_ready], [ready] * 2), 60
        )

    change(": > /run/nginx/ill", "/run/worker/level /run/worker/away", False)
    contains(main.logs("syslog"), "not ready: http://localhost:8099/ answers 500")
    change("rm /run/nginx/ill", "/run/worker/away /run/worker/level", True)


def test_only_the_pod_that_it_names_restarts(operator: Operator) -> None:
    before = uids(operator)
    operator.configure('systemd.services.site-worker.environment.LOG_LEVEL = "debug";')
    said = operator.deploy("--yes")
    contains(said, "- `site` keeps running")
    contains(
        said,
        "- `site-worker` **restarts**\n  - `$LOG_LEVEL` of `site-worker.service` changes",
    )
    eventually(lambda: equal(Site(operator.node).log_level(), "debug"))
    equal(uids(operator)["main"], before["main"])


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ("", "site-worker"),
        (
            'serviceConfig.Type = "oneshot";',
            "site-worker.service has failed (exit-code)",
        ),
    ],
    ids=["daemon", "oneshot"],
)
def test_a_unit_that_fails_ends_the_wait_with_its_log(
    operator: Operator, settings: str, reason: str
) -> None:
    script = 'lib.mkForce "sleep 1; echo no licence; exit 3"'
    operator.configure(
        f"systemd.services.site-worker = {{ script = {script}; {settings} }};"
    )
    started = time.monotonic()
    said = operator.fails(f"{DEPLOY} --yes", 1).partition("error: pod/site-worker-")[2]
    contains(said.splitlines()[0], reason)
    contains(said, "| no licence")
    # That is when the wait would end by itself.
    assert time.monotonic() < started + 600


def test_a_new_name_is_a_danger(operator: Operator) -> None:
    operator.configure('networking.hostName = lib.mkForce "shop";')
    said = operator.fails(f"{DEPLOY} --yes", 1)
    contains(
        said,
        "error[renamed-node]: the node is renamed from `deploy/site` to `deploy/shop`",
    )
    contains(operator.deploy("--dry-run --accept renamed-node"), "- `shop` is new")
    with refuted("NotFound"):
        operator.node.get("deployment", "shop")


def test_the_images_go_through_a_registry_if_there_is_one(operator: Operator) -> None:
    # The cluster has a network of its own, so no other program has this port.
    address, loads = "localhost:5000", operator.loads()
    storage = {"filesystem": {"rootdirectory": str(operator.directory / "registry")}}
    settings = operator.directory / "registry.json"
    settings.write_text(
        json.dumps({"version": 0.1, "http": {"addr": address}, "storage": storage})
    )
    with ExitStack() as stack:
        command = ["docker-registry", "serve", settings]
        registry = subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        stack.enter_context(registry)
        stack.callback(registry.kill)
        eventually(lambda: http(f"http://{address}/v2/"))
        operator.configure(f'fediversity.k8s.registry = "{address}/shop";')
        operator.deploy("--push-arg=--dest-tls-verify=false")
    contains(operator.node.pod("main").containers[0]["image"], f"{address}/shop/site:")
    equal(operator.loads(), loads)
    Site(operator.node, visits=1).visit()
