"""Comparing files' times, which are this host's, with the broker's."""

import time
from collections.abc import Callable


def broker_ahead_ms(broker_time: Callable[[], int]) -> int:
    """The least by which the broker's clock can be ahead of this host's. It is 0 for clocks that may well agree."""
    before = time.time_ns() // 1_000_000
    theirs = broker_time()
    after = time.time_ns() // 1_000_000
    return theirs - min(max(before, theirs), after)
