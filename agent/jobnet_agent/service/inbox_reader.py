"""A thread that waits on the host's inbox and streams of stops, so that the agent's loop can wait on its keeper."""

import threading
from collections.abc import Callable

from jobnet.broker.agent.session import Delivery, HostSession
from jobnet.broker.keys import HostKey

_BLOCK_MS = 2000


class InboxReader:
    """Serves one attachment. After each delivery the thread pauses until `read_on`."""

    def __init__(self, session: HostSession, positions: dict[HostKey, bytes], wake: Callable[[], None]) -> None:
        self._session, self._positions, self._wake = session, positions, wake
        self._delivery: Delivery | Exception | None = None
        self._may_read = threading.Lock()
        self._is_paused = self._is_closed = False
        threading.Thread(target=self._work, name="inbox reader", daemon=True).start()

    def take(self) -> Delivery | None:
        """The delivery, if one has come. An error that the thread met is raised here, in the agent's loop."""
        if (delivery := self._delivery) is not None:
            self._delivery, self._is_paused = None, True
        if isinstance(delivery, Exception):
            raise delivery
        return delivery

    def read_on(self) -> None:
        """Call when no arrival that was taken is still in the inbox, as each read starts from the inbox's head."""
        if self._is_paused:
            self._is_paused = False
            self._may_read.release()

    def close(self) -> None:
        self._is_closed = True

    def _work(self) -> None:
        while not self._is_closed:
            if not self._may_read.acquire(timeout=_BLOCK_MS / 1000):
                continue
            try:
                while not any(delivery := self._session.read(self._positions, _BLOCK_MS)) and not self._is_closed:
                    pass
                self._positions |= {stops.stream: stops.entry for stops in delivery.stops}
                self._delivery = delivery
            except Exception as error:
                self._delivery = error
            self._wake()
