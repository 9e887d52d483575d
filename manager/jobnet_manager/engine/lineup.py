"""The runs of one name that count as live for `overlap`, and which of them keeps which from starting.

Pending runs stand in two lines, each oldest date first: a backfill's, and all others. A run waits for the one just
ahead of it, and the head of a line for the runs at work, so a change concerns a few runs however long the lines are.

A run that only waits for an earlier date of its own jobnet lets earlier dates pass, and starts no command until
they have ended. As only an earlier date ever passes a later one, no two runs can wait for each other.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import chain
from operator import attrgetter
from typing import Protocol, TypeVar

from jobnet.model.plan import Plan
from jobnet.model.records import RunRecord
from jobnet.model.states import ENDED, State

T = TypeVar("T")
_rank = attrgetter("record.date", "record.sequence")


class Member(Protocol):
    """What a lineup needs of a `Run`."""

    record: RunRecord
    plan: Plan
    may_give_way: bool
    commands_under_way: int

    @property
    def awaits_own_date(self) -> bool: ...
    @property
    def kept_back(self) -> str: ...
    def own_dates_needed(self) -> Iterator[tuple[str, str]]: ...
    def wake(self) -> None: ...


class Lineup:
    def __init__(self) -> None:
        self.queue: list[Member] = []
        self._backfill: list[Member] = []
        self._running: dict[str, Member] = {}
        self._running_backfill: dict[str, Member] = {}
        """The same, for a backfill's runs."""
        self._giving_way: dict[str, Member] = {}
        """Those of both kinds that may have to hold their commands back."""
        self.with_lost_jobs: dict[str, RunRecord] = {}
        """The runs with a lost job that may still be running, whether or not they have ended."""
        self.set_aside: dict[str, RunRecord] = {}

    def is_empty(self) -> bool:
        return not (self.queue or self._backfill or any(self._at_work()))

    def place(self, run: Member, state: State, has_lost_jobs: bool) -> None:
        """Call when the run's state, plan, hold or lost jobs may have changed."""
        record, line, position = run.record, self._line_of(run), self._position(run)
        was_queued = position < len(line) and line[position] is run
        line[position : position + was_queued] = [run] if state is State.PENDING else []
        is_running = state is State.RUNNING
        _keep(self._running_backfill if record.backfill else self._running, record.id, run, is_running)
        _keep(self._giving_way, record.id, run, is_running and run.may_give_way and _goes_alone(run))
        _keep(self.with_lost_jobs, record.id, record, has_lost_jobs)
        position += state is State.PENDING
        self.wake_heads(*line[position : position + 1], but=run)

    def add_set_aside(self, record: RunRecord) -> None:
        _keep(self.set_aside, record.id, record, record.state not in ENDED or record.lost_jobs > 0)
        self.wake_heads()

    def remove_set_aside(self, run_id: str) -> None:
        self.set_aside.pop(run_id, None)
        self.wake_heads()

    def wake_heads(self, *others: Member, but: Member | None = None) -> None:
        """Have the runs that wait for those at work look again at what is in their way."""
        for run in (*self.queue[:1], *self._backfill[:1], *self._giving_way.values(), *others):
            if run is not but:
                run.wake()

    def in_the_way_of(self, run: Member) -> RunRecord | None:
        """The run that keeps a pending one from starting."""
        if not _goes_alone(run):
            return None
        if position := self._position(run):
            return self._line_of(run)[position - 1].record
        if at_work := next((other for other in self._rivals(run) if not self._lets_pass(other, run)), None):
            return at_work
        return self._going_before_backfill(run) if run.record.backfill else self._awaited_backfill(run)

    def passing(self, run: Member) -> RunRecord | None:
        """The run of an earlier date that a running one has let pass, while that is at work."""
        if run.record.id not in self._giving_way:
            return None
        return next((other for other in self._rivals(run) if other.date < run.record.date), None)

    def reason_to_skip(self, run: Member | None = None) -> RunRecord | None:
        """The live run for which `overlap: skip` drops this one, or one that is yet to be made.

        That is never a backfill's run, nor one that a backfill may be holding up, nor one that may need this date.
        """
        has_backfill = self._backfill or any(other.backfill for other in self._at_work())
        ahead = [] if has_backfill else self.queue[: self._position(run) if run else None][-1:]
        for other in chain(self._at_work(), (queued.record for queued in ahead)):
            if other.backfill or (run and other is run.record):
                continue
            giving_way = self._giving_way.get(other.id)
            is_held_up = has_backfill and giving_way and not giving_way.commands_under_way
            if not is_held_up and not (giving_way and run and run.record.date < other.date):
                return other
        return None

    def how_kept_back(self, record: RunRecord) -> str:
        """The `kept_back` of a run, if it is pending."""
        line = self._backfill if record.backfill else self.queue
        position = bisect_left(line, (record.date, record.sequence), key=_rank)
        return line[position].kept_back if position < len(line) and line[position].record is record else ""

    def _at_work(self) -> Iterator[RunRecord]:
        """The runs whose jobs are running, or may be."""
        running = (run.record for run in chain(self._running_backfill.values(), self._running.values()))
        return chain(running, self.set_aside.values(), self.with_lost_jobs.values())

    def _rivals(self, run: Member) -> Iterator[RunRecord]:
        """The other runs at work that this one may not work beside."""
        others = (other for other in self._at_work() if other.id != run.record.id)
        return (other for other in others if other.backfill or run.plan.overlap != "allow")

    def _lets_pass(self, other: RunRecord, run: Member) -> bool:
        waiter = self._giving_way.get(other.id)
        if not waiter or waiter.commands_under_way or other.id in self.with_lost_jobs:
            return False
        # One whose own wait is over may still stand behind a run that it let pass, which may need this date.
        return run.record.date < other.date and (waiter.awaits_own_date or self.passing(waiter) is not None)

    def _going_before_backfill(self, run: Member) -> RunRecord | None:
        """The head of the other line, if it can start."""
        if self.queue and run.plan.overlap != "allow":
            head = self.queue[0]
            if not head.kept_back and not self.in_the_way_of(head):
                return head.record
        return None

    def _awaited_backfill(self, run: Member) -> RunRecord | None:
        """A backfill's pending run for a date that this run is sure to wait for."""
        for first, last in run.own_dates_needed() if self._backfill else ():
            position = bisect_right(self._backfill, last, key=lambda other: other.record.date)
            if position and (record := self._backfill[position - 1].record).date >= first:
                return record
        return None

    def _line_of(self, run: Member) -> list[Member]:
        return self._backfill if run.record.backfill else self.queue

    def _position(self, run: Member) -> int:
        return bisect_left(self._line_of(run), _rank(run), key=_rank)


def _goes_alone(run: Member) -> bool:
    return run.plan.overlap != "allow" or run.record.backfill


def _keep(runs: dict[str, T], run_id: str, value: T, belongs: bool) -> None:
    if belongs:
        runs[run_id] = value
    else:
        runs.pop(run_id, None)
