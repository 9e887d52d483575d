"""Looking at one unit, and moving it on if it can move.

A visit depends on the present state alone and never on what caused it, so an extra one does no harm.
"""

from heapq import heappop, heappush

from jobnet.model.conditions import Dismissal
from jobnet.model.states import ENDED, Reason, State
from jobnet_manager.engine import groups, results, sending
from jobnet_manager.engine.unit import Unit


def visit(unit: Unit) -> None:
    record, parent = unit.record, unit.parent
    if record.state in ENDED:
        return
    if parent and parent.record.pending_end_state and not record.pending_end_state:
        _share_fate(unit, parent)
    elif record.state is State.PENDING and not record.pending_end_state:
        _try_to_start(unit)
    elif unit.kind != "job":
        _tend(unit)
    elif not unit.step.command and not record.pending_end_state:
        sending.keep_waiting(unit)


def kill(unit: Unit, message: str) -> None:
    """For a unit that has not ended."""
    if unit.kind != "job":
        _seal(unit, State.KILLED, message)
    elif unit.record.state is State.PENDING:
        results.end_job(unit, State.KILLED, Reason.REQUESTED, message)
    else:
        unit.record.pending_end_state = State.KILLED
        unit.touch()
        sending.stop(unit, Reason.REQUESTED)


def _share_fate(unit: Unit, parent: Unit) -> None:
    record, pending_end_state = unit.record, parent.record.pending_end_state
    assert pending_end_state
    if record.state is not State.PENDING or record.retries:
        kill(unit, f"Killed with {parent.label}.")
    elif pending_end_state is State.KILLED:
        _dismiss(unit, Dismissal(State.SKIPPED, f"Not run, because {parent.label} was killed."))
    else:
        _dismiss(unit, Dismissal(pending_end_state, parent.record.message or ""))


def _dismiss(unit: Unit, dismissal: Dismissal) -> None:
    if unit.kind == "job":
        results.end_job(unit, dismissal.state, None, dismissal.message)
    else:
        _seal(unit, dismissal.state, dismissal.message)


def _seal(group: Unit, pending_end_state: State, message: str) -> None:
    """It takes this state once its units, which share it, have ended."""
    group.record.pending_end_state, group.record.message = pending_end_state, message
    group.touch()
    group.schedule()
    for child in group.children:
        child.schedule()


def _tend(group: Unit) -> None:
    if not group.parent:
        groups.watch_deadline(group.run)
    if not group.open_children:
        groups.end(group)
    while group.line and group.active < (group.max_parallel or 0):
        child = group.run.units[heappop(group.line)]
        child.in_line = False
        if child.record.state is State.PENDING and not child.placed:
            child.take_place()
            child.schedule()


def _try_to_start(unit: Unit) -> None:
    record, engine = unit.record, unit.run.engine
    if unit.waits or (unit.parent and unit.parent.record.state is not State.RUNNING):
        unit.step_back()
    elif unit.after and (dismissal := unit.judge()):
        _dismiss(unit, dismissal)
    elif unit.is_held(record):
        unit.step_back()
    elif record.not_before and record.not_before > engine.now:
        unit.step_back()
        unit.schedule_at(record.not_before)
    elif not unit.parent:
        _try_to_start_run(unit)
    elif _takes_place(unit, unit.parent) and _takes_resource(unit):
        (sending.start if unit.kind == "job" else groups.start)(unit)


def _try_to_start_run(root: Unit) -> None:
    other = groups.run_in_the_way(root.run)
    if other is None:
        groups.start(root)
    elif root.run.plan.overlap == "skip" and root.record.started_at is None:
        _dismiss(root, Dismissal(State.SKIPPED, f"Not run, because run {other.record.id} was live (overlap: skip)."))
    elif root.record.message != (message := f"Queued behind run {other.record.id} (overlap: queue)."):
        root.move(State.PENDING, message=message)


def _takes_place(unit: Unit, parent: Unit) -> bool:
    if unit.placed or not parent.max_parallel:
        return True
    if parent.active < parent.max_parallel:
        unit.take_place()
    elif not unit.in_line:
        unit.in_line = True
        parent.line = parent.line or []
        heappush(parent.line, unit.index)
    return unit.placed


def _takes_resource(unit: Unit) -> bool:
    if not unit.step.uses or not (resource := unit.resource):
        return True
    if unit.record.queued_at is None:
        unit.record.queued_at = unit.run.engine.now
        unit.touch()
        resource.join_line(unit)
        resource.grant()
    return unit in resource.holders
