"""The managers that stand by."""

from jobnet.broker.keys import Key
from jobnet.broker.transport.connection import Broker

_LONGEST_SILENCE_MS = 5000


def read_standbys(broker: Broker, leader: str | None, now: int) -> list[str]:
    """Those that have lately asked to lead, other than the one that has come to."""
    found = broker.call("ZRANGEBYSCORE", Key.STANDBYS, now - _LONGEST_SILENCE_MS, now + _LONGEST_SILENCE_MS)
    return sorted({name.decode() for name in found} - {leader})
