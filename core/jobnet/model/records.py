"""What the broker keeps of a run.

A field's stored name and meaning are part of the format. To rename one here, give the old name to `field`.
"""

from msgspec import Struct, field

from jobnet.model.confinement import Confinement
from jobnet.model.messages import Order
from jobnet.model.states import UNDER_WAY, Reason, State


class StoredList(Struct, frozen=True, array_like=True):
    """Names the list that one attempt wrote for one output, among the run's stored pieces."""

    job: int
    """The index of the job."""
    attempt: int
    output: str
    pieces: int

    def field(self, number: int) -> str:
        """Where one of its pieces is in `RunKey.LISTS`."""
        return f"{self.job} {self.attempt} {self.output} {number}"


class Batch(Struct, frozen=True, array_like=True):
    """The copies that a `for_each` made from one list. See `model/copies.py`."""

    source: StoredList
    first_index: int
    """Of the first copy whose item no earlier batch has."""


class UnitRecord(Struct, omit_defaults=True, gc=False):
    """A unit's present state. A unit with no stored record has these defaults."""

    state: State = State.PENDING
    reason: Reason | None = None
    message: str | None = None
    host: str | None = None
    class_name: str | None = None
    attempt: int = 0
    exit_code: int | None = None
    pid: int | None = None
    sent_at: int | None = None
    started_at: int | None = None
    ended_at: int | None = None
    outputs: dict[str, str] | None = None
    lists: tuple[StoredList, ...] = ()
    """Of a job whose outputs a `for_each` takes its items from: those that it wrote."""
    batches: tuple[Batch, ...] = ()
    """Of a `for_each` over an output: one for each list that it has made copies from, oldest first."""
    copy_count: int = 0
    """Of the same: how many copies it has, which are those of its last batch. With none it counts as one job."""
    added_jobs: int = 0
    """Of a group: how many more jobs it has than its plan tells, through the copies that were made at run time."""
    cpu_ms: int | None = None
    max_rss_bytes: int | None = None
    awaited: str | None = None
    """The file or jobnet that the job's `wait_for` names, with variables replaced."""
    marked: bool = False
    """An operator set this state with `mark`. What the attempt itself reported is in the history."""
    counts: dict[State, int] | None = None
    """Of a group: the jobs below it that are not pending."""
    held: bool | None = None
    """Set by `hold` and `release`. None leaves it to the file's `hold` key."""
    hold_reason: str | None = None
    """Of a root that the manager itself has held: why."""
    skip: str | None = None
    """Set by `skip`: who asked and why, which becomes the unit's message when it is bypassed. It overrides a hold."""
    overdue: bool = False
    """The unit passed its deadline. Like its run's `late`, that lasts through reruns."""
    first_started_at: int | None = None
    """Of a job with a duration for a deadline, once it has been retried: when that began to count."""
    queued_at: int | None = None
    """Since when the job has been in line for its resource."""
    in_line_ms: int = 0
    """How long the attempt stood in line, for its resource or its parent's `max_parallel`, before `sent_at`."""
    retries: int = 0
    """Used since the run or the last rerun began."""
    not_before: int | None = None
    """When its next retry is due. With no retry: when its `not_before` comes, while that alone keeps it back."""
    pending_end_state: State | None = field(default=None, name="fate")
    """Killed, skipped or bypassed: the state that the unit takes once all that is under way in it has ended."""
    reported_late: bool = field(default=False, name="late")
    """The result came after the job was given up on. Other units treat the job as lost until a rerun."""
    lost_attempts: dict[int, str] | None = field(default=None, name="strays")
    """The host of each lost attempt that may still be running, by the attempt's number."""
    retired_attempts: dict[int, str] | None = None
    """The same for those retired with their host, or passed over. They hold nothing up, but a result is still shown."""
    idle_ms: int = 0
    """Of a group: how long it has rested in all, between an end and the start that a rerun gave it."""
    idle_since: int | None = None
    """Of a group that a rerun has reset, until it starts again: when it had ended."""
    paused_ms: int = 0
    """Of a wait that is under way: the cluster's `Pauses.total_ms` when it began."""
    env_bytes: int = 0
    """Of an attempt that is under way: the size of its environment, unless that is small."""
    held_back_for: str | None = None
    """The host of a ready job that is not sent yet, as that host's attempts have their share of the broker's memory."""
    held_back_at: int | None = None
    priority: int = 0
    """With which its attempt was sent, or as that has been changed on its host."""
    host_group: str | None = None
    """The host group that the job waits for, or from which its host was chosen."""
    awaits_member_since: int | None = None
    """Since when the pending job has been in its host group's line."""
    rerun_at: int = 0
    """Of a job in a run from before a break of the broker: when its latest rerun was asked for."""

    @property
    def outcome(self) -> State:
        """Its state as other units see it."""
        return State.LOST if self.reported_late else self.state

    @property
    def has_permit(self) -> bool:
        """Whether it counts against its parent's `max_parallel`: it is under way, or in line for a resource or host."""
        is_in_line = (self.queued_at, self.held_back_for, self.awaits_member_since) != (None, None, None)
        return self.state in UNDER_WAY or is_in_line

    @property
    def may_still_run(self) -> bool:
        """Whether the job was lost with its host, which has neither told its end nor been retired."""
        is_lost_with_host = self.state is State.LOST and self.reason is Reason.HOST_UNREACHABLE
        return is_lost_with_host and self.attempt in (self.lost_attempts or ())

    @property
    def is_lost_with_its_place(self) -> bool:
        """Whether the job is lost and keeps its place in a resource. One whose process is gone may have left others."""
        return self.may_still_run or (self.state is State.LOST and self.reason is not Reason.HOST_UNREACHABLE)

    def for_another_go(self) -> "UnitRecord":
        """A new record with what lasts through a retry or a rerun. It is still in this one's state."""
        record = UnitRecord(self.state, held=self.held, skip=self.skip, overdue=self.overdue, rerun_at=self.rerun_at)
        record.batches, record.copy_count, record.added_jobs = self.batches, self.copy_count, self.added_jobs
        return record

    @property
    def ready_at(self) -> int | None:
        """Since when only limits kept the attempt from starting. A wait for `max_parallel` shows once it is over."""
        if self.sent_at is not None:
            return self.sent_at - self.in_line_ms
        lines = self.queued_at, self.held_back_at, self.awaits_member_since
        return min((since for since in lines if since is not None), default=None)

    def waited_ms(self, now: int) -> int | None:
        """From `ready_at` to its start, or to its end if it never started. None if it has not been ready."""
        if (ready_at := self.ready_at) is None:
            return None
        return max(0, next(time for time in (self.started_at, self.ended_at, now) if time is not None) - ready_at)

    def worked_ms(self, now: int) -> int | None:
        return _worked_ms(self, now)


