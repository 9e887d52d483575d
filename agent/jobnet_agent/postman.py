"""A thread that waits on the host's streams, so that the agent's loop can wait on its keeper."""

import threading
from collections.abc import Callable

from jobnet.broker.agent.session import Mail, Seat
from jobnet.broker.keys import HostKey
from jobnet.errors import BrokerError

_BLOCK_MS = 2000


class Postman:
    """It serves one attachment, and brings one delivery at a time."""

    def __init__(self, seat: Seat, positions: dict[HostKey, bytes], wake: Callable[[], None]) -> None:
        self._seat = seat
        self._positions = positions
        self._wake = wake
        self._delivery: Mail | BrokerError | None = None
        self._go = threading.Lock()
        self._dismissed = False
        threading.Thread(target=self._work, name="postman", daemon=True).start()

    def take(self) -> Mail | None:
        if (delivery := self._delivery) is None:
            return None
        self._delivery = None
        if isinstance(delivery, BrokerError):
            raise delivery
        return delivery

    def fetch_more(self) -> None:
        """Call once for each delivery, when its arrivals have left the inbox."""
        self._go.release()

    def dismiss(self) -> None:
        self._dismissed = True

    def _work(self) -> None:
        while not self._dismissed:
            if not self._go.acquire(timeout=_BLOCK_MS / 1000):
                continue
            try:
                while not any(mail := self._seat.mail(self._positions, _BLOCK_MS)) and not self._dismissed:
                    pass
                self._positions |= {stops.stream: stops.entry for stops in mail.stops}
                self._delivery = mail
            except BrokerError as error:
                self._delivery = error
            self._wake()
