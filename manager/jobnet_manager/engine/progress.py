"""Visiting one unit, and moving it on if it can move.

A visit depends on the present state alone and never on what caused it, so an extra one does no harm.
"""

from heapq import heappop, heappush

from jobnet.model.blockers import Blocker, first_blocker
from jobnet.model.records import UnitRecord
from jobnet.model.states import ENDED, Reason, State
from jobnet.model.unit_times import not_before_at
from jobnet_manager.engine import copying, deadlines, groups, overlap, reordering, results, sending
from jobnet_manager.engine.moves import move, release_shares, take_permit
from jobnet_manager.engine.state import EngineState, Unit

_TURN_NOT_COME = Blocker.PARENT, Blocker.UPSTREAM


def visit(unit: Unit) -> None:
    record, parent = unit.record, unit.parent
    if record.state in ENDED or unit.is_former:
        return
    if record.copy_count and record.state is State.PENDING:
        copying.drop_outdated_copies(unit)
    deadlines.watch(unit, unit.run.engine.now)
    if parent and parent.record.pending_end_state and not record.pending_end_state:
        _end_with_parent(unit, parent, parent.record.pending_end_state)
    elif record.state is State.PENDING and not record.pending_end_state:
        _try_to_start(unit)
    elif unit.kind != "job":
        _tend_group(unit)
    elif unit.step.command:
        reordering.follow_priority(unit)
    elif not record.pending_end_state:
        sending.keep_waiting(unit)


def kill(unit: Unit, message: str) -> None:
    """Begin to kill a unit that has not ended."""
    if unit.kind == "job" and unit.record.state is not State.PENDING:
        unit.record.pending_end_state = State.KILLED
        unit.touch()
        sending.stop(unit, Reason.REQUESTED)
    else:
        _end_as(unit, State.KILLED, message, Reason.REQUESTED)


def _end_with_parent(unit: Unit, parent: Unit, state: State) -> None:
    if unit.record.state is not State.PENDING or unit.record.retries:
        kill(unit, f"Killed with {parent.label}.")
    elif state is State.KILLED:
        _end_as(unit, State.SKIPPED, f"Not run, because {parent.label} was killed.")
    else:
        _end_as(unit, state, parent.record.message or "")


def _end_as(unit: Unit, state: State, message: str, reason: Reason | None = None) -> None:
    """A job ends at once. A group ends once its units have, and they follow it as each is visited."""
    if unit.kind == "job":
        results.end_job(unit, state, reason, message)
        return
    unit.record.pending_end_state, unit.record.message = state, message
    unit.touch()
    unit.put_on_agenda()
    for child in unit.children:
        child.put_on_agenda()


def _tend_group(group: Unit) -> None:
    if not group.parent and not group.record.pending_end_state:
        overlap.give_way(group.run)
    if not group.open_children:
        groups.end(group)
    while group.permit_line and group.permits_taken < (group.max_parallel or 0):
        child = group.run.unit_of(heappop(group.permit_line))
        child.wants_permit = False
        if child.record.state is State.PENDING and not child.has_permit:
            take_permit(child)
            child.put_on_agenda()


class _Facts:
    """The engine's answers to `first_blocker`."""

    def __init__(self, engine: EngineState) -> None:
        self.is_paused = engine.pauses.since is not None
        self.crowded_host: str | None = None

    def record(self, unit: Unit) -> UnitRecord:
        return unit.record

    def waits_for_upstream(self, unit: Unit) -> bool:
        return unit.open_upstream > 0

    def waits_for_its_time(self, unit: Unit) -> bool:
        return _earliest_start(unit) > unit.run.engine.now

    def waits_for_another_run(self, unit: Unit) -> bool:
        run = unit.run
        if unit.parent:
            return run.may_give_way and run.lineup.passing(run) is not None
        return run.lineup.in_the_way_of(run) is not None

    def waits_for_permit(self, unit: Unit) -> bool:
        assert unit.parent and unit.parent.max_parallel
        return not unit.has_permit and unit.parent.permits_taken >= unit.parent.max_parallel

    def waits_for_resource(self, job: Unit) -> bool:
        return (resource := job.resource) is not None and job not in resource.holders

    def waits_for_backlog(self, job: Unit) -> bool:
        self.crowded_host = sending.crowded_host(job)
        return self.crowded_host is not None


