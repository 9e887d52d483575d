"""The one place where a unit changes state, and what that does to the counters of the units around it."""

from msgspec.structs import replace

from jobnet.model.states import ENDED, UNDER_WAY, Reason, State
from jobnet_manager.engine.decisions import NoticeCause, NoticeKind
from jobnet_manager.engine.state import Unit

_COUNTED = UNDER_WAY | ENDED


def move(unit: Unit, state: State, reason: Reason | None = None, message: str | None = None) -> None:
    record, run, parent = unit.record, unit.run, unit.parent
    before, record.state, record.reason, record.message = record.state, state, reason, message
    unit.touch()
    if unit.kind == "job" and before is not state:
        _recount(unit, before, state)
        if unit.step.command:
            run.count_command((state in UNDER_WAY) - (before in UNDER_WAY))
        elif state not in UNDER_WAY:
            run.set_awaits_own_date(unit, False)
            run.engine.waits.leave(unit)
    if not parent:
        run.update_lineup()
        run.engine.waits.run_changed(run.record)
    elif state in ENDED and run.engine.waits.are_for(run.record.name):
        run.engine.waits.unit_ended(run.record, unit.path)
    if unit.kind == "job" and State.LOST in (before, state):
        recount_lost(unit)
    if state in UNDER_WAY:
        return
    if state in ENDED or record.awaits_member_since is None:
        release_shares(unit)
    if state in ENDED and before not in ENDED:
        if not unit.open_upstream:
            unblock_successors(unit)
        if parent:
            parent.open_children -= 1
            if not parent.open_children:
                parent.put_on_agenda()


def announce(kind: NoticeKind, unit: Unit) -> None:
    run, engine = unit.run, unit.run.engine
    if kind == "failed" and run not in engine.failing:
        engine.failing[run] = run.summary()
    summary = engine.failing[run] if kind == "failed" else run.summary()
    engine.decisions.notice_causes.append(NoticeCause(kind, summary, run.plan, unit.path, replace(unit.record)))


def recount_lost(job: Unit) -> None:
    """Call when a job may have begun or ceased to be one that is lost and may still run."""
    run = job.run
    (run.lost_jobs.add if job.record.may_still_run else run.lost_jobs.discard)(job)
    run.update_lineup()


def take_permit(unit: Unit) -> None:
    if unit.parent and unit.parent.max_parallel and not unit.has_permit:
        unit.has_permit = True
        unit.parent.permits_taken += 1


def release_shares(unit: Unit) -> None:
    """Give up the unit's permit, resource and place in lines. A lost job keeps the resource, which it may be using."""
    unit.run.engine.backlog.leave_line(unit)
    unit.run.engine.host_groups.leave_line(unit)
    unit.wanted_permit_at = 0
    if unit.record.queued_at is not None:
        unit.record.queued_at = None
        unit.touch()
    if unit.has_permit and unit.parent:
        unit.has_permit = False
        unit.parent.permits_taken -= 1
        unit.parent.put_on_agenda()
    if unit.step.uses and not unit.record.is_lost_with_its_place and (resource := unit.resource):
        resource.holders.discard(unit)
        resource.grant()


def unblock_successors(ended: Unit) -> None:
    """Tell the units after this one that it, and everything upstream of it, has ended.

    A kill or a rerun can leave an ended unit behind a live one. Such a unit passes the news on only when its own
    upstream has ended, so in `a → b → c` with `b` killed, `c` still waits for `a`. A lost job is passed on the
    same way, because nothing may follow a job that might still be running.
    """
    to_tell = [ended]
    while to_tell:
        unit = to_tell.pop()
        if unit.kind == "job" and unit.record.outcome is State.LOST:
            unit.lost_upstream = unit
        if unit.lost_upstream and unit.parent:
            unit.parent.lost_upstream = unit.parent.lost_upstream or unit.lost_upstream
        unit.run.engine.effort += len(unit.leads_to)
        for join in unit.next_joins():
            join.lost_upstream = join.lost_upstream or unit.lost_upstream
            join.open_upstream -= 1
            for successor in () if join.open_upstream else join.behind():
                successor.lost_upstream = successor.lost_upstream or join.lost_upstream
                if successor.record.state in ENDED:
                    to_tell.append(successor)
                else:
                    successor.put_on_agenda()


def _recount(job: Unit, before: State, state: State) -> None:
    """Every group above a job counts its jobs by state, so that no question has to read them all."""
    touched, group = job.run.engine.touched[job.run], job.parent
    was_counted, is_counted = before in _COUNTED, state in _COUNTED
    while group:
        if (counts := group.record.counts) is None:
            counts = group.record.counts = {}
        if was_counted and (left := counts.pop(before) - 1):
            counts[before] = left
        if is_counted:
            counts[state] = counts.get(state, 0) + 1
        touched.add(group)
        group = group.parent
