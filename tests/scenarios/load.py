"""A steady load of requests, in the background."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field


@dataclass
class Outcome:
    count: int = 0
    failures: list[AssertionError] = field(default_factory=list)
    #: The seconds that the slowest request took.
    longest: float = 0


@contextmanager
def steady_load(request: Callable[[], object], clients: int = 1) -> Iterator[Outcome]:
    """Each client makes about ten requests a second, with no retry, for as long as the block runs."""
    outcome, done, lock = Outcome(), threading.Event(), threading.Lock()

    def load() -> None:
        while not done.wait(0.1):
            started = time.monotonic()
            try:
                request()
            except AssertionError as error:
                outcome.failures.append(error)
            with lock:
                outcome.count += 1
                outcome.longest = max(outcome.longest, time.monotonic() - started)

    threads = [threading.Thread(target=load) for _ in range(clients)]
    for thread in threads:
        thread.start()
    try:
        yield outcome
        assert all(it.is_alive() for it in threads), "the load has crashed"
    finally:
        done.set()
        for thread in threads:
            thread.join()
    assert outcome.count >= 10, f"only {outcome.count} requests were made"


def failed_at_most(outcome: Outcome, most: int) -> None:
    failures = outcome.failures
    assert len(failures) <= most, (
        f"{len(failures)} of {outcome.count} requests failed, first {failures[0]}"
    )


@contextmanager
def no_request_fails(request: Callable[[], object]) -> Iterator[None]:
    with steady_load(request) as outcome:
        yield
    failed_at_most(outcome, 0)
