"""When the broker will be full, from hourly samples of its memory."""

from collections.abc import Sequence
from statistics import linear_regression
from typing import NamedTuple

from msgspec import Struct

from jobnet.text import counted

HOUR_MS = 3_600_000
DAY_MS = 24 * HOUR_MS
SAMPLES_KEPT = 15 * 24
_FEWEST_DAYS = 3
_HOURS_OF_A_WHOLE_DAY = 18
_HORIZON_DAYS = 365


class Sample(Struct, array_like=True):
    at: int
    kept_bytes: int
    """The memory in use, less the output tails, which give way by themselves."""
    replicas: int
    keep_ms: int
    """The manager's `--keep`."""


class Forecast(NamedTuple):
    days: float | None
    outlook: str


def forecast(samples: Sequence[Sample], limit: int, history_ms: int, now: int) -> Forecast:
    """`samples` are newest first, and `history_ms` is how far back the bulk of the kept runs goes.

    A night's work comes and goes, so growth is that of each day's low point, and the broker is full when a day's peak
    reaches the limit.
    """
    if not limit:
        return Forecast(None, "The broker states no `maxmemory`, so when it will be full cannot be known.")
    days = _whole_days(samples, now)
    if len(days) < _FEWEST_DAYS:
        needed = f"a manager has watched it for {_FEWEST_DAYS} whole days"
        return Forecast(None, f"When it will be full is not known until {needed}.")
    growth = linear_regression([-age for age in days], [min(sizes) for sizes in days.values()]).slope
    room = limit - max(max(sizes) + age * growth for age, sizes in days.items() if age < min(days) + 7)
    if growth <= 0 or room > growth * _HORIZON_DAYS:
        return Forecast(None, "At this rate it will not be full within a year.")
    left = max(0, room / growth)
    # Once runs expire as fast as they come, growth that goes on is that of the work itself, and has no end in sight.
    if 1 < (days_to_level := (samples[0].keep_ms - history_ms) / DAY_MS) < left:
        when = counted(round(days_to_level), "day")
        return Forecast(None, f"It will level off below its limit in about {when}, as runs begin to expire.")
    return Forecast(round(left, 1), f"At this rate it will be full in about {counted(max(1, round(left)), 'day')}.")


def _whole_days(samples: Sequence[Sample], now: int) -> dict[int, list[int]]:
    """The sizes in each 24 hours back from now. Part of a day may lack its low point or its peak."""
    days: dict[int, list[int]] = {}
    for sample in samples:
        if 0 <= now - sample.at < SAMPLES_KEPT * HOUR_MS:
            days.setdefault((now - sample.at) // DAY_MS, []).append(sample.kept_bytes)
    return {age: sizes for age, sizes in days.items() if len(sizes) >= _HOURS_OF_A_WHOLE_DAY}
