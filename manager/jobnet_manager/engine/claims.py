"""Adopting the attempts that hosts know and a broker has forgotten.

An adopted attempt counts as sent, and its host's word on it then takes the path of any event. So it holds its resource
and its permit, its end is judged and retried as usual, and the job's next attempt has a number that no host knows.
"""

import re
from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

from jobnet.model.claims import Claim
from jobnet.model.messages import Ended, attempt_id, split_attempt_id
from jobnet.model.placement import Placement
from jobnet.model.records import UnitRecord
from jobnet.model.resolution import NOT_YET_KNOWN, CannotStart, resolve_in_run, values_before_a_run
from jobnet.model.states import ENDED, NOT_RUN, UNDER_WAY, Reason, State
from jobnet_manager.engine import claimed_copies, copying, groups, progress, rerun, results, sending
from jobnet_manager.engine.linking import relink
from jobnet_manager.engine.moves import release_shares, take_permit
from jobnet_manager.engine.state import Run, Unit

_SUPERSEDED = "was passed over for a later attempt"
_PATH = re.compile(r"[^\x00-\x1f\x7f-\x9f]+")
_MOST_ATTEMPTS = 1_000_000


class Trust(IntEnum):
    """For which of a run's jobs a host's word counts."""

    STRANGER = 0
    """Those that the plan places on it."""
    TOOK_PART = 1
    """Also those whose host is not known, as it can prove that the run sent it work."""
    VOUCHED_FOR = 2
    """All, as an operator has asked to keep its results."""


class JobClaim(NamedTuple):
    path: str
    number: int
    event: Claim


def job_claims(run: str, events: Iterable[Claim]) -> list[JobClaim]:
    """Those that name an attempt of this run, in the order of their numbers. One that was handed back is no news."""
    found = []
    for event in (event for event in events if not (isinstance(event, Ended) and event.reason is Reason.HANDED_BACK)):
        try:
            _, path, number = split_attempt_id(event.attempt)
        except ValueError:
            continue
        if _PATH.fullmatch(path) and 0 < number < _MOST_ATTEMPTS and event.attempt == attempt_id(run, path, number):
            found.append(JobClaim(path, number, event))
    return sorted(found, key=lambda claim: claim.number)


