"""The leader's lease, and the broker's clock that comes with each renewal."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from jobnet.broker.manager.leader import Leader

_RENEW_MS = 1000
_GAP_MS = 3000
_MOST_LAG_MS = 500


class Lease:
    def __init__(self, leader: Leader, now: int) -> None:
        self._leader = leader
        self._renewed_at, self._monotonic = now, time.monotonic()
        self._seen = now
        self.watching_since = now
        """Since when this manager has seen the broker without a break. No host's silence counts from earlier."""

    def now(self) -> int:
        """The broker's time, reckoned from the last renewal on this machine's monotonic clock."""
        return max(self._reckoned(), self._seen)

    def catch_up_with(self, stamp: int) -> int:
        """Catch up with a stream entry's time, as a renewal's reply is already old when it comes.

        Returns that time, within bounds: a host can forge it.
        """
        stamp = min(stamp, self._reckoned() + _MOST_LAG_MS)
        self._seen = max(self._seen, stamp)
        return stamp

    def _reckoned(self) -> int:
        return self._renewed_at + int((time.monotonic() - self._monotonic) * 1000)

    @property
    def due_at(self) -> int:
        return self._renewed_at + _RENEW_MS

    def renew_if_due(self) -> bool:
        if self.now() < self.due_at:
            return False
        now = self._leader.renew()
        if not 0 <= now - self._renewed_at <= _GAP_MS:
            self.watching_since = now
        self._renewed_at, self._seen, self._monotonic = now, now, time.monotonic()
        return True

    @contextmanager
    def kept(self) -> Iterator[None]:
        """Renew from a thread, during work that commits nothing and may outlast the lease.

        Otherwise two managers could take a very large run from each other for ever, neither loading it in time.
        """
        done = threading.Event()

        def renew() -> None:
            while not done.wait(_RENEW_MS / 4000):
                self.renew_if_due()

        with ThreadPoolExecutor(1) as pool:
            renewing = pool.submit(renew)
            try:
                yield
            finally:
                done.set()
        renewing.result()
