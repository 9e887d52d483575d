"""Reading the cache of tails: the last output of attempts, which the broker keeps while it has room."""

import zlib

from jobnet.broker.keys import RunKey
from jobnet.broker.transport.connection import Broker
from jobnet.model.messages import OUTPUT_LOST, run_of

_FINGERPRINT_BYTES = 4


def fingerprint(attempt: str, is_incomplete: bool = False) -> bytes:
    """What is left in `RunKey.DROPPED_TAILS` of a dropped tail. One that told of missing output leaves both kinds."""
    return zlib.crc32(attempt.encode() + (OUTPUT_LOST if is_incomplete else b"")).to_bytes(_FINGERPRINT_BYTES)


def read_tail(broker: Broker, attempt: str) -> bytes:
    """Empty if there is none. That the host lost some of the output is still told once the tail is dropped."""
    tail: bytes | None = broker.call("HGET", RunKey.TAILS.of(run_of(attempt)), attempt)
    if not tail and _has_left(broker, attempt, is_incomplete=True):
        return OUTPUT_LOST + b"Its host could not write all of it.\n"
    return tail or b""


def was_dropped(broker: Broker, attempt: str) -> bool:
    return _has_left(broker, attempt, is_incomplete=False)


def _has_left(broker: Broker, attempt: str, is_incomplete: bool) -> bool:
    left = broker.call("GET", RunKey.DROPPED_TAILS.of(run_of(attempt))) or b""
    every = (left[at : at + _FINGERPRINT_BYTES] for at in range(0, len(left), _FINGERPRINT_BYTES))
    return fingerprint(attempt, is_incomplete) in every