class Adoption:
    """One host's claims on one run."""

    def __init__(self, run: Run, host: str, trust: Trust) -> None:
        self._run, self._host, self._trust = run, host, trust
        self._values = {} if run.record.forgotten else values_before_a_run(run.plan)
        self._rerun: list[Unit] = []
        self._killed: dict[Unit, str] = {}
        """Those that were killed since the break, each with its message. Such a kill stands, whatever is adopted."""
        self._is_reopened = False
        self._crowded: dict[Unit, None] = {}
        self.adopted: list[str] = []
        self.early: list[str] = []
        """The attempts to hear again when a list comes: those of copies that the run lacks, and of sources."""

    def hear(self, claims: Iterable[JobClaim], at: int, goes_on: bool) -> None:
        """With `goes_on`, what had not run after a job that was since rerun gets its turn, as in that rerun."""
        is_up_to_date = self._renew_copies()
        for path, number, event in claims:
            if job := self._find(path, event.attempt):
                self._hear(job, number, event, at)
                if job.step.lists and number > 1 and (job.record.state in UNDER_WAY or not is_up_to_date):
                    self.early.append(event.attempt)
        for unit in sorted(rerun.downstream(self._rerun) if goes_on else (), key=lambda unit: unit.index):
            if unit.record.state in NOT_RUN and not unit.record.skip:
                for inner in (inner for inner in unit.walk() if inner.record.state in NOT_RUN):
                    rerun.reset(inner)
        if self._is_reopened and not self._run.record.forgotten:  # A stand-in's jobs have no links.
            relink(self._run)
        for unit, message in self._killed.items():
            if unit.record.state not in ENDED:
                progress.kill(unit, message)
        for group in self._crowded:
            _call_back(group.children)
        for resource in self._run.engine.resources.values():
            if resource.is_overfull:
                _call_back(list(resource.holders))

    def _renew_copies(self) -> bool:
        """False if a `for_each` has to keep the copies of an older list for now."""
        is_up_to_date = True
        for group, stored in claimed_copies.outdated(self._run).items():
            if group.is_former:  # It was in a copy that has just been given up.
                continue
            if claimed_copies.renew(group, stored):
                self._open_ancestors(group)
                self._is_reopened = True
            else:
                is_up_to_date = False
        return is_up_to_date

    def _find(self, path: str, attempt: str) -> Unit | None:
        job = self._run.jobs_by_path.get(path)
        if job and job.kind == "job" and not (job.is_former or job.lacks_copies):
            return job
        if not self._trust or (job and not job.is_former) or not claimed_copies.may_be_a_copy(self._run, path):
            return None
        maker = self._run.root.find_or_its_maker(path)
        if not (maker and claimed_copies.can_make_copies(maker)):
            if not job or split_attempt_id(attempt)[2] > job.record.attempt:
                self.early.append(attempt)
            return None
        self._make_way(maker)
        self._open_ancestors(maker)
        take_permit(maker)
        copying.start(maker)
        return self._find(path, attempt)

    def _hear(self, job: Unit, number: int, event: Claim, at: int) -> None:
        placement = self._placement(job) if number > job.record.attempt else None
        if placement and not (placement.host in job.run.engine.host_groups.positions and was_taken_back(event)):
            self.adopted.append(event.attempt)
            is_pending = job.record.state is State.PENDING
            if is_pending and isinstance(event, Ended) and results.predates_rerun(job, self._host, event, at):
                results.pass_over(job, number, self._host, event, at)  # Its jobnets stay shut until their turn.
                return
            self._take(job, number, placement, event, at)
        if event.attempt in self._run.engine.under_way[self._host]:
            results.observe(job, self._host, event, at)
        elif isinstance(event, Ended):
            results.observe_late(job, number, self._host, event, at)

    def _placement(self, job: Unit) -> Placement | None:
        """None unless the job may have been sent to the claimant. A host's word counts only for its own jobs."""
        if self._run.record.forgotten:  # Any job may be a host group's, whose later attempt went to another member.
            return Placement(self._host) if self._trust else None
        try:
            placement = resolve_in_run(job, self._run.record, self._values).placement
        except CannotStart:
            placement = Placement("")
        members = self._run.engine.host_groups.positions.get(placement.host, (placement.host,))
        is_own = self._host in members or (self._trust and NOT_YET_KNOWN in placement.host)
        if not is_own and self._trust is Trust.VOUCHED_FOR:
            placement, is_own = Placement(self._host), True
        return placement if is_own and not job.step.wait_jobnet else None

    def _take(self, job: Unit, number: int, placement: Placement, event: Claim, at: int) -> None:
        sent_at = at - event.ago_ms - (event.ran_ms or 0) if isinstance(event, Ended) else at
        group_name = placement.host if placement.host in job.run.engine.host_groups.positions else None
        retries = _retries_before(job.record, number, event, group_name)
        self._make_way(job)
        self._open_ancestors(job)
        record = job.record
        record.attempt, record.retries, record.sent_at, record.not_before = number, retries, sent_at, None
        record.host, record.class_name, record.host_group = self._host, placement.class_name or None, group_name
        take_permit(job)
        if resource := job.resource:
            resource.holders.add(job)
        sending.note_sent(job, self._host)
        for group in job.ancestors():
            group.record.started_at = min(group.record.started_at or sent_at, sent_at)
            if group.is_overfull:
                self._crowded[group] = None

    def _make_way(self, job: Unit) -> None:
        record, killed = job.record, next(filter(_was_killed_since_the_break, job.lineage()), None)
        if killed:
            self._killed[killed] = killed.record.message or ""
        if record.state in UNDER_WAY and record.host:
            withdrawn = Ended(job.attempt, "failed_to_start", Reason.HOST_UNREACHABLE, _SUPERSEDED)
            sending.stop_attempt(job.run.engine, record.host, withdrawn)
            results.note_ended(job, record.host)
            if record.state is State.RUNNING:  # Its result is still to come, as one with a list is not in its claim.
                record.retired_attempts = (record.retired_attempts or {}) | {record.attempt: record.host}
            results.reset(job)
        elif record.state in ENDED:
            rerun.reset(job)
            self._rerun += [] if killed else [job]
            self._is_reopened = True
        else:
            release_shares(job)

    def _open_ancestors(self, job: Unit) -> None:
        for group in () if self._run.record.forgotten else job.lineage()[:-1]:
            if group.record.state in ENDED:
                rerun.reset(group)
                self._is_reopened = True
            if group.record.state is State.PENDING:
                take_permit(group)
                groups.start(group)


def _retries_before(record: UnitRecord, number: int, event: Claim, host_group: str | None) -> int:
    """Each attempt that nobody has claimed counts as a retry, so that no job runs more often than its `retry` allows.

    A host group's may have been handed back instead. They must not use up the retries of a failure to start, or the
    job would be said to have failed to start although another member may have run it.
    """
    used = 0 if record.state in ENDED else record.retries
    was_rerun = record.state in ENDED and record.attempt
    if was_rerun or (host_group and isinstance(event, Ended) and event.state == "failed_to_start"):
        return used
    return used + (record.state in UNDER_WAY) + number - record.attempt - 1


def _was_killed_since_the_break(unit: Unit) -> bool:
    record = unit.record
    if record.state not in ENDED:
        return record.pending_end_state is State.KILLED
    return record.reason is Reason.REQUESTED and (record.ended_at or 0) >= unit.run.engine.doubts.breaks.noticed_at


def was_taken_back(event: Claim) -> bool:
    """Such an attempt of a group's job says nothing of where the job ran, and must not outrank one that did."""
    return isinstance(event, Ended) and event.state == "failed_to_start" and event.reason is Reason.HOST_UNREACHABLE


def _call_back(units: Iterable[Unit]) -> None:
    """Those that have not started give up the places that they were promised, and ask for them again."""
    for unit in units:
        if unit.record.state is State.PENDING:
            release_shares(unit)
            unit.put_on_agenda()
