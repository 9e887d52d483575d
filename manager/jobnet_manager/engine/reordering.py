"""`jobnet priority`: giving the jobs that have not started a new place in whichever line they stand."""

from heapq import heapify

from jobnet.errors import InputError
from jobnet.model.messages import Order
from jobnet.model.priorities import with_order
from jobnet.model.states import ENDED, State
from jobnet.text import counted
from jobnet_manager.engine.state import Unit

_UNSTARTED = (State.PENDING, State.SENT, State.WAITING)


def set_priority(unit: Unit, order: Order) -> str:
    """Jobs that wait on hosts move as each is visited, since there may be too many for one set of decisions."""
    run, live = unit.run, [own for own in unit.walk() if own.record.state not in ENDED]
    jobs = [job for job in live if job.kind == "job" and job.step.command and job.record.state in _UNSTARTED]
    if not jobs and not any(own.step.items_from and own.record.state is State.PENDING for own in live):
        what = "has no command left to start" if unit.kind != "job" else f"is {unit.record.state}"
        what = "is a wait, which needs no slot" if unit.kind == "job" and not unit.step.command else what
        raise InputError(f"{unit.label} {what}. A priority orders only commands that have not started.")
    run.record.priorities = with_order(run.record.priorities, unit, order.priority)
    run.root.touch()
    for group in filter(None, [unit.parent, *live]):
        if group.permit_line:
            group.permit_line = [run.unit_of(turn).turn for turn in group.permit_line]
            heapify(group.permit_line)
    for job in jobs:
        record = job.record
        if record.queued_at is not None and (resource := job.resource):
            resource.join_line(job)
        if record.held_back_for:
            run.engine.backlog.join_line(job)
        if record.awaits_member_since is not None or record.state is not State.PENDING:
            job.put_on_agenda()
    which = unit.label if unit.kind == "job" else f"{unit.label}, with {counted(len(jobs), 'job')} yet to start,"
    return f"{which} now has priority {order.priority}."


def follow_priority(job: Unit) -> None:
    """For a command that is under way: have its host's queue agree with its priority, if it has not started."""
    record, decisions = job.record, job.run.engine.decisions
    if record.state in _UNSTARTED and record.host and record.priority != job.priority:
        record.priority = job.priority
        job.touch()
        decisions.reorders[record.host].append((job.attempt, record.priority))
        decisions.messages += 1
