"""One schedule: its dates, its runs' times, its misses and its versions."""

import calendar
import datetime
from statistics import median
from typing import NamedTuple

from jobnet.client import Client, RunFilter, RunSummary
from jobnet.client.arguments import business_date
from jobnet.client.deploy_status import ScheduleVersion
from jobnet.client.diffs import diff_sources
from jobnet.errors import InputError
from jobnet.model.states import State
from jobnet_manager.ui.web.views import Shown, paged
from jobnet_manager.ui.web.views.schedules import today_of

_MONTHS = 3
_YEARS = range(1971, 2200)
_RUNS_DRAWN = 60
_MISSES_A_PAGE = 20
_MOST_SOURCE = 100_000
"""Characters of a version's files that are shown."""


class Month(NamedTuple):
    first: datetime.date
    weeks: list[list[datetime.date]]
    """From Monday, so with some days of the months beside it."""


class Durations(NamedTuple):
    runs: list[RunSummary]
    """Oldest first."""
    longest_s: float
    usual_s: float | None
    """The median of those that ended well."""


def schedule(client: Client, name: str, date: str, version: int | None, file: str, page: int) -> Shown:
    """`date` is the one that the calendar is around, and that Run offers."""
    operations = client.operations
    status = operations.schedules.get(name)
    middle = business_date(date or None, "The date") or today_of(status)
    if middle.year not in _YEARS:
        raise InputError(f"There is no calendar for {middle}. Check the year.")
    firsts = [_months_after(middle, step - _MONTHS // 2) for step in range(_MONTHS + 1)]
    dates = operations.schedules.calendar(name, firsts[0], firsts[-1] - datetime.timedelta(1))
    shown = operations.deploys.show(name, version)
    return "schedule.html", {
        "schedule": status,
        "today": today_of(status),
        "chosen_date": middle,
        "asked": {"name": name, "date": date, "version": version, "file": file},
        "months": [
            Month(first, calendar.Calendar().monthdatescalendar(first.year, first.month)) for first in firsts[:-1]
        ],
        "other_months": [_months_after(middle, step) for step in (-_MONTHS, _MONTHS)],
        "dates": {own.date: own for own in dates},
        "durations": _durations(client, name),
        "misses": paged(status.misses, page, _MISSES_A_PAGE),
        "looked_up": operations.schedules.why(name, file) if file else None,
        "version": shown,
        "files": _within_bounds(shown.files),
        "changes": _changes(client, shown),
    }


def _months_after(day: datetime.date, count: int) -> datetime.date:
    """The first of that month."""
    year, month = divmod(day.year * 12 + day.month - 1 + count, 12)
    return datetime.date(year, month + 1, 1)


def _durations(client: Client, name: str) -> Durations | None:
    newest = client.operations.runs.find(RunFilter(name=name), _RUNS_DRAWN)
    runs = [run for run in reversed(newest) if run.started_at and run.state not in (State.SKIPPED, State.BYPASSED)]
    usual = [run.worked_seconds or 0 for run in runs if run.ended_well]
    longest = max((run.worked_so_far() or 0 for run in runs), default=0)
    return Durations(runs, longest, median(usual) if usual else None) if longest and runs[1:] else None


def _within_bounds(files: dict[str, str]) -> dict[str, tuple[str, bool]]:
    """Each file's text, and whether it is cut. A list for a `for_each` can have many megabytes."""
    each = _MOST_SOURCE // max(1, len(files))
    return {path: (text[:each].replace("\r\n", "\n").rstrip(), len(text) > each) for path, text in files.items()}


def _changes(client: Client, shown: ScheduleVersion) -> tuple[int, list[str]] | None:
    """The number of the version before it, and the diff from that one."""
    before = next((other.version for other in shown.versions if other.version < shown.version), None)
    return (before, diff_sources(client.operations.deploys.show(shown.name, before), shown)) if before else None
