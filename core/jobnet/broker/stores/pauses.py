"""Pausing the whole cluster."""

import msgspec

from jobnet.broker.keys import Key, host_prefix
from jobnet.broker.stores.breaks import read_restore
from jobnet.broker.transport.connection import Broker
from jobnet.model.messages import PausesChanged
from jobnet.model.pauses import Pauses
from jobnet.model.stamps import pause_stamp, require_as_seen


def read_pauses(broker: Broker) -> Pauses:
    pauses = _decode(broker.call("GET", Key.PAUSES))
    if pauses.since is not None and (restore := read_restore(broker)) and restore.paused_since == pauses.since:
        pauses.restore = restore
    return pauses


def set_paused(broker: Broker, paused: bool, by: str, since: int | None = None, seen: str = "") -> Pauses:
    """Returns the pauses as they were. Once this has returned from pausing, no host grants another slot.

    A pause that counts from an earlier time, `since`, covers the ticks and the waits' timeouts from then on.
    """
    while True:
        before, now = _decode(stored := broker.call("GET", Key.PAUSES)), broker.time()
        if paused == (before.since is not None):
            return before
        require_as_seen(seen, pause_stamp(before), "The pause")
        after = before.begun(now if since is None else min(since, now), by) if paused else before.ended(now)
        changes = msgspec.json.encode(after), int(paused), msgspec.json.encode(PausesChanged())
        if broker.run("pause", stored or b"", *changes, *host_prefix("\0").split("\0")):
            return before


def _decode(stored: bytes | None) -> Pauses:
    return msgspec.json.decode(stored or b"{}", type=Pauses)
