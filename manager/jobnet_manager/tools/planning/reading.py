"""What is stored of one business date. A plan starts from this, with or without a prediction."""

import datetime
from collections.abc import Iterator
from functools import cached_property

from jobnet.client import Client, arguments
from jobnet.client.operations.outlook import Timetable
from jobnet.errors import InputError
from jobnet.model.records import RunRecord
from jobnet.model.states import ENDED
from jobnet.model.ticks import clock_instant, fires_once_a_day, require_known
from jobnet_manager.tools.planning import choosing, rows
from jobnet_manager.tools.planning.date_plan import ChosenAs, DatePlan, PlannedRun

_EARLY_MS = 3 * 86_400_000
"""The search for a date's ended runs goes back this far before it. A schedule's newest is found in any case."""
_YEARS = range(1971, 9000)


class DateReading:
    """Reads schedules, then dates, then runs. So a tick that fires meanwhile is seen as coming, or as a run too."""

    def __init__(self, client: Client, date: datetime.date | str | None) -> None:
        asked = asked_date(date)
        self.stored = stored = client.operations.outlook
        self._notes: list[str] = []
        self.timetables = {own.schedule.name: own for own in stored.timetables() if self._is_known(own)}
        self.schedules = [own.schedule for own in self.timetables.values()]
        self.now = client.operations.cluster.time()
        self._chosen_as: ChosenAs
        self.date, self._chosen_as = (asked, "asked") if asked else self.usual_date
        self.dates = stored.date_records(self.date, list(self.timetables))
        self.runs = self._read_runs()
        """The date's runs and all open ones, oldest first."""

    @cached_property
    def usual_date(self) -> tuple[datetime.date, ChosenAs]:
        return choosing.usual_date(self.schedules, self.stored.open_runs(), self.now)

    def own_runs(self) -> list[RunRecord]:
        day = str(self.date)
        return [run for run in self.runs.values() if run.date == day]

    def plan(self, runs: list[PlannedRun], notes: list[str]) -> DatePlan:
        """The plan of these runs and coming ticks, and of the ticks that are past and have no run."""
        runs = [*runs, *self._rows_of_the_past({run.name for run in runs})]
        frequent = {name for name, own in self.timetables.items() if _is_frequent(own)}
        for run in runs:
            run.frequent = run.name in frequent
        zone = choosing.main_zone(self.schedules)
        return DatePlan(
            date=self.date,
            chosen_as=self._chosen_as,
            timezone=zone.key if zone else None,
            made_at=datetime.datetime.fromtimestamp(self.now / 1000, datetime.UTC),
            ends_at=None,
            runs=[],
            notes=[*self._notes, *notes],
        ).with_runs(runs)

    def _is_known(self, timetable: Timetable) -> bool:
        try:
            if rule := timetable.schedule.rule:
                require_known(rule)
        except ValueError as error:
            self._notes.append(f"The ticks of {timetable.schedule.name} are left out: {error}")
            return False
        return True

    def _read_runs(self) -> dict[str, RunRecord]:
        since = min(self.now, clock_instant("UTC", self.date, 0)) - _EARLY_MS
        known = [record.run for record in self.dates.values() if record.run]
        dated, open_runs = self.stored.runs_of_date(self.date, since, known), self.stored.open_runs()
        self.open_ids = {run.id for run in open_runs} | {run.id for run in dated if run.state not in ENDED}
        return {run.id: run for run in sorted(dated + open_runs, key=lambda run: (run.submitted_at, run.sequence))}

    def _rows_of_the_past(self, shown: set[str]) -> Iterator[PlannedRun]:
        """Missed ticks, and what only the record of dates knows. A run makes up for a date's one tick."""
        day = str(self.date)
        for name, own in self.timetables.items():
            record = self.dates[name]
            misses = [miss for miss in own.misses if miss.date == day]
            if not _is_frequent(own):
                misses = [] if name in shown or record.run else misses[:1]
            yield from (rows.of_miss(own.schedule, record, miss, miss.at) for miss in misses)
            if name not in shown and not misses and (row := rows.of_date_record(own.schedule, record)):
                yield row


def asked_date(date: datetime.date | str | None) -> datetime.date | None:
    if not isinstance(date, datetime.date | str | None):
        raise InputError(f"`date` must be date or str or None, not {type(date).__name__}.")
    if (asked := arguments.business_date(date)) and asked.year not in _YEARS:
        raise InputError(f"There can be no plan for {asked}. Check the year.")
    return asked


def _is_frequent(timetable: Timetable) -> bool:
    return (rule := timetable.schedule.rule) is not None and not fires_once_a_day(rule)
