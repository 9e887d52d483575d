"""Results that may take too long for a page to wait, such as the prediction of a night of 100,000 jobs."""

import os
import sys
import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeVar

T = TypeVar("T")
_PATIENCE_S = 0.4
_HEAD_START_S = 1.0
"""For a page that does not wait: it loads first, as the two may share a core."""
_SWITCH_S = 0.0005
"""A request waits this long for the interpreter after each reply of the broker. Python's own is ten times as long."""
_STILL_WANTED_S = 65.0
"""An open page asks at least once a minute."""


@dataclass
class _Kept:
    asked_at: float
    value: Any = None
    good_until: float = 0.0


class SlowResults:
    """The latest of each result. One thread works them out, and each is kept for long enough to pay for it."""

    def __init__(self, fair_s: Callable[[float], float], clock: Callable[[], float] = time.monotonic) -> None:
        """`fair_s` gives the seconds for which to keep what took so many seconds of CPU."""
        self._fair_s, self._clock = fair_s, clock
        self._kept: dict[Hashable, _Kept] = {}
        self._worker: threading.Thread | None = None
        self._changes = 0
        self._lock = threading.Lock()

    def get(self, key: Hashable, work: Callable[[], T], may_be_quick: bool) -> T | None:
        """The latest result, or None if there is none yet. If it is due and `may_be_quick`, wait a moment for a new."""
        with self._lock:
            now = self._clock()
            self._kept = {
                key: kept for key, kept in self._kept.items() if self._is_wanted(kept) or kept.good_until > now
            }
            kept = self._kept.setdefault(key, _Kept(now))
            kept.asked_at = now
        for _ in range(2):  # The first turn may go to waiting for other work.
            if kept.good_until > now:
                break
            worker = self._start(kept, work, 0 if may_be_quick else _HEAD_START_S)
            worker.join(_PATIENCE_S if may_be_quick else 0)
            if worker.is_alive():
                break
        value: T | None = kept.value
        return value

    def wanted(self) -> int:
        """How many results open pages are showing."""
        with self._lock:
            return sum(map(self._is_wanted, self._kept.values()))

    def outdate(self) -> None:
        """Work each out again when it is next asked for, even one that is being worked out now."""
        with self._lock:
            self._changes += 1
            for kept in self._kept.values():
                kept.good_until = 0

    def _is_wanted(self, kept: _Kept) -> bool:
        return kept.asked_at + _STILL_WANTED_S > self._clock()

    def _start(self, kept: _Kept, work: Callable[[], object], delay_s: float) -> threading.Thread:
        """Gives the thread that is at work, which may be busy with something else."""
        with self._lock:
            if not self._worker or not self._worker.is_alive():
                self._worker = threading.Timer(delay_s, self._work, [kept, work])
                self._worker.daemon = True  # A server that is told to stop does not wait for it.
                self._worker.start()
            return self._worker

    def _work(self, kept: _Kept, work: Callable[[], object]) -> None:
        sys.setswitchinterval(_SWITCH_S)
        changes, began = self._changes, _cpu_s()
        try:
            kept.value = work()
        finally:
            keep_s = self._fair_s((_cpu_s() - began) * self.wanted())
            with self._lock:
                kept.good_until = self._clock() + keep_s if changes == self._changes else 0


def _cpu_s() -> float:
    """Of this thread, and of the processes that work has waited for. The server starts no others."""
    times = os.times()
    return time.thread_time() + times.children_user + times.children_system
