"""Purges on their way from an operator to the manager."""

import msgspec

from jobnet.broker.keys import Key, asked_key
from jobnet.broker.stores.answers import ANSWER_TTL_S
from jobnet.broker.transport.connection import Broker


class Purge(msgspec.Struct):
    id: str
    by: str
    runs: list[str]
    ended_before: int | None = None
    """A run that has ended since this time is left."""
    all_or_none: bool = True
    """Whether a run that may not be purged refuses the whole request, or is only left out."""
    seen: str = ""
    """The stamp that its one run must still have."""


def record_purge(broker: Broker, purge: Purge) -> None:
    """Safe to repeat."""
    broker.run("purge", asked_key(purge.id), ANSWER_TTL_S, msgspec.json.encode(purge))


def next_purge(broker: Broker) -> tuple[bytes, Purge] | None:
    """The oldest that no manager has finished, with its entry in the stream."""
    for entry, purge in broker.read([Key.PURGES], 1).get(Key.PURGES, ()):
        return entry, msgspec.json.decode(purge, type=Purge)
    return None
