"""Runs the commands of the manual, as a reader would paste them."""

import json
import os
import re
from pathlib import Path

from scenarios.support import ROOT, run


def commands(page: str, heading: str = "") -> str:
    """The shell blocks of a page, or of its section with this heading."""
    text = (ROOT / "docs" / page).read_text()
    if heading:
        text = re.split(r"\n##+ ", text.split(f"# {heading}\n")[1])[0]
    blocks = re.findall(r"```sh\n(.*?)```", text, re.DOTALL)
    assert blocks, f"{page} has no commands under {heading!r}"
    return "".join(blocks)


class Terminal:
    """A shell in a directory, whose kubectl has a namespace as its default."""

    def __init__(self, directory: Path, programs: Path, namespace: str) -> None:
        self.directory = directory
        directory.mkdir(exist_ok=True)
        config = json.loads(
            run("kubectl", "config", "view", "--flatten", "--output=json")
        )
        for context in config["contexts"]:
            context["context"]["namespace"] = namespace
        (directory / "kubeconfig").write_text(json.dumps(config))
        self.variables = {
            "KUBECONFIG": str(directory / "kubeconfig"),
            "PATH": f"{programs}:{os.environ['PATH']}",
        }

    def run(self, script: str) -> str:
        variables = (f"{name}={value}" for name, value in self.variables.items())
        return run(
            "env",
            "--chdir",
            self.directory,
            *variables,
            "bash",
            "-eo",
            "pipefail",
            "-c",
            script,
        )
