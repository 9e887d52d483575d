"""Facts about processes, from /proc."""

import os
import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from jobnet_agent.state.journal import ProcessId


class _Stat(NamedTuple):
    id: ProcessId
    session: int
    alive: bool


@cache
def boot_id() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def uptime_ms() -> int:
    """The time since boot, which is the same in every process and is never set back."""
    return time.clock_gettime_ns(time.CLOCK_BOOTTIME) // 1_000_000


def identify(pid: int) -> ProcessId | None:
    stat = _stat(pid)
    return stat.id if stat else None


def is_alive(process: ProcessId) -> bool:
    stat = _stat(process.pid)
    return stat is not None and stat.id == process and stat.alive


def members(sessions: Collection[int]) -> dict[int, list[int]]:
    """The live processes in each session. A job's children may leave its process group, but seldom its session."""
    found = defaultdict(list)
    for stat in _everyone():
        if stat.alive and stat.session in sessions:
            found[stat.session].append(stat.id.pid)
    return found


def session_leaders() -> Iterator[tuple[ProcessId, set[bytes]]]:
    """The leader of each session, with the environment that it started with."""
    for stat in _everyone():
        if stat.alive and stat.session == stat.id.pid:
            with suppress(OSError):
                yield stat.id, set(Path(f"/proc/{stat.id.pid}/environ").read_bytes().split(b"\0"))


def two_way_pipe(pid: int) -> str | None:
    """Where the process holds an unnamed pipe for both reading and writing, as only a keeper hands out."""
    with suppress(OSError):
        for link in Path(f"/proc/{pid}/fd").iterdir():
            with suppress(OSError):
                if link.lstat().st_mode & 0o600 == 0o600 and str(link.readlink()).startswith("pipe:"):
                    return str(link)
    return None


def _everyone() -> Iterator[_Stat]:
    with os.scandir("/proc") as entries:
        yield from filter(None, (_stat(int(entry.name)) for entry in entries if entry.name.isdigit()))


def _stat(pid: int) -> _Stat | None:
    try:
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")[2].split()
    except OSError:
        return None
    # A zombie with more than one thread has only lost its first.
    return _Stat(ProcessId(pid, int(fields[19])), int(fields[3]), fields[0] not in b"ZX" or int(fields[17]) > 1)