def _try_to_start(unit: Unit) -> None:
    blocker = first_blocker(unit, facts := _Facts(unit.run.engine))
    if (unit.record.not_before or unit.step.not_before_minute is not None) and not unit.record.retries:
        _store_not_before(unit, _earliest_start(unit) if blocker is Blocker.NOT_BEFORE else None)
    if unit.join and blocker not in _TURN_NOT_COME and (dismissal := unit.dismissal()):
        _end_as(unit, dismissal.state, dismissal.message)
    elif blocker is None:
        take_permit(unit)
        _start(unit)
    elif blocker is Blocker.SKIP:
        _end_as(unit, State.BYPASSED, unit.record.skip or "")
    elif blocker is Blocker.OVERLAP:
        _follow_overlap(unit)
    elif blocker is Blocker.PAUSE:
        _wait_for_resume(unit)
    elif blocker is Blocker.PERMIT:
        _queue_for_permit(unit)
    elif blocker is Blocker.RESOURCE:
        _queue_for_resource(unit)
    elif blocker is Blocker.BACKLOG:
        _queue_for_host(unit, facts.crowded_host)
    else:
        release_shares(unit)
        if blocker is Blocker.NOT_BEFORE:
            unit.wake_at(unit.record.not_before or 0)


def _start(unit: Unit) -> None:
    if unit.kind != "job":
        groups.start(unit)
    elif unit.step.items_from and not unit.is_copy:
        copying.start(unit)
    else:
        sending.start(unit)


def _earliest_start(unit: Unit) -> int:
    record, run = unit.record, unit.run
    return (record.not_before if record.retries else not_before_at(unit, run.plan, run.record.date)) or 0


def _store_not_before(unit: Unit, due: int | None) -> None:
    """A client has no clock by which to tell that its `not_before` is what a unit waits for."""
    if due != unit.record.not_before:
        unit.record.not_before = due
        unit.touch()
        if not unit.parent:
            unit.run.update_lineup()


def _follow_overlap(unit: Unit) -> None:
    if unit.parent:
        release_shares(unit)  # The run that it waits for may need them.
        unit.run.jobs_giving_way.add(unit)
    elif reason := overlap.reason_to_skip(unit.run):
        _end_as(unit, State.SKIPPED, reason)
    else:
        overlap.queue(unit.run)


def _wait_for_resume(unit: Unit) -> None:
    """The unit keeps its place in any line."""
    unit.run.paused_units.add(unit)
    if not unit.parent and unit.record.message:  # No run is in its way any more.
        move(unit, State.PENDING)


def _queue_for_permit(unit: Unit) -> None:
    unit.wanted_permit_at = unit.wanted_permit_at or unit.run.engine.now
    if unit.parent and not unit.wants_permit:
        unit.wants_permit = True
        unit.parent.permit_line = unit.parent.permit_line or []
        heappush(unit.parent.permit_line, unit.turn)


def _queue_for_resource(job: Unit) -> None:
    """The job holds its permit while it is in line, and is visited again once it holds the resource."""
    take_permit(job)
    job.run.engine.backlog.leave_line(job)  # Or it could keep back the very job that holds the resource.
    job.run.engine.host_groups.leave_line(job)
    if job.record.queued_at is None and (resource := job.resource):
        job.record.queued_at = job.run.engine.now
        job.touch()
        resource.join_line(job)
        resource.grant()


def _queue_for_host(job: Unit, host: str | None) -> None:
    """The job holds its permit and its resource while it is in line."""
    record, engine = job.record, job.run.engine
    take_permit(job)
    if record.held_back_for != host:
        engine.backlog.leave_line(job)
        record.held_back_for, record.held_back_at = host, engine.now
        job.touch()
        engine.backlog.join_line(job)
