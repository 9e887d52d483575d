"""The time by which runs expire. It runs only while a manager leads, and no wall clock can move it."""

import secrets
import time

from jobnet.broker.keys import Key
from jobnet.broker.manager.commit import Commit
from jobnet.broker.transport.connection import Broker

_THIS_PROCESS = secrets.token_hex(12).encode()
_SAVE_MS = 10_000


class Stopwatch:
    """One reading: what was last saved, and the monotonic time since then if this process saved it.

    A new leader loses what the last one had not saved, which can only make runs expire later.
    """

    def __init__(self, broker: Broker) -> None:
        saved, by, at = broker.call("HMGET", Key.STOPWATCH, "reading", "by", "at")
        self._monotonic = int(time.monotonic() * 1000)
        unsaved = self._monotonic - int(at) if by == _THIS_PROCESS else 0
        self._is_due = by != _THIS_PROCESS or unsaved >= _SAVE_MS
        self.reading = int(saved or 0) + unsaved

    def save(self, commit: Commit) -> None:
        """Add the reading to a commit that has other writes, and now and then to an empty one."""
        if commit or self._is_due:
            commit.add("HSET", Key.STOPWATCH, "reading", self.reading, "by", _THIS_PROCESS, "at", self._monotonic)
