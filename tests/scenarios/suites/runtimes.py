"""One volume goes from a pod that boots systemd to a native pod, and back."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest

from scenarios import claims
from scenarios.interrupt import kill_half_way
from scenarios.kube import Node
from scenarios.probe.site import Site
from scenarios.support import contains, equal, eventually, run, side_by_side
from scenarios.testbed import Testbed

pytestmark = pytest.mark.drills
#: Files of a user whose number differs between the runtimes.
FILL = """
    mkdir /var/lib/redis-site/bulk; cd /var/lib/redis-site/bulk
    for number in $(seq 20); do
        mkdir $number; head -c 100000 /dev/urandom > $number/data
    done
    chmod 600 1/data; chmod $mode 2/data 2; touch -d 2001-01-01 3/data
    ln 4/data linked; ln -s 5/data 'link to 5'
    chown -hR redis-site:redis-site .
"""
#: What a change of the runtime must leave as it is.
DESCRIBE = r"""
    cd /var/lib/redis-site/bulk
    export LC_ALL=C
    stat -c '%N %U:%G %a' . */ 'link to 5'
    stat -c '%N %U:%G %a %h %Y' */data linked
    sha256sum */data
"""


@dataclass
class Move:
    testbed: Testbed
    site: Site
    systemd: Node
    native: Path
    files: str
    #: A copy of the volume from before any native pod, and the visits that it holds.
    original: Path
    visits: int

    def start_again(self) -> None:
        self.systemd.stop("main")
        volume = self.systemd.volume()
        run("rm", "-r", volume)
        run("cp", "--archive", self.original, volume)
        self.site.visits = self.visits

    def to_native(self) -> None:
        self.testbed.deploy_bundle(self.native)

    def is_whole(self, container: str) -> None:
        self.systemd.wait("main")
        self.site.visit()
        equal(self.systemd.pod("main").sh(DESCRIBE, container), self.files)

    def kill_the_take_over(self, for_good: bool) -> None:
        volume = self.systemd.volume()
        directories = [volume / f"redis-site/bulk/{number}" for number in range(1, 21)]
        # Without root, pod-init looks into every directory before it copies the first file.
        if self.systemd.namespace.endswith("restricted"):
            directories = [directory / "data" for directory in directories]
        kill_half_way(directories, self.to_native, lambda: for_good and self.give_up())

    def give_up(self) -> None:
        """Returns when the kubelet would no longer start a container of the main pod again."""
        pod = self.systemd.pod("main")
        self.systemd.scale("main", 0)

        def is_stopping() -> None:
            # The kubelet drops the later events of a pod with many containers.
            if task := pod.now().status("handover").get("containerID"):
                running = run("ctr", "tasks", "list", "--quiet").split()
                assert task.removeprefix("containerd://") not in running
            else:
                contains(pod.kubectl("events", f"--for=pod/{pod.name}"), "Killing")

        eventually(is_stopping)


@pytest.fixture(scope="module")
def moves(testbed: Testbed) -> Iterator[list[Move]]:
    def deploy(level: str) -> Move:
        node = testbed.deploy(f"systemd-{level}")
        native = testbed.bundle(f"native-{level}")
        node.wait("main")
        site, main = Site(node), node.pod("main")
        site.visit()
        # `fsGroup` erases the rights of a group, and one with no further member gets none back.
        main.sh(f"mode={750 if level == 'baseline' else 700}\n{FILL}")
        files, original = main.sh(DESCRIBE), testbed.directory / f"volume-{level}"
        node.stop("main")
        run("cp", "--archive", node.volume(), original)
        return Move(testbed, site, node, native, files, original, site.visits)

    moves = side_by_side(deploy, ["baseline", "restricted"])
    yield moves
    for move in moves:
        claims.remove(move.systemd)


def test_a_change_that_is_killed_half_way_goes_on_and_can_be_undone(
    moves: list[Move],
) -> None:
    def there_and_back(move: Move) -> None:
        move.kill_the_take_over(for_good=False)
        move.is_whole("redis-site")
        move.systemd.apply()
        move.is_whole("node")
        move.to_native()
        move.is_whole("redis-site")

    side_by_side(there_and_back, moves)


def test_systemd_opens_a_volume_that_was_left_half_way(moves: list[Move]) -> None:
    def give_up(move: Move) -> None:
        move.start_again()
        move.kill_the_take_over(for_good=True)
        move.systemd.stop("main")
        # Without root, the new owner has copies that are not yet in their places.
        files = (file.lstat() for file in move.systemd.volume().rglob("*"))
        owners = {file.st_uid for file in files if file.st_size == 100000}
        equal(len(owners), 2)
        move.systemd.apply()
        move.is_whole("node")

    side_by_side(give_up, moves)
