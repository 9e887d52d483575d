"""What becomes of a run that another of its name keeps back: it is skipped, it queues, or its commands wait."""

from itertools import takewhile

from jobnet.model.records import RunRecord
from jobnet.model.states import State
from jobnet_manager.engine.moves import announce, move
from jobnet_manager.engine.state import Run


def reason_to_skip(run: Run) -> str | None:
    """None if the run queues. A rerun or a backfill always does, and a run that has queued keeps its place."""
    root = run.root.record
    if run.plan.overlap != "skip" or run.record.backfill or root.started_at is not None or root.message:
        return None
    if not (other := run.lineup.reason_to_skip(run)):
        return None
    remark = _remark(run, other)
    return f"Not run, because run {other.id}{remark and f'{remark},'} was live (overlap: skip)."


def queue(run: Run) -> None:
    other = run.lineup.in_the_way_of(run)
    assert other
    rule = "a backfill's runs go one at a time" if run.record.backfill or other.backfill else "overlap: queue"
    before, message = run.root.record.message, f"Queued behind run {other.id}{_remark(run, other)} ({rule})."
    if message != before:
        move(run.root, State.PENDING, message=message)
    if before is None and _is_first_queued_tick(run):
        announce("blocked", run.root)


def give_way(run: Run) -> None:
    """For a running run: say which earlier date it has let pass, and let its commands go once there is none."""
    other = run.lineup.passing(run)
    message = f"No command starts while run {other.id}, for {other.date}, is live." if other else None
    if message != run.root.record.message:
        run.root.record.message = message
        run.root.touch()
    while run.jobs_giving_way and not other:
        run.jobs_giving_way.pop().put_on_agenda()


def _remark(run: Run, other: RunRecord) -> str:
    """What to say of the other run if it will not soon end by itself."""
    lineup = run.lineup
    if other.id in lineup.set_aside:
        return ", which is set aside"
    if other.id in lineup.with_lost_jobs:
        return ", whose lost job may still run"
    return f", which is {how}" if (how := lineup.how_kept_back(other)) else ""


def _is_first_queued_tick(run: Run) -> bool:
    """One notice serves a whole queue, which a schedule that ticks every minute can make very long."""
    if run.record.file:
        return False  # Files come together, and to queue is what their runs are meant to do.
    ahead = takewhile(lambda other: other is not run, run.lineup.queue)
    is_new_tick = run.record.by == "schedule" and not run.record.backfill and run.root.record.started_at is None
    return is_new_tick and not any(other.record.by == "schedule" and not other.kept_back for other in ahead)
