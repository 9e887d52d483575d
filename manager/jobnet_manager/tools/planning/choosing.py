"""Which business date an operator means who names none."""

import datetime
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from zoneinfo import ZoneInfo

from jobnet.model.records import RunRecord
from jobnet.model.schedule import Schedule
from jobnet.model.states import ENDED
from jobnet.model.ticks import fires_once_a_day, ticks
from jobnet_manager.tools.planning.date_plan import ChosenAs

_NOON = datetime.time(12)
_DAY = datetime.timedelta(1)


def main_zone(schedules: Sequence[Schedule]) -> ZoneInfo | None:
    zones = Counter(schedule.rule.timezone for schedule in schedules if schedule.rule)
    return ZoneInfo(zones.most_common(1)[0][0]) if zones else None


def usual_date(
    schedules: Sequence[Schedule], open_runs: Sequence[RunRecord], now: int
) -> tuple[datetime.date, ChosenAs]:
    """The date of most of the present night's work, where a night lasts from noon to noon. A tie goes to the earlier.

    So at 02:00 it is the date of last evening's batch, and at 22:00 that of a batch which starts after midnight.
    """
    clock = datetime.datetime.fromtimestamp(now / 1000, main_zone(schedules))
    today = clock.date()
    began = datetime.datetime.combine(today - _DAY if clock.time() < _NOON else today, _NOON, clock.tzinfo)
    first, last = (int(time.timestamp() * 1000) for time in (began, began + _DAY))
    votes, frequent = Counter[datetime.date](), set[str]()
    for schedule in schedules:
        if schedule.rule and not fires_once_a_day(schedule.rule):
            frequent.add(schedule.name)
        elif schedule.rule and not schedule.paused_by:
            coming = ticks(schedule.rule, max(first - 1, schedule.created_at))
            votes.update(tick.date for tick in takewhile(lambda tick: tick.at < last, coming))
    for run in open_runs:
        if run.state not in ENDED and run.name not in frequent and run.date in (str(today), str(began.date())):
            votes[datetime.date.fromisoformat(run.date)] += 1
    date = min(votes, key=lambda date: (-votes[date], date), default=today)
    return date, "last night" if date < today else "tonight" if date > today else "today"
