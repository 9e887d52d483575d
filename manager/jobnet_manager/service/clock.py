"""The manager's time: the broker's clock, but steady through a jump that is soon put right."""

import time
from collections.abc import Callable

from jobnet.log import log
from jobnet.model.times import format_duration

JUMP_MS = 10_000
TRUSTED_AFTER_MS = 300_000
_MOST_LAG_MS = 500


def _monotonic_ms() -> int:
    return time.clock_gettime_ns(time.CLOCK_BOOTTIME) // 1_000_000


class Clock:
    """Between two readings of the broker's clock, time runs on by this machine's monotonic one.

    A jump of the broker's clock is followed only once it has lasted five minutes. Until then no tick fires early, no
    wait times out and no run is late because of it. The clock outlasts terms, and a standby keeps its own.
    """

    def __init__(self, monotonic_ms: Callable[[], int] = _monotonic_ms) -> None:
        self.monotonic_ms = monotonic_ms
        self._lead_ms: int | None = None
        """How far the broker's clock is ahead of the monotonic one."""
        self._latest = 0
        self._jumped_at = 0
        self.jump_ms = 0
        """A jump of the broker's clock that is not followed yet. Times that the broker stamps are off by this."""

    def now(self) -> int:
        return max(self.monotonic_ms() + (self._lead_ms or 0), self._latest)

    def observe(self, broker_time: int) -> bool:
        """Take a reading of the broker's clock. True if `now` jumps with it, which outdates every timer."""
        monotonic = self.monotonic_ms()
        jump_ms = 0 if self._lead_ms is None else broker_time - monotonic - self._lead_ms
        has_jumped = abs(jump_ms) > JUMP_MS
        if has_jumped and abs(jump_ms - self.jump_ms) > JUMP_MS:
            self._jumped_at, self.jump_ms = monotonic, jump_ms
            log.warning("%s", self.describe_jump())
        if has_jumped and monotonic - self._jumped_at < TRUSTED_AFTER_MS:
            return False
        if self.jump_ms:
            log.warning("Following the broker's clock again.")
        self._lead_ms, self._latest, self.jump_ms = broker_time - monotonic, broker_time, 0
        return has_jumped

    def date(self, stamp: int) -> int:
        """The time of a stream entry. `now` catches up with it, as a reading is already old when it comes.

        A stamp from the future counts as now: a host can forge one, and a stream's stamps never go back after a jump.
        """
        if self.jump_ms or stamp > self.monotonic_ms() + (self._lead_ms or 0) + _MOST_LAG_MS:
            return self.now()
        self._latest = max(self._latest, stamp)
        return stamp

    def describe_jump(self) -> str:
        jump = f"{format_duration(abs(self.jump_ms))} {'ahead' if self.jump_ms > 0 else 'back'}"
        return (
            f"The broker's clock has jumped {jump}. If that is wrong, put it right: schedules keep the earlier time "
            f"for {format_duration(TRUSTED_AFTER_MS)}, and then follow it."
        )
