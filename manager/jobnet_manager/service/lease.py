"""The leader's lease. Each renewal is also a reading of the broker's clock."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from jobnet.broker.manager.leader import Leader, NotLeading
from jobnet.errors import BrokerError
from jobnet_manager.service.clock import Clock

_RENEW_MS = 1000
_BUSY_MS = 2000
_GAP_MS = 3000
_STUCK_MS = 600_000


class Lease:
    def __init__(self, leader: Leader, clock: Clock) -> None:
        self._leader, self._clock = leader, clock
        clock.observe(leader.renew())
        self._renewed_at = self._checked_in_at = clock.monotonic_ms()
        self.watching_since = clock.now()
        """Since when this manager has seen the broker without a break. No host's silence counts from earlier."""

    @property
    def due_in_ms(self) -> int:
        return self._checked_in_at + _RENEW_MS - self._clock.monotonic_ms()

    def renew_if_due(self) -> bool:
        if self.due_in_ms > 0:
            return False
        if self._clock.observe(self._leader.renew()):
            raise NotLeading  # A new term sets its timers and its schedules by the new time.
        monotonic = self._clock.monotonic_ms()
        if self._clock.jump_ms or monotonic - self._checked_in_at > _GAP_MS:
            self.watching_since = self._clock.now()
        self._renewed_at = self._checked_in_at = monotonic
        return True

    @contextmanager
    def kept(self) -> Iterator[None]:
        """Have a thread renew the lease whenever the manager is too busy to, unless that lasts ten minutes.

        Otherwise two managers could take a very large run from each other for ever, neither loading it in time.
        """
        done = threading.Event()

        def keep() -> None:
            with suppress(BrokerError, NotLeading):  # After a failed renewal, the manager's own next call fails too.
                while not done.wait(_RENEW_MS / 1000):
                    monotonic = self._clock.monotonic_ms()
                    if monotonic - self._renewed_at >= _BUSY_MS and monotonic - self._checked_in_at < _STUCK_MS:
                        self._leader.renew()
                        self._renewed_at = monotonic

        (thread := threading.Thread(target=keep)).start()
        try:
            yield
        finally:
            done.set()
            thread.join()
