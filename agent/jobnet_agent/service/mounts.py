"""Finding the mount on which a look at a path hangs, without touching that mount again."""

# ruff: noqa: PTH109, PTH115 (these paths are bytes, which pathlib does not take)
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_MOST_LINKS = 40  # As the kernel has it.


def way_to(path: bytes) -> Iterator[bytes]:
    """Each folder and link that leads to the path, as a path with no link in it, just before that is touched."""
    folder, links = b"/" if path.startswith(b"/") else os.getcwdb(), 0
    names = path.split(b"/")[::-1]
    while names and links <= _MOST_LINKS:
        yield (here := os.path.normpath(folder.rstrip(b"/") + b"/" + names.pop()))
        with suppress(OSError):  # It is no link.
            target = os.readlink(here)
            names += target.split(b"/")[::-1]
            here, links = b"/" if target.startswith(b"/") else folder, links + 1
        folder = here


def mount_of(path: bytes) -> bytes:
    """The mount point that holds a path with no link in it. On the root file system, the path's own folder."""
    lines = Path("/proc/self/mounts").read_bytes().splitlines()
    points = (re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), line.split(b" ")[1]) for line in lines)
    holders = (point for point in points if (path + b"/").startswith(point + b"/"))
    return max(holders, key=len, default=path.rpartition(b"/")[0] or path)
