"""Facts about processes, from /proc."""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from jobnet_agent.state.journal import ProcessId

_TICK_MS = 1000 / os.sysconf("SC_CLK_TCK")


class Stat(NamedTuple):
    id: ProcessId
    parent: int
    group: int
    session: int
    is_alive: bool
    is_doomed: bool
    """A fatal signal has reached it, but it is in a wait that no signal can end."""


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
    return stat is not None and stat.id == process and stat.is_alive


def may_have_started_since(process: ProcessId, since_ms: int) -> bool:
    return (process.start + 1) * _TICK_MS >= since_ms


def session_leaders() -> Iterator[tuple[ProcessId, set[bytes]]]:
    """The leader of each session, with the environment that it started with."""
    for stat in everyone():
        if stat.is_alive and stat.session == stat.id.pid:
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


def everyone() -> Iterator[Stat]:
    """Every process. /proc is listed again for newcomers, as one may fork and end while the others are being read."""
    seen: set[str] = set()
    for _ in range(5):
        if not (new := {name for name in os.listdir("/proc") if name.isdigit()} - seen):  # noqa: PTH208
            break
        seen |= new
        yield from filter(None, (_stat(int(name)) for name in new))


def _stat(pid: int) -> Stat | None:
    try:
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")[2].split()
    except OSError:
        return None
    state, (parent, group, session), threads, pending = fields[0], map(int, fields[1:4]), fields[17], fields[28]
    is_alive = state not in b"ZX" or int(threads) > 1  # A zombie with more than one thread has only lost its first.
    is_doomed = state == b"D" and bool(int(pending) >> (signal.SIGKILL - 1) & 1)
    return Stat(ProcessId(pid, int(fields[19])), parent, group, session, is_alive, is_doomed)
