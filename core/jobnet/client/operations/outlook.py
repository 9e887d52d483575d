"""Operations that give `jobnet plan` what it starts from: the ticks to come, the runs so far, and jobs' usual times."""

import datetime
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from statistics import median
from typing import NamedTuple

from jobnet.broker.stores.awaited import StoredFacts
from jobnet.broker.stores.dates import DateStore
from jobnet.broker.stores.schedules import MISSES_KEPT, ScheduleStore
from jobnet.client.operations.connection import Connection
from jobnet.errors import NotFound
from jobnet.model import catch_up
from jobnet.model.dates import DateRecord
from jobnet.model.plan import Node, Plan
from jobnet.model.records import ManagerSettings, RunRecord, UnitRecord
from jobnet.model.schedule import Miss, Schedule
from jobnet.model.states import State

_SAMPLES, _MOST_RUNS_SAMPLED = 5, 20
_WORKED = frozenset({State.SUCCEEDED, State.WARNING})


class Timetable(NamedTuple):
    """A schedule, with what decides its ticks from here on."""

    schedule: Schedule
    eras: list[catch_up.Era]
    misses: list[Miss]


class StoredRun(NamedTuple):
    record: RunRecord
    plan: Plan
    units: dict[int, UnitRecord]


class Usual(NamedTuple):
    """How a job has gone lately."""

    ms: int
    outputs: dict[str, str] | None


class OutlookOperations(StoredFacts):
    """It also answers what the rule of waits asks, and remembers some answers. Make a new one to see changes."""

    def __init__(self, connection: Connection) -> None:
        super().__init__(connection.broker)
        self._store = connection.runs
        self._schedule_store, self._date_store = ScheduleStore(connection.broker), DateStore(connection.broker)

    def settings(self) -> tuple[bool, ManagerSettings | None]:
        """Whether a manager is up, and the settings of the one that led last."""
        leader, settings = self._store.manager()
        return leader is not None, settings

    def timetables(self) -> Iterator[Timetable]:
        store = self._schedule_store
        for name, (schedule, progress, _) in store.read(store.names(), damage={}).items():
            replaced = store.replaced_rules(schedule) if progress.through <= schedule.rule_since else []
            misses = store.misses(name, min(progress.missed, MISSES_KEPT)) if progress.missed else []
            yield Timetable(schedule, catch_up.eras(schedule, progress, replaced), misses)

    def current_plan(self, name: str) -> Plan | None:
        current = self._schedule_store.current(name)
        return current.plan if current else None

    def date_records(self, date: datetime.date, names: Sequence[str]) -> dict[str, DateRecord]:
        return self._date_store.on_date(date, names)

    def open_runs(self) -> list[RunRecord]:
        return self._store.open()

    def runs_of_date(self, date: datetime.date, since: int, known: Sequence[str]) -> list[RunRecord]:
        """The date's runs that were submitted since a time, or have one of the known ids."""
        day = date.isoformat()
        found = {run.id: run for run in self._store.newest_first(since=since) if run.date == day}
        return [*found.values(), *self._store.records([run for run in known if run not in found])]

    def whole_run(self, record: RunRecord) -> StoredRun:
        units = {index: unit for piece in self._store.all_units(record.id) for index, unit in piece.items()}
        return StoredRun(record, self._store.plan(record.id), units)

    def usual(self, name: str) -> dict[str, Usual]:
        """By path: the median of each job's latest times at which it ran and ended well, and its newest outputs."""
        times, outputs = defaultdict[str, list[int]](list), dict[str, dict[str, str]]()
        root, paths = None, dict[int, str]()
        for _, plan, units in self._recent_runs(name):
            if plan.root != root:
                root = plan.root
                paths = {node.index: node.path for node in Node(root).walk() if node.kind == "job"}
            for index, unit in units.items():
                started_at, ended_at, path = unit.started_at, unit.ended_at, paths.get(index)
                if path and started_at and ended_at and unit.state in _WORKED and not unit.marked:
                    times[path].append(ended_at - started_at)
                    if unit.outputs:
                        outputs.setdefault(path, unit.outputs)
        return {path: Usual(round(median(own[:_SAMPLES])), outputs.get(path)) for path, own in times.items()}

    def _recent_runs(self, name: str) -> Iterator[StoredRun]:
        """Newest first. Runs that failed may not have reached every job, so they make the search go further back."""
        useful = (run for run in self._store.newest_first(name) if not _WORKED.isdisjoint(run.counts))
        complete = 0
        for record in islice(useful, _MOST_RUNS_SAMPLED):
            if not record.set_aside:
                with suppress(NotFound):  # It has just expired.
                    yield self.whole_run(record)
            if (complete := complete + (record.state in _WORKED)) == _SAMPLES:
                return
