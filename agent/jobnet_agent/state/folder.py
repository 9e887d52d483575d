"""The folder that holds a host's record of what has started, and its jobs' output."""

import fcntl
import os
import re
import sys
from _blake2 import blake2s  # What `hashlib` offers, without the OpenSSL that it would load into the keeper.
from dataclasses import dataclass
from pathlib import Path

_UNSAFE = re.compile(r"[^A-Za-z0-9_-]")


@dataclass(frozen=True)
class StateFolder:
    path: Path

    @property
    def journal(self) -> Path:
        return self.path / "journal.sqlite"

    @property
    def agent_lock(self) -> Path:
        """Held by the one agent that uses this folder."""
        return self.path / "agent.lock"

    @property
    def keeper_lock(self) -> Path:
        """Held by the one keeper that may start jobs."""
        return self.path / "keeper.lock"

    @property
    def keeper_log(self) -> Path:
        return self.path / "keeper.log"

    @property
    def all_output(self) -> Path:
        """Has a folder for each run."""
        return self.path / "output"

    def run_output(self, run: str) -> str:
        return f"{self.all_output}/{_UNSAFE.sub('_', run)}"

    def output(self, attempt: str) -> str:
        """The head of an attempt's output. The job's path is in its name for people. The hash makes it unique."""
        run, _, rest = attempt.partition("/")
        digest = blake2s(attempt.encode(), digest_size=8).hexdigest()
        return f"{self.run_output(run)}/{_UNSAFE.sub('_', rest[-80:])}.{digest}.log"


def disk_bytes(path: Path) -> int:
    """The size of the disk that holds the path."""
    disk = os.statvfs(path)
    return disk.f_blocks * disk.f_frsize or sys.maxsize  # A file system without a limit has no blocks.


def free_bytes(path: Path) -> int:
    """How much this process may still write to the disk that holds the path."""
    disk = os.statvfs(path)
    return (disk.f_bavail if os.geteuid() else disk.f_bfree) * disk.f_frsize if disk.f_blocks else sys.maxsize


def journal_reserve(disk: int) -> int:
    """How many bytes of a disk of this size are kept free of output, for the journal."""
    return min(64 * 2**20, disk // 4)


def sync_directory(path: Path) -> None:
    """Make the names in it survive a power cut."""
    directory = os.open(path, os.O_RDONLY)
    try:
        os.fsync(directory)
    finally:
        os.close(directory)


def try_lock(path: Path) -> int | None:
    """A descriptor that holds the lock until it is closed or this process ends."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor
