"""How a job's processes are recognised after they have left its session and lost their parents.

Control groups need root, and daemons overwrite their environment. So a job is marked with two settings that all its
descendants inherit, that do not change what they can do, and that /proc shows:

- Its soft limit on file locks, which Linux has not enforced since 2.4, is a huge number that follows from the attempt.
  Any keeper can work that number out, and any user can read it.
- `su` and `sudo` reset all limits. So the job's timer slack, the 50 µs by which the kernel may delay a wake-up, is
  raised by a serial number of nanoseconds. Only root can read that, and only the job's own keeper knows the number.
"""

import re
import resource
from _blake2 import blake2s  # Not from `hashlib`, which loads OpenSSL.
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path

from jobnet_agent.keeper import libc
from jobnet_agent.state.journal import ProcessId

_RLIMIT_LOCKS = 10
_USUAL_LIMITS = resource.getrlimit(_RLIMIT_LOCKS)
HAS_ROOM = _USUAL_LIMITS[1] == resource.RLIM_INFINITY
"""A lower hard limit leaves no room for the first mark."""
_LEAST_LIMIT = 2**56
_USUAL_SLACK_NS = 50_000
_serial_numbers = count()


def limit_for(attempt: str, keeper: ProcessId) -> int:
    """The keeper counts too, because two clusters on one machine may give out the same attempt id."""
    digest = blake2s(f"{attempt} {keeper.pid} {keeper.start}".encode(), digest_size=7).digest()
    return _LEAST_LIMIT + int.from_bytes(digest)


def next_slack_ns() -> int:
    return _USUAL_SLACK_NS + 1 + next(_serial_numbers) % 50_000


def start_marked(limit: int, slack_ns: int, start: Callable[..., int], *arguments: object) -> int:
    """Call `start`, and have the process that it starts inherit these marks."""
    libc.set_timer_slack(slack_ns)
    if HAS_ROOM:
        resource.setrlimit(_RLIMIT_LOCKS, (limit, resource.RLIM_INFINITY))
    try:
        return start(*arguments)
    finally:
        resource.setrlimit(_RLIMIT_LOCKS, _USUAL_LIMITS)


def limit_of(pid: int) -> int | None:
    with suppress(OSError):
        if found := re.search(rb"Max file locks +(\d+)", Path(f"/proc/{pid}/limits").read_bytes()):
            return int(found[1]) if int(found[1]) >= _LEAST_LIMIT else None
    return None


def slack_of(pid: int) -> int | None:
    with suppress(OSError):
        return int(Path(f"/proc/{pid}/timerslack_ns").read_bytes())
    return None
