"""What a duty is, and how to pace one that need not be done every second."""

from collections.abc import Callable
from functools import wraps
from weakref import WeakKeyDictionary

from jobnet.broker.manager.commit import Commit
from jobnet_manager.service.context import Context

Duty = Callable[[Context, int], Commit]
"""Given the time, returns one commit's worth of writes. If there are any, it comes round again at once."""


def every(period_ms: int) -> Callable[[Duty], Duty]:
    """The duty is done at the start of a term, and then once a period."""

    def pace(duty: Duty) -> Duty:
        done_at = WeakKeyDictionary[Context, int]()

        @wraps(duty)
        def paced(context: Context, now: int) -> Commit:
            if context in done_at and 0 <= now - done_at[context] < period_ms:
                return Commit()
            done_at[context] = now
            return duty(context, now)

        return paced

    return pace
