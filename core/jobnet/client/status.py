"""What the client says of runs. `--json` prints these as they are, so users' scripts depend on every name."""

from datetime import UTC, datetime
from typing import Any, Literal, Self

from msgspec import Struct, field

from jobnet.model.records import RunRecord, UnitRecord
from jobnet.model.states import ENDED, ENDED_WELL, WENT_WRONG, Reason, State
from jobnet.model.times import instant
from jobnet.model.watches import path_text


class JobStatus(Struct, gc=False):
    path: str
    state: State
    reason: Reason | None
    message: str | None
    host: str | None
    class_name: str | None = field(name="class")
    attempt: int
    exit_code: int | None
    started_at: datetime | None
    ended_at: datetime | None
    late: bool = False
    """The job's result came after it was given up on, and nothing follows from it until a rerun."""
    cpu_seconds: float | None = None
    max_rss_bytes: int | None = None
    """What the attempt used, once it has ended. None if its host could not tell."""
    overdue: bool = False
    """It passed its deadline."""
    skipped: bool = False
    """An operator's `skip` stands. Unlike the state of that name, it makes the job `bypassed`."""
    group: str | None = None
    """The host group that it waits for, or from which its host was chosen."""
    priority: int = 0
    waited_seconds: float | None = None
    """How long limits kept the attempt from starting, once it has started or ended."""

    @classmethod
    def of(
        cls,
        path: str,
        record: UnitRecord,
        reason: Reason | None,
        message: str | None,
        priority: int | None = None,
        **more: Any,
    ) -> Self:
        """`priority` is for a job whose record does not have it, as that is of no attempt."""
        decided_at = record.started_at or record.ended_at
        waited_ms = record.waited_ms(decided_at) if decided_at else None
        return cls(
            path,
            record.state,
            reason,
            message,
            record.host,
            record.class_name,
            record.attempt,
            record.exit_code,
            instant(record.started_at),
            instant(record.ended_at),
            record.reported_late,
            None if record.cpu_ms is None else record.cpu_ms / 1000,
            record.max_rss_bytes,
            record.overdue,
            record.skip is not None,
            record.host_group,
            record.priority if priority is None else priority,
            None if waited_ms is None else waited_ms / 1000,
            **more,
        )


class RunJob(JobStatus, kw_only=True):
    """A job's status, with its run's id, name and business date."""

    run: str
    name: str
    date: str


class JobnetStatus(Struct, gc=False):
    path: str
    state: State
    overdue: bool
    skipped: bool

    @classmethod
    def of(cls, path: str, record: UnitRecord) -> Self:
        return cls(path, record.state, record.overdue, record.skip is not None)


PlannedState = Literal["planned", "missed", "bypassed"]


class PlannedChange(Struct):
    at: datetime | None
    by: str
    action: str
    path: str
    note: str | None


class PlannedRun(Struct):
    """A `NAME@DATE` that has no run."""

    id: None
    name: str
    state: PlannedState
    date: str
    starts_at: datetime | None
    """None if no tick is to come."""
    held: bool
    skipped: bool
    project: str | None
    version: int | None
    changes: list[PlannedChange]
    """The holds, releases and skips that wait for the run."""
    lines: list[str]
    stamp: str
    """As in `Explanation`."""


class Explanation(Struct):
    id: str | None
    """None for a date that has no run."""
    path: str
    state: str
    """A `State`, or for such a date a `PlannedState`."""
    reason: Reason | None
    message: str | None
    lines: list[str]
    stamp: str = ""
    """Give it to an action as `seen`, to have that refused if the unit has changed since."""


class Done(Struct):
    """The answer to a change."""

    id: str | None
    """The run that was changed. None if the change waits for a run that is to come."""
    message: str


class RerunPreview(Struct):
    """What a rerun would do now."""

    id: str
    message: str
    jobs: int
    """How many would run. Copies that it would make anew are not counted."""
    repeats: int
    """How many jobs that had succeeded it would run again, or replace with new copies."""


class KilledAll(Done):
    ids: list[str]


