"""Reads a derivation of the store."""

import ast
import json
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path


@dataclass(frozen=True, eq=False)
class Derivation:
    path: str
    text: str
    outputs: dict[str, str]
    #: The names of the outputs that it takes from each other derivation.
    inputs: dict[str, list[str]]
    builder: str
    attributes: dict
    is_download: bool

    @property
    def name(self) -> str:
        return Path(self.path).stem[33:]

    @property
    def pname(self) -> str | None:
        """The name before the version, if it has a version."""
        found = re.match(r"(.+?)-\d", self.name)
        return found and found[1]


@cache
def read(path: str) -> Derivation:
    text = Path(path).read_text(errors="replace")
    # The syntax of a derivation is that of a call in Python.
    outputs, inputs, _, _, builder, _, variables = ast.literal_eval(
        text.removeprefix("Derive")
    )
    attributes = dict(variables)
    attributes |= json.loads(attributes.get("__json", "{}"))
    return Derivation(
        path,
        text,
        {name: output for name, output, *_ in outputs},
        dict(inputs),
        builder,
        attributes,
        is_download=any(output[3] for output in outputs),
    )
