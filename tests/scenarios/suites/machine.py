"""A native pod gives its units what a machine does, and they fail as they do under systemd."""

from collections.abc import Iterator

import pytest

from scenarios import claims
from scenarios.kube import Node, Pod, create_namespace
from scenarios.support import contains, equal, eventually, refuted, run
from scenarios.testbed import Testbed

pytestmark = pytest.mark.cluster


@pytest.fixture(scope="module", params=["baseline", "restricted"])
def pod(testbed: Testbed, request: pytest.FixtureRequest) -> Iterator[Pod]:
    create_namespace(f"machine-{request.param}", request.param)
    node = testbed.deploy(f"machine-{request.param}")
    node.wait("main")
    yield node.pod("main")
    claims.remove(node)


def sh(pod: Pod, script: str, unit: str = "app") -> str:
    return pod.exec("pod-init", "exec", unit, "sh", "-ec", script, container=unit)


def logs_through_syslog(pod: Pod, text: str) -> None:
    sh(pod, f"logger -t probe {text}")
    eventually(lambda: contains(pod.logs("app"), f"\nprobe: {text}\n"), 30)
    assert text not in pod.logs("bound")


def test_a_failed_oneshot_runs_once_and_leaves_the_pod_ready(pod: Pod) -> None:
    contains(pod.logs("notify"), "notify.service has failed: exit-code")
    contains(sh(pod, "systemctl --failed"), "notify.service: failed")
    equal(sh(pod, "cat /var/cache/app/sent"), "mail\n")
    equal(pod.now().restarts("notify"), 0)


def test_the_cluster_gives_variables_and_a_token(pod: Pod) -> None:
    contains(pod.logs("app"), "given: cluster unit none\n")
    script = "test -s /var/run/secrets/cloud/token; cat /var/run/app/config"
    equal(sh(pod, script), "made\n")


def test_syslog_outlasts_a_restart_of_either_end(pod: Pod) -> None:
    logs_through_syslog(pod, "first")
    pod.kill("syslog")
    logs_through_syslog(pod, "second")
    pod.kill("app")
    eventually(lambda: logs_through_syslog(pod, "third"))
    pod.kill("app")
    eventually(lambda: logs_through_syslog(pod, "fourth"))


def test_a_private_tmp_is_on_disk_and_empty_at_each_start(pod: Pod) -> None:
    pod.await_ready()
    equal(sh(pod, "stat -c %a /tmp /var/tmp"), "1777\n1777\n")
    assert "tmpfs" not in sh(pod, "grep ' /tmp ' /proc/mounts")
    sh(pod, "mkdir /tmp/upload; touch /tmp/upload/part /var/tmp/part")
    sh(pod, "systemctl restart app")
    equal(sh(pod, "find /tmp /var/tmp -mindepth 1"), "")


def test_a_scratch_directory_has_its_owner_and_mode(pod: Pod) -> None:
    equal(sh(pod, "touch /etc/app/new; stat -c '%a %U' /etc/app"), "750 app\n")
    with refuted("/etc/new"):
        sh(pod, "touch /etc/new")


def test_bound_paths_show_the_state_and_the_store(pod: Pod) -> None:
    sh(pod, "touch /tmp/out/file; systemctl restart bound", "bound")
    equal(sh(pod, "ls /var/lib/app/out"), "file\nmotto\n")
    equal(sh(pod, "cat /var/lib/app/out/motto"), "from the store")


def test_each_connection_gets_an_instance(pod: Pod) -> None:
    slow = "(sleep 2; echo slow) | nc 127.0.0.1 7000"
    script = f"{slow} & sleep 0.5; echo quick | nc 127.0.0.1 7000; wait"
    equal(sh(pod, script), "hello quick\nhello slow\n")


def test_old_files_are_cleaned(pod: Pod) -> None:
    script = """cd /var/cache/app; mkdir past kept; touch young
        touch -d 2001-01-01 old past/old past kept/old kept
        systemd-tmpfiles --clean; find . -mindepth 1 | sort"""
    equal(sh(pod, script).split(), ["./kept", "./kept/old", "./sent", "./young"])


def test_a_tool_that_needs_a_machine_fails_loudly(pod: Pod) -> None:
    equal(sh(pod, "journalctl 2>/dev/null || echo $?"), "1\n")
    eventually(lambda: contains(pod.logs("app"), "journalctl: it needs the daemons"))


def test_a_killed_job_is_cleared_up_and_reported(pod: Pod) -> None:
    sh(pod, "systemctl start --no-block backup")
    eventually(lambda: contains(sh(pod, "systemctl list-jobs"), "start running"))
    pod.kill("backup")
    eventually(lambda: contains(pod.logs("backup"), "maintenance off: signal KILL"))
    eventually(lambda: contains(pod.logs("alert"), "alert for backup.service"))
    assert "backup.service starts" not in pod.logs("backup")


def test_a_lost_sandbox_is_a_boot(pod: Pod) -> None:
    sh(pod, "touch /run/own/stale /dev/shm/stale /var/lib/app/kept")
    before = pod.now().restarts("app")
    labels = f'labels."io.kubernetes.pod.uid"=={pod.uid},labels."io.cri-containerd.kind"==sandbox'
    for sandbox in run("ctr", "containers", "list", "--quiet", labels).split():
        run("ctr", "tasks", "kill", "--signal=KILL", sandbox)
    eventually(lambda: equal(pod.now().restarts("app") > before, True))
    pod.await_ready()
    eventually(lambda: contains(pod.logs("app"), "made\ngiven"))
    contains(pod.logs("syslog"), "as after a boot")
    script = "cat /run/app/config; find /run/own /dev/shm -type f; ls /var/lib/app/kept"
    equal(sh(pod, script), "made\n/var/lib/app/kept\n")
    logs_through_syslog(pod, "again")


def test_the_home_of_root_lasts(testbed: Testbed, pod: Pod) -> None:
    if pod.json["metadata"]["namespace"] == "machine-restricted":
        with refuted("/root"):
            sh(pod, "ls /root/key")
        return
    key = sh(pod, "cat /root/key", "keys")
    equal(sh(pod, "stat -c '%a %U' /root", "keys"), "700 root\n")
    node = Node(testbed.bundle("machine-baseline"))
    node.restart("main")
    assert node.pod("main").uid != pod.uid
    equal(sh(node.pod("main"), "cat /root/key", "keys"), key)