class RunRecord(Struct, omit_defaults=True):
    """A run as lists show it. Its state, message, counts and times repeat those of its root unit."""

    id: str
    name: str
    date: str
    submitted_at: int = 0
    sequence: int = 0
    """Orders runs that were submitted in the same millisecond."""
    by: str = ""
    key: str = ""
    job_count: int = 0
    state: State = State.PENDING
    message: str | None = None
    started_at: int | None = None
    ended_at: int | None = None
    counts: dict[State, int] = {}
    local_host: str = ""
    hosts: list[str] = []
    """Every host that the run has sent a job to."""
    late: bool = False
    """The run, or a unit in it, passed its deadline."""
    rerun_at: int = 0
    """When its latest rerun was asked for."""
    lost_jobs: int = 0
    """How many of its lost jobs may still run. While any may, the run is kept, and counts as live for `overlap`."""
    idle_ms: int = 0
    idle_since: int | None = None
    reopening: list[tuple[int, int]] = []
    """Ranges of unit indexes that a rerun has yet to reset, the next one last."""
    being_killed: list[int] = []
    """The groups for which its hosts hold a kill marker."""
    project: str = ""
    version: int = 0
    """Of the schedule that the run's plan came from, or 0."""
    backfill: bool = False
    """Such runs of one name go one at a time, oldest date first, and behind its ticks."""
    orders_ahead: list[Order] = []
    """Holds, releases and skips that were asked for before the run existed, until the engine has applied them."""
    file: bytes = b""
    """The path of the file that an `on_file` schedule started it for. A file's name need not be text."""
    priorities: dict[str, int] = {}
    """What `jobnet priority` has set, as `model.priorities` keeps it. It is replaced, and never changed in place."""
    due_at: int = 0
    """Of a tick's or a file's run: when it was first due. Hosts may know its id from before a restore."""
    forgotten: bool = False
    """It came back from hosts' journals without its definition, so its plan only lists the jobs that they know."""
    set_aside: str | None = None
    """Why the manager cannot handle the run. It then does nothing for it but kill or purge it."""

    def worked_ms(self, now: int) -> int | None:
        return _worked_ms(self, now)


def _worked_ms(record: UnitRecord | RunRecord, now: int) -> int | None:
    """Its time at work, which leaves out the gap before each rerun. None if it has not started."""
    if record.started_at is None:
        return None
    until = next(time for time in (record.idle_since, record.ended_at, now) if time is not None)
    return max(0, until - record.started_at - record.idle_ms)


class PastAttempt(Struct, tag="attempt"):
    """A job's record as it stood when a retry, a rerun or a mark replaced it, or a late result for it."""

    path: str
    record: UnitRecord


class Action(Struct, tag="action", omit_defaults=True):
    """Something that an operator, or the manager, did."""

    at: int
    by: str
    action: str
    paths: tuple[str, ...] = ()
    note: str = ""
    id: str = ""
    """That of the order, and so of its entry in the audit trail."""


HistoryEntry = PastAttempt | Action


class ManagerSettings(Struct):
    """What clients need to know of the manager's configuration."""

    local_host: str
    resources: dict[str, int] = {}
    channels: list[str] = []
    """Their names only: their URLs are secrets."""
    host_groups: dict[str, list[str]] = {}
    projects: dict[str, Confinement] = {}
    """The confined ones."""
