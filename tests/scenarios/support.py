"""Programs, requests and assertions."""

import subprocess
import time
import urllib.request
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPException
from pathlib import Path
from typing import TypeVar
from unittest import SkipTest

T = TypeVar("T")
U = TypeVar("U")

ROOT = Path(__file__).resolve().parents[2]


class Unavailable(AssertionError):
    """A program or a request failed, so nothing was learned about the claim."""


class NotRun(SkipTest):
    """This machine lacks what a suite needs. The message says what."""


def run(*argv: str | Path, stdin: str | None = None) -> str:
    """The output of a program that must succeed."""
    done = subprocess.run(
        argv,
        input=stdin or "",
        capture_output=True,
        text=True,
        check=False,
        timeout=900,
    )
    if done.returncode != 0:
        raise Unavailable(f"{' '.join(map(str, argv))}: {done.stdout}{done.stderr}")
    return done.stdout


def http(
    url: str,
    data: bytes | None = None,
    headers: Mapping[str, str] | None = None,
    seconds: float = 20,
) -> bytes:
    """The body of a successful response."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(
            urllib.request.Request(url, data, dict(headers or {})), timeout=seconds
        ) as reply:
            return bytes(reply.read())
    except (OSError, HTTPException) as error:
        raise Unavailable(f"{url}: {error}") from error


def equal(got: T, wanted: T) -> None:
    assert got == wanted, f"got {got!r}, wanted {wanted!r}"


def contains(text: str, part: str) -> None:
    assert part in text, f"no {part!r} in {text!r}"


def eventually(check: Callable[[], T], seconds: float = 180) -> T:
    """Tries until the check holds, and returns its result."""
    deadline = time.monotonic() + seconds
    pause = 0.5
    while time.monotonic() < deadline:
        try:
            return check()
        except AssertionError:
            time.sleep(pause)
            pause = min(pause * 1.3, 2)
    return check()


def side_by_side(work: Callable[[T], U], items: Iterable[T]) -> list[U]:
    """For work that mostly waits."""
    with ThreadPoolExecutor() as pool:
        return list(pool.map(work, items))


def steadily(check: Callable[[], object], seconds: float) -> None:
    """The check must hold now, and go on holding."""
    deadline = time.monotonic() + seconds
    check()
    while time.monotonic() < deadline:
        time.sleep(2)
        check()


@contextmanager
def refuted(because: str = "") -> Iterator[None]:
    """A negative control: the check inside must fail.

    A failed program counts only if `because` is in its message: a broken control proves nothing.
    """
    try:
        yield
    except AssertionError as error:
        if because not in str(error) or (
            isinstance(error, Unavailable) and not because
        ):
            raise
    else:
        raise AssertionError("the check also holds without its guard")
