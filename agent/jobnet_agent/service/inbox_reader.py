"""Keeps a read of the host's inbox and streams of stops under way, for the agent's loop to wait on."""

from jobnet.broker.agent.session import Delivery, HostSession
from jobnet.broker.keys import HostKey
from jobnet.broker.transport.pending_call import PendingCall

_BLOCK_MS = 2000


class InboxReader:
    """Serves one attachment. It reads nothing before the first `read_on`, and pauses after each `take`."""

    def __init__(self, session: HostSession, positions: dict[HostKey, bytes]) -> None:
        self._session, self._positions = session, positions
        self._read: PendingCall | None = None

    @property
    def descriptors(self) -> list[int]:
        """Readable when there is something to `take`."""
        return [self._read.descriptor] if self._read else []

    def take(self) -> Delivery | None:
        """The delivery, if one has come. It may be empty."""
        if not ((read := self._read) and read.is_answered()):
            return None
        self._read = None
        delivery = self._session.delivery_from(read.reply())
        self._positions |= {stops.stream: stops.entry for stops in delivery.stops}
        return delivery

    def read_on(self) -> None:
        """Call when no arrival that was taken is still in the inbox, as each read starts from the inbox's head."""
        self._read = self._read or self._session.begin_read(self._positions, _BLOCK_MS)

    def close(self) -> None:
        if self._read:
            self._read.cancel()
