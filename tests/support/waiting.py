"""Waiting for conditions, never for time."""

import inspect
import time

from jobnet.errors import BrokerAway

PATIENCE_S = 60


def eventually(condition, timeout=PATIENCE_S):
    """Returns the condition's first true value. An absent broker or a failed assertion counts as not yet."""
    deadline, pause = time.monotonic() + timeout, 0.005
    while True:
        try:
            if last := condition():
                return last
        except (BrokerAway, AssertionError) as error:
            last = error
        if time.monotonic() > deadline:
            raise AssertionError(f"Still {last!r} after {timeout} s:\n{inspect.getsource(condition)}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
