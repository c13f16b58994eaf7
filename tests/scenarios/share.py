"""share.py KIND BACKING MOUNT: a FUSE file system that behaves like an NFS export of BACKING.

KIND is `one-owner`, as `all_squash` or an access point of EFS, or `root-squash`. Like the server
of such a share, it maps each client to a user and lets the kernel judge that user's calls. Like
NFS, it knows none of the flags of `renameat2`. It needs root, and Debian's python3-fusepy.
"""

import ctypes
import os
import sys
from pathlib import Path

from fusepy import FUSE, Operations, fuse_get_context

ONE_OWNER = 50000
NOBODY = 65534
STATUS = ("atime", "ctime", "mtime", "mode", "nlink", "size", "ino", "uid", "gid")

libc = ctypes.CDLL(None)


def groups_of(process):
    """FUSE does not pass them on, as NFS does."""
    try:
        status = Path(f"/proc/{process}/status").read_text()
    except OSError:
        return []
    return [int(group) for group in status.split("Groups:")[1].split("\n")[0].split()]


class Share(Operations):
    """Its paths are relative to the working directory, which is BACKING."""

    def __init__(self, kind):
        self.has_one_owner = {"one-owner": True, "root-squash": False}[kind]

    def __call__(self, operation, path, *arguments):
        uid, gid, process = fuse_get_context()
        if self.has_one_owner:
            uid, gid, groups = ONE_OWNER, ONE_OWNER, []
        else:
            uid, gid = uid or NOBODY, gid or NOBODY
            groups = [group for group in groups_of(process) if group]
        os.setgroups(groups)
        libc.setfsgid(gid)
        libc.setfsuid(uid)
        return super().__call__(operation, path and f".{path}", *arguments)

    def access(self, path, mode):
        # Python's own call would ask for the real user, who is root.
        faccessat2, working_directory, effective = 439, -100, 0x200
        if libc.syscall(faccessat2, working_directory, path.encode(), mode, effective):
            raise PermissionError(13, "denied")

    def getattr(self, path, handle=None):
        status = os.fstat(handle) if handle else os.lstat(path)
        return {f"st_{name}": getattr(status, f"st_{name}") for name in STATUS}

    chmod = staticmethod(os.chmod)
    chown = staticmethod(os.lchown)
    mkdir = staticmethod(os.mkdir)
    open = staticmethod(os.open)
    readlink = staticmethod(os.readlink)
    rmdir = staticmethod(os.rmdir)
    unlink = staticmethod(os.unlink)

    def opendir(self, path):
        return os.open(path, os.O_RDONLY | os.O_DIRECTORY)

    def readdir(self, _path, handle):
        return [".", "..", *os.listdir(handle)]

    def rename(self, old, new):
        os.rename(old, f".{new}")

    def link(self, new, old):
        os.link(f".{old}", new, follow_symlinks=False)

    def symlink(self, path, target):
        os.symlink(target, path)

    def utimens(self, path, times=None):
        os.utime(path, times, follow_symlinks=False)

    def create(self, path, mode):
        return os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, mode)

    def read(self, _path, size, offset, handle):
        return os.pread(handle, size, offset)

    def write(self, _path, data, offset, handle):
        return os.pwrite(handle, data, offset)

    def truncate(self, path, size, handle=None):
        os.truncate(handle or path, size)

    def release(self, _path, handle):
        os.close(handle)

    releasedir = release


if __name__ == "__main__":
    kind, backing, mount = sys.argv[1:]
    os.chdir(backing)
    os.umask(0)
    uncached = {"attr_timeout": 0, "entry_timeout": 0}
    options = {"foreground": True, "nothreads": True, "allow_other": True}
    FUSE(Share(kind), mount, use_ino=True, **options, **uncached)
