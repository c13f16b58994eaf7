"""Runs the commands of the manual, as a reader would paste them."""

import json
import os
import re
import subprocess
from pathlib import Path

from scenarios.support import ROOT, Unavailable, run

#: It takes what `kind load image-archive` takes, and gives the archive to containerd as kind does.
KIND = """#!/bin/sh
[ "$1 $2 $4 $5" = "load image-archive --name test" ] || exit 64
echo loaded >> "$0.log"
exec ctr --namespace=k8s.io images import --local --all-platforms --digests - < "$3"
"""


def blocks(page: str, heading: str, language: str) -> list[str]:
    """The code of a page's section with this heading."""
    text = (ROOT / "docs" / page).read_text()
    text = re.split(r"\n##+ ", text.split(f"# {heading}\n")[1])[0]
    found = re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)
    assert found, f"{page} has no {language} under {heading!r}"
    return found


def commands(page: str, heading: str) -> str:
    return "".join(blocks(page, heading, "sh"))


class Terminal:
    """A shell in a directory. Its kubectl has a namespace as its default, in a cluster of kind's."""

    def __init__(self, directory: Path, programs: Path, namespace: str) -> None:
        self.directory = directory
        (directory / "tools").mkdir(parents=True, exist_ok=True)
        (directory / "tools/kind").write_text(KIND)
        (directory / "tools/kind").chmod(0o755)
        config = json.loads(
            run("kubectl", "config", "view", "--flatten", "--output=json")
        )
        [context] = config["contexts"]
        context["context"]["namespace"] = namespace
        config["current-context"] = context["name"] = "kind-test"
        (directory / "kubeconfig").write_text(json.dumps(config))
        self.variables = {
            "KUBECONFIG": str(directory / "kubeconfig"),
            "PATH": f"{programs}:{directory}/tools:{os.environ['PATH']}",
        }

    def attempt(
        self, script: str, answer: str = "y"
    ) -> subprocess.CompletedProcess[str]:
        """The reader gives this answer to a question."""
        return subprocess.run(
            ["bash", "-eo", "pipefail", "-c", script],
            cwd=self.directory,
            env=os.environ | self.variables,
            input=answer + "\n",
            capture_output=True,
            text=True,
            check=False,
            timeout=900,
        )

    def run(self, script: str) -> str:
        done = self.attempt(script)
        if done.returncode != 0:
            raise Unavailable(f"{script}: {done.stdout}{done.stderr}")
        return done.stdout

    def fails(self, script: str, status: int, answer: str = "y") -> str:
        """All that a command says which must end with this status."""
        done = self.attempt(script, answer)
        said = done.stdout + done.stderr
        assert done.returncode == status, (
            f"{script} ends with {done.returncode}: {said}"
        )
        return said