class JobFilter(Struct):
    """Which jobs to list. A job must match every field that is given."""

    host: str | None = None
    states: frozenset[State] | None = None
    name: str | None = None
    """Its run's."""
    path: str = ""
    """Its own, or that of a group that holds it."""


class RunFilter(Struct):
    """Which runs to list. A run must match every field that is given."""

    name: str | None = None
    states: frozenset[State] | None = None
    date: str | None = None
    search: str = ""
    """A part of the name, in any case, or the whole id."""
    wrong: bool = False
    """Only runs that went wrong or are late, and live ones in which a job already has or that are set aside."""
    project: str | None = None
    since_ms: int | None = None
    """Only runs that are live, or ended at most this long ago. `matches` leaves that to the indexes."""

    def matches(self, run: RunRecord) -> bool:
        return (
            self.name in (None, run.name)
            and (self.states is None or run.state in self.states)
            and self.date in (None, run.date)
            and (self.search.casefold() in run.name.casefold() or self.search.casefold() == run.id)
            and self.project in (None, run.project)
            and (not self.wrong or _is_wrong(run))
        )


def _is_wrong(run: RunRecord) -> bool:
    return run.state in WENT_WRONG or any(map(run.counts.get, WENT_WRONG)) or run.late or bool(run.set_aside)


class RunSummary(Struct):
    id: str
    name: str
    state: State
    message: str | None
    date: str
    submitted_by: str
    submitted_at: datetime | None
    started_at: datetime | None
    ended_at: datetime | None
    late: bool
    job_count: int
    counts: dict[State, int]
    """How many of the run's jobs are in each state."""
    worked_seconds: float | None
    """Its time at work. None before it starts and while it works, so that an unchanged run has an equal summary."""
    idle_seconds: float
    """The gaps before its reruns, which are not time at work."""
    set_aside: str | None
    """Why the manager cannot handle the run. Nothing more of it starts, and it can only be killed or purged."""
    project: str | None
    version: int | None
    """Of the schedule that its definition came from, if it came from one."""
    file: str | None
    """The path of the file that it was started for."""
    forgotten: bool
    """It came back after a restore without its definition, and has only the jobs that hosts know."""

    @property
    def has_ended(self) -> bool:
        return self.state in ENDED

    @property
    def ended_well(self) -> bool:
        """Whether the run is `succeeded`, `warning` or `bypassed`."""
        return self.state in ENDED_WELL

    def worked_so_far(self) -> float | None:
        """`worked_seconds`, also for a run that is at work now."""
        if self.worked_seconds is not None or not self.started_at:
            return self.worked_seconds
        return max(0, (datetime.now(UTC) - self.started_at).total_seconds() - self.idle_seconds)

    @classmethod
    def of(cls, record: RunRecord, **more: Any) -> Self:
        stopped_at = record.idle_since or record.ended_at
        worked_ms = record.worked_ms(stopped_at) if stopped_at else None
        return cls(
            record.id,
            record.name,
            record.state,
            record.message,
            record.date,
            record.by,
            instant(record.submitted_at),
            instant(record.started_at),
            instant(record.ended_at),
            record.late,
            record.job_count,
            with_pending(record.counts, record.job_count),
            None if worked_ms is None else worked_ms / 1000,
            record.idle_ms / 1000,
            record.set_aside,
            record.project or None,
            record.version or None,
            path_text(record.file) or None,
            record.forgotten,
            **more,
        )


class RunStatus(RunSummary):
    held: bool
    overdue: bool
    skipped: bool
    """These three are of the root itself. A run is `late` if any of its units is overdue."""
    jobnets: list[JobnetStatus]
    jobs: list[JobStatus]

    def job(self, path: str) -> JobStatus:
        for job in self.jobs:
            if job.path == path:
                return job
        raise KeyError(path)


def with_pending(counts: dict[State, int] | None, total: int) -> dict[State, int]:
    """Stored counts leave out the pending jobs. These have them, and come in the order of the states."""
    whole = (counts or {}) | {State.PENDING: total - sum((counts or {}).values())}
    return {state: whole[state] for state in State if whole.get(state)}
