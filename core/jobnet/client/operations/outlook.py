"""Operations that give `jobnet plan` what it starts from: the ticks to come, the runs so far, and jobs' usual times."""

import datetime
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from statistics import median
from typing import NamedTuple

from msgspec.structs import replace

from jobnet.broker.stores.awaited import StoredFacts
from jobnet.broker.stores.schedules import MISSES_KEPT
from jobnet.client.operations.connection import Connection
from jobnet.errors import NotFound
from jobnet.model import catch_up
from jobnet.model.dates import DateRecord
from jobnet.model.nodes import Node
from jobnet.model.plan import Plan
from jobnet.model.records import ManagerSettings, RunRecord
from jobnet.model.schedule import Miss, Schedule
from jobnet.model.states import State
from jobnet.model.trees import StoredRun, lists_written

_SAMPLES, _MOST_RUNS_SAMPLED = 5, 20
_WORKED = frozenset({State.SUCCEEDED, State.WARNING})


class Timetable(NamedTuple):
    """A schedule, with what decides its ticks from here on."""

    schedule: Schedule
    eras: list[catch_up.Era]
    misses: list[Miss]


class Usual(NamedTuple):
    """How a job has gone lately."""

    ms: int
    outputs: dict[str, str] | None
    lists: dict[str, list[str]]
    """For each output that a `for_each` takes: the list of the middle length."""


class OutlookOperations(StoredFacts):
    """It also answers what the rule of waits asks, and remembers some answers. Make a new one to see changes."""

    def __init__(self, connection: Connection) -> None:
        super().__init__(connection.broker, connection.caller)
        self._store = connection.runs
        self._schedule_store, self._date_store = connection.schedules, connection.dates

    def settings(self) -> tuple[bool, ManagerSettings | None]:
        """Whether a manager is up, and the settings of the one that led last. A plan needs no channels."""
        leader, settings = self._store.manager()
        return leader is not None, settings and replace(settings, channels=[])

    def timetables(self) -> Iterator[Timetable]:
        store = self._schedule_store
        stored = [own[:2] for own in store.read(store.names(), damage={}).values()]
        changed = [schedule for schedule, progress in stored if progress.through <= schedule.rule_since]
        missed = {schedule.name: min(progress.missed, MISSES_KEPT) for schedule, progress in stored if progress.missed}
        replaced, misses = store.replaced_rules_of_each(changed), store.misses_of_each(missed)
        for schedule, progress in stored:
            eras = catch_up.eras(schedule, progress, replaced.get(schedule.name, []))
            yield Timetable(schedule, eras, misses.get(schedule.name, []))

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
        return self._store.whole(record)

    def usual(self, name: str) -> dict[str, Usual]:
        """By pattern: the median of each job's latest times at which it ran and ended well, and its newest outputs."""
        times, outputs = defaultdict[str, list[float]](list), dict[str, dict[str, str]]()
        lists = defaultdict[str, list[dict[str, list[str]]]](list)
        root, jobs = None, dict[int, tuple[Node, str]]()
        for run in self._recent_runs(name):
            if run.pieces or run.plan.root != root:
                root = None if run.pieces else run.plan.root  # A run that has made copies has a tree of its own.
                jobs = {node.index: (node, node.pattern) for node in run.root.walk() if node.kind == "job"}
            in_run = defaultdict[str, list[int]](list)
            for index, unit in run.units.items():
                if index in jobs and unit.started_at and unit.ended_at and unit.state in _WORKED and not unit.marked:
                    job, pattern = jobs[index]
                    in_run[pattern].append(unit.ended_at - unit.started_at)
                    if unit.outputs:
                        outputs.setdefault(pattern, unit.outputs)
                    if job.step.lists and len(lists[pattern]) < _SAMPLES:
                        lists[pattern].append(lists_written(job, unit, run.read_list))
            for pattern, own in in_run.items():
                times[pattern].append(median(own) if len(own) > 1 else own[0])
        return {
            pattern: Usual(round(median(own[:_SAMPLES])), outputs.get(pattern), _middle_lists(lists.get(pattern, [])))
            for pattern, own in times.items()
        }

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


def _middle_lists(samples: list[dict[str, list[str]]]) -> dict[str, list[str]]:
    names = {name for sample in samples for name in sample}
    by_length = {name: sorted((sample[name] for sample in samples if name in sample), key=len) for name in names}
    return {name: own[len(own) // 2] for name, own in by_length.items()}
