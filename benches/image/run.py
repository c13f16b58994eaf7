#!/usr/bin/env python3
"""Compares `pod-roles image` with nixpkgs' dockerTools, and fails if a target is missed.

Needs <nixpkgs>, a Nix store that this user can write to, dpkg, GNU time, pigz, zstd and openssl.
"""

import argparse
import json
import os
import random
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import mean, median

from builders import DockerTools, Layers, PodRoles
from closure import Closure, closure_of, output

MB = 1e6
UPDATES = 12
SERVICES = 3


def row(work: str, ours: str, peer: str, result: str, target: str, met: bool) -> bool:
    verdict = "" if met else "MISSED"
    print(f"{work:44}{ours:>12}{peer:>13}{result:>9}  {target} {verdict}", flush=True)
    return met


def speed(
    program: Path, peer: DockerTools, closure: Closure, work: Path, runs: int
) -> list[bool]:
    first, second = closure.system("one"), closure.system("two")
    (work / "paths").write_text("".join(f"{path}\n" for path in closure_of(first)))
    cores = len(os.sched_getaffinity(0))
    ours = f"/usr/bin/time -f %M -ao memory {shlex.quote(str(program))} image"
    streamer = peer.stream_command(first)
    commands = {
        "stream": f"{ours} {first} --stream | cat >/dev/null",
        "peer stream": f"{streamer} | cat >/dev/null",
        "floor stream": "tar -cT paths | openssl dgst -sha256",
        "peer image": f"{streamer} | pigz -p{cores} -nTR >out/peer.gz",
        "floor image": f"tar -cT paths | zstd -3 -T{cores} >out/floor.zst",
        "image": f"{ours} {first} --output out/layout",
        "rebuild": f"{ours} {second} --output out/layout",
    }
    samples = defaultdict(list)
    output(
        "bash", "-c", 'tar -PcT "$0" | cat >/dev/null', work / "paths"
    )  # Warms the page cache.
    for _ in range(runs):
        shutil.rmtree(work / "out", ignore_errors=True)
        (work / "out").mkdir()
        for name, command in commands.items():
            os.sync()
            start = time.perf_counter()
            shell = ["bash", "-o", "pipefail", "-c", command]
            done = subprocess.run(
                shell, cwd=work, capture_output=True, text=True, check=False
            )
            samples[name].append(time.perf_counter() - start)
            if done.returncode != 0:
                sys.exit(f"{command} failed:\n{done.stderr}")
    seconds = {name: median(times) for name, times in samples.items()}

    def faster(title: str, name: str, other: str, target: int) -> bool:
        ratio = seconds[other] / seconds[name]
        peer = f"{seconds[other]:.2f} s" if other.startswith("peer") else ""
        time = f"{seconds[name]:.2f} s"
        return row(
            title, time, peer, f"{ratio:.1f} x", f"at least {target} x", ratio >= target
        )

    size = sum(blob.stat().st_size for blob in work.glob("out/layout/blobs/*/*")) / MB
    peer_size = (work / "out/peer.gz").stat().st_size / MB
    memory = max(map(int, (work / "memory").read_text().split())) / 1024
    sizes = f"{size:.0f} MB", f"{peer_size:.0f} MB", f"{size / peer_size:.2f} x"
    met = [
        faster("Uncompressed stream", "stream", "peer stream", 5),
        faster("Compressed image", "image", "peer image", 6),
        row("Its size", *sizes, "at most 1 x", size <= peer_size),
        faster("Rebuild, against the first run", "rebuild", "image", 10),
        row("Peak memory", f"{memory:.0f} MiB", "", "", "under 200 MiB", memory < 200),
    ]
    for name in ("floor stream", "floor image"):
        print(f"Floor: {commands[name].split(' >')[0]:37}{seconds[name]:>10.2f} s")
    return met


def held_by(layers: Layers) -> set[Path]:
    return {path for layer in layers for path in layer}


def layering(ours: PodRoles, peer: DockerTools, closure: Closure) -> list[bool]:
    chance = random.Random(1)
    node = closure.system("one")
    updates = [
        closure.system("one", closure.updated(package))
        for package in chance.sample(closure.packages, UPDATES)
    ]
    by_references = sorted(closure.packages, key=lambda p: len(closure.references[p]))
    services = chance.sample(by_references[-20:], SERVICES)

    def measure(builder: PodRoles | DockerTools) -> list[float]:
        before = builder.layers(node, [])
        setting = held_by(builder.layers(closure.system("two"), []) - before)
        unrelated = [
            closure.size(held_by(builder.layers(root, []) - before) & held_by(before))
            for root in updates
        ]
        of_node = builder.layers(node, services)
        twice = [held_by(builder.layers(path, [path]) - of_node) for path in services]
        return [closure.size(setting), mean(unrelated), sum(map(closure.size, twice))]

    node_size = closure.size(closure_of(node))
    services_size = sum(closure.size(closure_of(path)) for path in services)
    comparisons = [
        ("New layers after a change of two files", node_size, 0.005),
        (f"Unrelated bytes an update moves, mean of {UPDATES}", node_size, None),
        (f"Bytes of {SERVICES} services not shared with the node", services_size, None),
    ]
    return [
        row(
            title,
            f"{size / MB:.2f} MB",
            f"{peer_size / MB:.2f} MB",
            f"{size / whole:.3%}",
            f"under {limit:.1%}" if limit else "under dockerTools",
            size < (limit * whole if limit else peer_size),
        )
        for (title, whole, limit), size, peer_size in zip(
            comparisons, measure(ours), measure(peer), strict=True
        )
    ]


def release_build() -> Path:
    manifest = Path(__file__).resolve().parents[2] / "Cargo.toml"
    flags = ["--release", "--bin=pod-roles", "--message-format=json-render-diagnostics"]
    messages = output(
        "cargo", "build", "--manifest-path", manifest, *flags
    ).splitlines()
    return next(
        Path(path) for line in messages if (path := json.loads(line).get("executable"))
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--program", type=Path, help="default: a release build of this checkout"
    )
    parser.add_argument(
        "--megabytes", type=int, default=1500, help="the size of the closure"
    )
    parser.add_argument(
        "--runs", type=int, default=3, help="each time is the median of these"
    )
    arguments = parser.parse_args()
    program = (arguments.program or release_build()).resolve()

    closure = Closure(arguments.megabytes)
    paths = closure_of(closure.system("one"))
    cores = len(os.sched_getaffinity(0))
    print(f"{len(paths)} paths, {closure.size(paths) / MB:.0f} MB, {cores} cores")
    row("", "pod-roles", "dockerTools", "", "Target", met=True)
    with tempfile.TemporaryDirectory() as directory:
        work = Path(directory)
        peer = DockerTools(closure, work)
        met = speed(program, peer, closure, work, arguments.runs)
        met += layering(PodRoles(program, work), peer, closure)
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
