"""How a business date stands, from stored facts alone.

That takes a moment however many jobs the date has, while a prediction plays every one of them. So a page can show fresh
facts with an older prediction laid over them.
"""

import datetime
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from jobnet.client import Client, RunFilter, RunSummary
from jobnet.client.operations.dates import tick_to_come
from jobnet.model.dates import DateRecord
from jobnet.model.runs import tick_run_id
from jobnet.model.schedule import Miss
from jobnet.model.stamps import date_stamp
from jobnet.model.states import ENDED, ENDED_WELL, State
from jobnet.model.ticks import fires_once_a_day
from jobnet_manager.tools.planning import rows
from jobnet_manager.tools.planning.date_plan import ChosenAs, DatePlan, PlannedRun
from jobnet_manager.tools.planning.reading import DateReading

_LATELY_MS = 86_400_000


class Standing(NamedTuple):
    plan: DatePlan
    """What has not ended has no end here. Of a schedule's coming ticks it has only the first."""
    usual_date: datetime.date
    usual_as: ChosenAs
    """The date that is meant when none is named, and what it is called."""
    stamps: dict[str, str]
    """Of the date, for each schedule: what an order ahead of time brings as `seen`."""
    live: dict[str, RunSummary]
    """Every live run, of any date, by id."""
    held: set[str]
    """The ids of those that are held whole, and of other dates' runs that a hold inside them has stopped."""
    left_over: list[RunSummary]
    """On the usual date: other dates' runs that are live, or went wrong in the last day and were not made good."""
    left_missed: dict[str, Miss]
    """Likewise, by schedule: a once-a-day tick that was missed in the last day, and not run or skipped since."""


class Prediction(NamedTuple):
    facts: DatePlan
    """The plan of a `Standing` from just before it was made."""
    plan: DatePlan


def read_standing(client: Client, date: datetime.date | str | None = None) -> Standing:
    reading = DateReading(client, date)
    live = {run.id: RunSummary.of(run) for run in reading.runs.values() if run.state not in ENDED}
    unpredicted = [run for run in live.values() if run.state is State.PENDING or run.date != str(reading.date)]
    held, runs = client.operations.runs.held(unpredicted), list(map(rows.of_record, reading.own_runs()))
    for run in runs:
        if run.id in held:
            run.held, run.held_paths = True, [""]
    (usual, usual_as), left_over, left_missed = reading.usual_date, [], {}
    if reading.date == usual:
        left_over = [*_not_made_good(client, reading), *(run for run in live.values() if run.date != str(usual))]
        left_missed = dict(_left_missed(reading))
    stamps = {name: date_stamp(record) for name, record in reading.dates.items()}
    plan = reading.plan([*runs, *_first_ticks(reading)], [])
    return Standing(plan, usual, usual_as, stamps, live, held, left_over, left_missed)


def _first_ticks(reading: DateReading) -> Iterator[PlannedRun]:
    """Each schedule's first tick of the date that no manager has settled."""
    for name, (schedule, eras, _) in reading.timetables.items():
        record = reading.dates[name]
        tick = tick_to_come(schedule.rule, reading.date, record, eras[-1].since)
        if tick and tick_run_id(name, tick.at) not in reading.runs:
            row = rows.without_a_run(schedule, record, "planned", tick.at, None)
            row.paused = schedule.paused_by is not None
            yield row


def _not_made_good(client: Client, reading: DateReading) -> list[RunSummary]:
    """A later run of its date that ends well makes a run good, unless each is for a file of its own."""
    wrong = client.operations.runs.find(RunFilter(wrong=True, since_ms=_LATELY_MS))
    runs = [run for run in wrong if run.has_ended and not run.ended_well and run.date != str(reading.date)]
    records = _date_records(reading, ((run.name, run.date) for run in runs))
    return [run for run in runs if run.file or records[run.name, run.date].state not in ENDED_WELL]


def _left_missed(reading: DateReading) -> Iterator[tuple[str, Miss]]:
    latest = {
        name: miss
        for name, (schedule, _, misses) in reading.timetables.items()
        for miss in misses[:1]
        if schedule.rule and fires_once_a_day(schedule.rule) and miss.reason != "paused"
        if miss.at > reading.now - _LATELY_MS and miss.date != str(reading.date)
    }
    for (name, _), record in _date_records(reading, ((name, miss.date) for name, miss in latest.items())).items():
        if not record.run and not record.skipped:
            yield name, latest[name]


def _date_records(reading: DateReading, wanted: Iterable[tuple[str, str]]) -> dict[tuple[str, str], DateRecord]:
    """By name and date, in one read for each date."""
    by_date = defaultdict[str, list[str]](list)
    for name, date in wanted:
        by_date[date].append(name)
    return {
        (name, date): record
        for date, names in by_date.items()
        for name, record in reading.stored.date_records(datetime.date.fromisoformat(date), names).items()
    }


def with_prediction(facts: DatePlan, prediction: Prediction) -> tuple[DatePlan, bool]:
    """The facts, with what is predicted for each run that has not ended, and whether all of those are covered.

    What was predicted for a name is dropped once a hold, skip or pause of it has changed.
    """
    changed = {name for name, *_ in _orders(facts) ^ _orders(prediction.facts)}
    by_id, ticks = dict[str, PlannedRun](), defaultdict[str, list[PlannedRun]](list)
    for run in prediction.plan.runs:
        if run.name not in changed and not run.is_over:
            if run.id:
                by_id[run.id] = run
            else:
                ticks[run.name].append(run)
    runs, is_covered = [], True
    for run in facts.runs:
        found = [run] if run.is_over else _predicted(run, by_id.get(run.id or ""), ticks[run.name], facts.made_at)
        is_covered &= bool(found)
        runs += found or [run]
    return replace(facts, notes=prediction.plan.notes).with_runs(runs), is_covered


def _orders(plan: DatePlan) -> set[tuple[str, str, str]]:
    return {
        (run.name, order, path)
        for run in plan.runs
        for order, paths in (("hold", run.held_paths), ("skip", run.skipped_paths), ("pause", [""] * run.paused))
        for path in paths
    }


def _predicted(
    run: PlannedRun, own: PlannedRun | None, ticks: Sequence[PlannedRun], now: datetime.datetime
) -> list[PlannedRun]:
    """A schedule's first coming tick stands for all of them. A run that is new was predicted as its tick."""
    if not run.id:
        return [tick for tick in ticks if not run.due_at or not tick.due_at or tick.due_at >= run.due_at]
    due = [tick for tick in ticks if tick.due_at and run.due_at and tick.due_at <= run.due_at]
    if not (own := own or (due[-1] if due else None)):
        return []
    starts_at, ends_at = (time and max(time, now) for time in (own.starts_at, own.ends_at))
    known = {"id": run.id, "state": run.state, "due_at": run.due_at, "starts_at": run.starts_at or starts_at}
    return [replace(own, **known, ends_at=ends_at, late=run.late or own.late)]
