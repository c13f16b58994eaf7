"""What the main pod of `split.nix` keeps on its volume."""

from scenarios.kube import Pod
from scenarios.support import equal

STATE = "/var/lib/probe"
#: Makes files of the service's user, with a record of their contents.
FILL = """
    mkdir /var/lib/owned; cd /var/lib/owned
    head -c 4000000 /dev/urandom > data; sha256sum data > sum
    chown -R probe-owner:probe-owner .
"""


def is_whole(pod: Pod) -> None:
    equal(pod.sh("cd /var/lib/owned && sha256sum -c sum || true"), "data: OK\n")


def ledger(pod: Pod, container: str = "node") -> list[str]:
    return pod.exec("cat", f"{STATE}/ledger", container=container).splitlines()


def never_ran_twice(pod: Pod, container: str = "node") -> None:
    """Each run of the writer ended before the next began."""
    lines = ledger(pod, container)
    runs = [line.split()[1] for line in lines if line.startswith("start")]
    equal(
        lines, [f"{event} {each}" for each in runs for event in ("start", "stop")][:-1]
    )
