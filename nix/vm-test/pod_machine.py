"""Runs the script of a NixOS test against pods, through nixpkgs' own test driver."""

import base64
import io
import json
import re
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path
from shlex import quote
from typing import Any

from test_driver.driver import Driver, DriverConfiguration
from test_driver.errors import MachineError
from test_driver.machine import BaseMachine, retry

#: Runs a line of shell where kubectl and containerd are, and gives its status and its output.
Host = Callable[[str], tuple[int, str]]

CONSOLE = "test-console"


class PodMachine(BaseMachine):  # type: ignore[misc]
    """A machine that is the main pod of a node. `spec` is its entry in `nixos-test.nix`."""

    def __init__(self, host: Host, spec: dict[str, str], **base: Any) -> None:
        super().__init__(**base)
        self.host, self.spec = host, spec
        self.kubectl = f"kubectl --namespace {quote(spec['namespace'])}"
        self.selector = f"app.kubernetes.io/name={spec['node']}"
        self.is_deployed = False
        #: The name of the pod, while it runs.
        self.pod: str | None = None

    def on_host(self, command: str) -> str:
        status, output = self.host(command)
        if status != 0:
            raise MachineError(f"`{command}` failed on the cluster's host: {output}")
        return output

    def is_up(self) -> bool:
        return self.pod is not None

    def start(self, allow_reboot: bool = False) -> None:
        if self.pod:
            return
        if self.is_deployed:
            self.scale(1)
        else:
            self.deploy()
        with self.nested("waiting for the pod"):
            retry(lambda _: self.find_pod(), 300)

    def deploy(self) -> None:
        """The other machines reach each port under the node's name, as on the network of a test."""
        node = self.spec["node"]
        service = {
            "apiVersion": "v1",
            "kind": "Service",
            "metadata": {"name": node},
            "spec": {
                "clusterIP": "None",
                "publishNotReadyAddresses": True,
                "selector": {"app.kubernetes.io/name": node},
            },
        }
        self.on_host(
            f"{self.spec['deploy']} 2>&1"
            f" && {self.kubectl} delete service,networkpolicy --selector {self.selector}"
            f" && echo {quote(json.dumps(service))} | {self.kubectl} apply --filename -"
        )
        self.is_deployed = True

    def find_pod(self) -> bool:
        status, names = self.host(
            f"{self.kubectl} wait pods --selector {self.selector} --output name"
            " --for 'jsonpath={.status.phase}=Running' --timeout 1m 2>/dev/null"
        )
        for name in names.split() if status == 0 else []:
            ask = f"{self.in_console(name)} /bin/systemctl is-active {CONSOLE} 2>&1"
            if self.host(ask)[0] == 0:
                self.pod = name
        return self.is_up()

    def in_console(self, pod: str | None, flags: str = "") -> str:
        return f"{self.kubectl} exec {flags} {pod} --container {CONSOLE} --"

    def scale(self, replicas: int) -> None:
        node = self.spec["node"]
        self.on_host(f"{self.kubectl} scale deployment {node} --replicas {replicas}")

    def shutdown(self) -> None:
        if self.pod:
            self.scale(0)
            self.wait_for_shutdown()

    def crash(self) -> None:
        if self.pod:
            self.scale(0)
            self.host(f"{self.kubectl} delete {self.pod} --grace-period 1")
            self.wait_for_shutdown()

    def reboot(self) -> None:
        self.shutdown()
        self.start()

    def wait_for_shutdown(self) -> None:
        if self.pod:
            self.on_host(f"{self.kubectl} wait {self.pod} --for delete --timeout 15m")
            self.pod = None

    def release(self) -> None:
        self.pod = None

    @property
    def logs(self) -> str:
        """The command that prints the logs of all containers."""
        return (
            f"{self.kubectl} logs --selector {self.selector} --all-containers --prefix"
            " --tail -1 --ignore-errors --max-log-requests 100"
        )

    def get_console_log(self) -> str:
        return self.host(self.logs)[1]

    def wait_for_console_text(self, regex: str, timeout: int | None = None) -> None:
        self.start()
        with self.nested(f"waiting for {regex} in the logs"):
            retry(
                lambda _: bool(re.search(regex, self.get_console_log())), timeout or 900
            )

    def copy_from_host(self, source: str, target: str) -> None:
        if not source.startswith("/nix/store/"):
            self.copy_from_host_via_shell(source, target)
            return
        # The script names the source, so the image has it.
        self.succeed(f"mkdir -p {quote(str(Path(target).parent))}")
        self.succeed(f"cp -r {quote(source)} {quote(target)}")

    def copy_from_machine(self, source: str, target_dir: str = "") -> None:
        path = Path(source)
        archive = self.succeed(
            f"tar -C {quote(str(path.parent))} -c {quote(path.name)} | base64"
        )
        with tarfile.open(fileobj=io.BytesIO(base64.b64decode(archive))) as files:
            files.extractall(self.out_dir / target_dir, filter="data")

    def _execute(
        self,
        command: str,
        check_return: bool = True,
        check_output: bool = True,
        timeout: int | None = 900,
    ) -> tuple[int, str]:
        self.start()
        if "journalctl" in command:
            # kubectl ends when the output closes, so the shell must stay.
            write = f"/bin/pod-init exec {CONSOLE} bash -c 'cat >/run/{CONSOLE}/journal; true'"
            self.on_host(
                f"{self.logs} | {self.in_console(self.pod, '--stdin')} {write}"
            )
        limit = f"timeout {timeout} " if timeout else ""
        # Errors go to the console's log, so that a process in the background does not hold the call.
        run = f"HOME=/root {limit}bash -c {quote(f'set -euo pipefail; {command}')} 2>/proc/1/fd/2"
        keep = "| base64 --wrap 0" if check_output else ">/proc/1/fd/1"
        script = quote(f'{run} {keep}; echo " ${{PIPESTATUS[0]}}"')
        answer = self.on_host(
            f"{self.in_console(self.pod)} /bin/pod-init exec {CONSOLE} bash -c {script}"
        )
        output, _, status = answer.rpartition(" ")
        text = base64.b64decode(output).decode(errors="replace")
        return int(status) if check_return else -1, text


def driver_of(test: Path, host: Host, logger: Any) -> Any:
    """A driver whose `test_script` runs the script. `test` is the file of `nixos-test.nix`."""
    described = json.loads(test.read_text())
    directory = Path(tempfile.mkdtemp())
    script = directory / "script"
    script.write_text(described["script"])
    configuration = DriverConfiguration(
        vms={},
        containers={},
        vlans=[],
        global_timeout=3600,
        enable_ssh_backdoor=False,
        test_script=script,
    )
    driver = Driver(configuration, Path.cwd(), logger)
    driver.machines_qemu = [
        PodMachine(
            host,
            spec,
            name=name,
            logger=logger,
            out_dir=driver.out_dir,
            tmp_dir=directory,
            callbacks=[driver.check_polling_conditions],
            keep_machine_state=False,
        )
        for name, spec in described["machines"].items()
    ]
    return driver
