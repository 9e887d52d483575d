"""When a simulation starts, and for which business date. Only clock times depend on either."""

import datetime
from collections.abc import Sequence
from typing import NamedTuple
from zoneinfo import ZoneInfo

from jobnet.files.compiler import Jobnet
from jobnet.model.ticks import clock_instant, tick_on, ticks


class Start(NamedTuple):
    date: datetime.date
    at: int = 0
    timezone: str = ""
    """That of the first jobnet with a clock time. With none this is empty, and `at` is 0."""

    def __str__(self) -> str:
        time = datetime.datetime.fromtimestamp(self.at / 1000, ZoneInfo(self.timezone))
        return f"{time:%Y-%m-%d %H:%M %Z}, for the business date {self.date}"


def choose_start(
    jobnets: Sequence[tuple[Jobnet, int]], date: datetime.date | None, minute: int | None, now: int
) -> Start:
    """Each jobnet comes with its delay. By default the first that has a schedule starts at its tick, or else now."""
    zone = next((jobnet.plan.timezone for jobnet, _ in jobnets if _has_clock_times(jobnet)), "")
    if not zone:
        return Start(date or datetime.date.today())
    clock = datetime.datetime.fromtimestamp(now / 1000, ZoneInfo(zone))
    scheduled = ((jobnet.rule, delay) for jobnet, delay in jobnets if jobnet.rule)
    for rule, delay in scheduled:
        if tick := tick_on(rule, date) if date else next(ticks(rule, now), None):
            return Start(tick.date, tick.at - delay if minute is None else clock_instant(zone, tick.date, minute), zone)
    date = date or clock.date()
    return Start(date, clock_instant(zone, date, clock.hour * 60 + clock.minute if minute is None else minute), zone)


def _has_clock_times(jobnet: Jobnet) -> bool:
    steps = jobnet.plan.root.walk()
    return any(step.not_before_minute is not None or step.deadline_minute is not None for step in steps)
