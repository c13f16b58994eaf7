"""Runs one test. The last line that it prints is the outcome."""

import os
import re
import subprocess
import sys
import tempfile
import time
import traceback
import uuid
from contextlib import suppress
from pathlib import Path

from pod_machine import driver_of
from test_driver import machine as driver_machine
from test_driver.logger import TerminalLogger

from upstream import stand_ins

#: The script of a test waits a quarter of an hour for what may never come.
LONGEST_WAIT = int(os.environ.get("UPSTREAM_WAIT", "90"))
#: Finds out whether a script can run again on the data that its first run left.
TRIES_AGAIN = "UPSTREAM_AGAIN" in os.environ


def host(command: str) -> tuple[int, str]:
    run = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        check=False,
    )
    return run.returncode, run.stdout.decode(errors="replace")


def build(name: str, namespace: str) -> Path:
    strings = {
        "name": name,
        "namespace": namespace,
        "pod-roles": os.environ["POD_ROLES"],
        "pod-init": os.environ["POD_INIT"],
    }
    arguments = [word for pair in strings.items() for word in ("--argstr", *pair)]
    command = ["nix-instantiate", stand_ins.HERE, *arguments]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    if run.returncode != 0:
        raise stand_ins.BuildFailure(run.stderr)
    return stand_ins.build(run.stdout.strip())


def replace_pods(driver) -> bool:
    """Each pod that has a claim and is ready must come up again on it. Returns whether any has."""
    replaced = False
    for machine in filter(lambda it: it.is_up(), driver.machines):
        claims = machine.on_host(f"{machine.kubectl} get pvc --output name").split()
        ready = f"{machine.kubectl} wait pods --selector {machine.selector} --for condition=Ready"
        has_claim = f"persistentvolumeclaim/{machine.spec['node']}" in claims
        if has_claim and host(f"{ready} --timeout 8s")[0] == 0:
            machine.reboot()
            machine.on_host(f"{ready} --timeout {LONGEST_WAIT}s")
            replaced = True
    return replaced


def run(name: str, repeats: bool) -> str:
    namespace = "t-" + uuid.uuid4().hex[:12]
    started = time.monotonic()
    try:
        test = build(name, namespace)
    except stand_ins.BuildFailure as error:
        print(error)
        is_refusal = re.search(r"(error|pod-roles)? ?\[[a-z]+(-[a-z]+)+\]", str(error))
        return "refused by check" if is_refusal else "does not build"
    print(f"built in {time.monotonic() - started:.0f} s", flush=True)
    level = "pod-security.kubernetes.io/enforce=baseline"
    host(
        f"kubectl create namespace {namespace} && kubectl label namespace {namespace} {level}"
    )
    os.chdir(tempfile.mkdtemp(dir=os.environ["CLUSTER_STATE"]))
    driver = driver_of(test, host, TerminalLogger())
    try:
        driver.test_script()
        logs = (it.get_console_log() for it in driver.machines if it.is_up())
        if not name.startswith("survey:") and "a stub is the daemon" in "".join(logs):
            return "no program to be had"
        if not name.startswith(("survey:", "own:")) and replace_pods(driver):
            print("the pods were replaced", flush=True)
            if repeats:
                driver.test_script()
                return "passes twice"
            if TRIES_AGAIN:
                with suppress(Exception, SystemExit):
                    driver.test_script()
                    return "passes twice"
        return "passes"
    # The driver ends a script that fails with `sys.exit`.
    except (Exception, SystemExit):  # noqa: BLE001
        traceback.print_exc(limit=-2, chain=False)
        print(host(f"kubectl -n {namespace} events --types=Warning | tail -n 8")[1])
        for machine in driver.machines:
            print(machine.get_console_log()[-200_000:])
        return "fails"
    finally:
        # containerd gets slower with each image that it holds.
        host(
            f"images=$(kubectl -n {namespace} get deployments -o jsonpath={{..containers[0].image}})\n"
            f"kubectl -n {namespace} delete deployments,pods --all --grace-period 1 --wait=false\n"
            "for it in $images; do ctr images rm $it localhost/${it##*:}:latest; done"
        )


retry = driver_machine.retry
driver_machine.retry = lambda check, timeout_seconds=900: retry(
    check, min(timeout_seconds, LONGEST_WAIT)
)
outcome = run(sys.argv[1], sys.argv[2] == "passes twice")
sys.stderr.flush()
print(f"\n{outcome}", flush=True)
