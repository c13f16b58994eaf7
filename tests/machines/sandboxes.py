"""Counts what becomes of the sandbox settings, as `pod-roles explain` tells it."""

import re
import subprocess
from collections import Counter
from pathlib import Path

HOLDS = ["enforced", "enforced by the container"]
LEAST_SHARE = 0.90


def uses(tool: Path, description: Path) -> list[tuple[str, str]]:
    """The outcome and the key, for each setting of each container."""
    output = description.with_suffix(".txt")
    command = [tool, "render", "explanation", description, "--output", output]
    subprocess.run(command, capture_output=True, check=True)
    text = output.read_text().replace("\n    ", " ")
    lines = re.findall(r"^  sandbox, ([a-z ]+): (.*)", text, re.MULTILINE)
    return [(outcome, key) for outcome, keys in lines for key in keys.split()]


def judge(counts: Counter[tuple[str, str]], is_whole: bool) -> list[str]:
    """Prints the figures, and returns what is not as expected."""
    outcomes = Counter[str]()
    for (outcome, key), count in counts.most_common():
        outcomes[outcome] += count
        if outcome not in HOLDS:
            print(f"sandboxes: {key} is {outcome} {count} times")
    print(f"sandboxes: {counts.total()} uses: {dict(outcomes)}")
    held = sum(outcomes[it] for it in HOLDS)
    if is_whole and held < LEAST_SHARE * max(counts.total(), 1):
        return [f"sandboxes: fewer than {LEAST_SHARE:.0%} of the uses hold"]
    return []
