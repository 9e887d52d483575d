"""Waiting for a broker that has gone away."""

import time
from collections.abc import Callable
from typing import TypeVar

from jobnet.broker.transport.outage import RETRY_S, Outage
from jobnet.errors import BrokerAway

T = TypeVar("T")


def patiently(read: Callable[[], T], deadline: float | None = None) -> T:
    """Repeat `read` until the broker answers, or until `deadline` on the monotonic clock if one is given."""
    outage = Outage()
    while True:
        try:
            result = read()
        except BrokerAway as error:
            if deadline is not None and time.monotonic() >= deadline:
                raise
            outage.began(error)
            time.sleep(RETRY_S)
        else:
            outage.ended()
            return result
