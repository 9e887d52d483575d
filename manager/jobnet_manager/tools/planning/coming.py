"""The ticks that no manager has settled yet, across all schedules."""

import datetime
from collections.abc import Iterator, Sequence
from heapq import merge
from itertools import islice, takewhile
from typing import NamedTuple

from jobnet.client.operations.outlook import Timetable
from jobnet.model.catch_up import Era, Owed, owed
from jobnet.model.schedule import Schedule
from jobnet.model.ticks import Tick, tick_on

MOST_TICKS = 6000
"""Of one schedule. A tick each minute fits."""
_DAY_MS = 86_400_000
_LEAD_MS = 2 * _DAY_MS
"""A date that is far ahead is played from this long before its first tick."""
_TAIL_MS = 3 * _DAY_MS
"""Ticks are played for at most this long after the date's last schedule has begun to tick."""


class ComingTick(NamedTuple):
    schedule: Schedule
    due: Owed
    following: Tick | None


class Coming:
    """Those that may bear on one date."""

    def __init__(self, timetables: Sequence[Timetable], date: datetime.date, now: int) -> None:
        rules = {own.schedule.rule for own in timetables if own.schedule.rule}
        firsts = [tick.at for rule in rules if (tick := tick_on(rule, date))]
        self.unplayed = range(now, min(firsts, default=now) - _LEAD_MS)
        """The times of the ticks that are left out for being long before the date's."""
        self.cut_short: list[str] = []
        """The schedules with more than MOST_TICKS."""
        self._until = max([now, *firsts]) + _TAIL_MS
        each = [list(self._of(own)) for own in timetables]
        self.ticks = list(merge(*each, key=lambda coming: coming.due.tick.at))
        """In order of time."""

    def _of(self, timetable: Timetable) -> Iterator[ComingTick]:
        schedule, eras, _ = timetable
        if self.unplayed:
            eras = [Era(self.unplayed.stop - 1, schedule.rule)]
        near = takewhile(lambda pair: pair[0].tick.at <= self._until, owed(eras))
        yield from (ComingTick(schedule, *pair) for pair in islice(near, MOST_TICKS))
        if next(near, None):
            self.cut_short.append(schedule.name)
