"""The runs of one name that count as live for `overlap`, and which of them keeps which from starting."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from typing import NamedTuple

from jobnet.model.plan import Overlap
from jobnet.model.records import RunRecord
from jobnet.model.states import ENDED, State


class Queued(NamedTuple):
    record: RunRecord
    wake: Callable[[], None]
    """Has the engine look again at what is in the run's way."""


class Lineup:
    """A queued run waits for the one just ahead of it, so a change concerns two runs however long the queue is."""

    def __init__(self) -> None:
        self.queue: list[Queued] = []
        """The runs that are pending, in the order in which they were opened."""
        self.running: dict[str, None] = {}
        self.with_lost_jobs: dict[str, None] = {}
        """The runs with a lost job that may still be running, whether or not they have ended."""
        self.set_aside: dict[str, None] = {}

    def is_empty(self) -> bool:
        return not (self.queue or self.running or self.with_lost_jobs or self.set_aside)

    def place(self, record: RunRecord, state: State, has_lost_jobs: bool, wake: Callable[[], None]) -> None:
        position = self._position(record)
        was_queued = position < len(self.queue) and self.queue[position].record is record
        standing = state is State.PENDING, state is State.RUNNING, has_lost_jobs
        if standing == (was_queued, record.id in self.running, record.id in self.with_lost_jobs):
            return
        self.queue[position : position + was_queued] = [Queued(record, wake)] if state is State.PENDING else []
        for runs, belongs in (self.running, state is State.RUNNING), (self.with_lost_jobs, has_lost_jobs):
            if belongs:
                runs[record.id] = None
            else:
                runs.pop(record.id, None)
        self._wake(0)
        self._wake(bisect_right(self.queue, record.sequence, key=_sequence))

    def remove(self, record: RunRecord) -> None:
        self.place(record, State.KILLED, has_lost_jobs=False, wake=lambda: None)

    def add_set_aside(self, record: RunRecord) -> None:
        if record.state not in ENDED or record.lost_jobs:
            self.set_aside[record.id] = None
            self._wake(0)

    def remove_set_aside(self, run_id: str) -> None:
        self.set_aside.pop(run_id, None)
        self._wake(0)

    def live_run(self) -> str | None:
        """The id of a run that would keep a new one from starting."""
        return self.at_work() or next((run.record.id for run in self.queue), None)

    def at_work(self, other_than: str = "") -> str | None:
        """The id of a run whose jobs are running, or may be."""
        groups = self.running, self.set_aside, self.with_lost_jobs
        return next((run_id for group in groups for run_id in group if run_id != other_than), None)

    def in_the_way_of(self, record: RunRecord, overlap: Overlap) -> str | None:
        if overlap == "allow":
            return None
        position = self._position(record)
        ahead, at_work = self.queue[position - 1].record.id if position else None, self.at_work(record.id)
        return (at_work or ahead) if overlap == "skip" else (ahead or at_work)

    def _position(self, record: RunRecord) -> int:
        return bisect_left(self.queue, record.sequence, key=_sequence)

    def _wake(self, position: int) -> None:
        if position < len(self.queue):
            self.queue[position].wake()


def _sequence(queued: Queued) -> int:
    return queued.record.sequence
