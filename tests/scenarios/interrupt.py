"""Kills pod-init at a chosen point of its work on a volume, however fast the machine is."""

import ctypes
import os
import select
import signal
import struct
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

# From <linux/fanotify.h>.
CLASS_CONTENT = 0x4
MARK_ADD = 0x1
OPEN_PERMISSION_ON_DIRECTORY = 0x10000 | 0x40000000
ALLOW = 0x1
EVENT = struct.Struct("IBBHQii")


def kill_half_way(
    directories: list[Path], start: Callable[[], object], then: Callable[[], object]
) -> None:
    """Calls `start`, and kills the pod-init that has opened half of these directories.

    The kernel suspends each open until it has our answer. `then` runs just before the kill.
    """
    libc = ctypes.CDLL(None, use_errno=True)
    watch = libc.fanotify_init(CLASS_CONTENT, os.O_RDONLY)
    assert watch >= 0, os.strerror(ctypes.get_errno())
    try:
        mask = ctypes.c_uint64(OPEN_PERMISSION_ON_DIRECTORY)
        for path in directories:
            assert libc.fanotify_mark(watch, MARK_ADD, mask, -1, bytes(path)) == 0
        start()
        seen = set()
        while select.select([watch], [], [], 240)[0]:
            *_, opened, process = EVENT.unpack(os.read(watch, EVENT.size))
            if process and Path(f"/proc/{process}/exe").readlink().name == "pod-init":
                seen.add(os.fstat(opened).st_ino)
            if len(seen) > len(directories) / 2:
                then()
                with suppress(ProcessLookupError):
                    os.kill(process, signal.SIGKILL)
                os.close(opened)
                return
            os.write(watch, struct.pack("iI", opened, ALLOW))
            os.close(opened)
        raise AssertionError("pod-init never came to that point")
    finally:
        os.close(watch)
