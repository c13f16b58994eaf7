"""A steady load of requests, in the background."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def no_request_fails(request: Callable[[], object]) -> Iterator[None]:
    """Makes about ten requests a second, with no retry, for as long as the block runs."""
    failures: list[AssertionError] = []
    count = 0
    done = threading.Event()

    def load() -> None:
        nonlocal count
        while not done.wait(0.1):
            count += 1
            try:
                request()
            except AssertionError as error:
                failures.append(error)

    thread = threading.Thread(target=load)
    thread.start()
    try:
        yield
        assert thread.is_alive(), "the load has crashed"
    finally:
        done.set()
        thread.join()
    assert not failures, (
        f"{len(failures)} of {count} requests failed, first {failures[0]}"
    )
    assert count >= 10, f"only {count} requests were made"
