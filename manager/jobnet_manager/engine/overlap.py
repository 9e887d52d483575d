"""What becomes of a run that another of its name keeps from starting: it is skipped, or it queues."""

from itertools import takewhile

from jobnet.model.states import State
from jobnet_manager.engine.moves import announce, move
from jobnet_manager.engine.state import Run


def reason_to_skip(run: Run) -> str | None:
    """None if the run queues. A rerun always does, as somebody has asked for it."""
    if run.plan.overlap != "skip" or run.root.record.started_at is not None:
        return None
    other, remark = _in_the_way(run)
    return f"Not run, because run {other}{remark and f'{remark},'} was live (overlap: skip)."


def queue(run: Run) -> None:
    other, remark = _in_the_way(run)
    before, message = run.root.record.message, f"Queued behind run {other}{remark} (overlap: queue)."
    if message != before:
        move(run.root, State.PENDING, message=message)
    if before is None and _is_first_queued_tick(run):
        announce("blocked", run.root)


def _in_the_way(run: Run) -> tuple[str | None, str]:
    """The other run's id, and what to say of it if it will not end by itself."""
    lineup, other = run.lineup, run.run_in_the_way
    if other in lineup.set_aside:
        return other, ", which is set aside"
    if other in lineup.with_lost_jobs:
        return other, ", whose lost job may still run"
    return other, ""


def _is_first_queued_tick(run: Run) -> bool:
    """One notice serves a whole queue, which a schedule that ticks every minute can make very long."""
    ahead = takewhile(lambda other: other.record is not run.record, run.lineup.queue)
    is_new_tick = run.record.by == "schedule" and run.root.record.started_at is None
    return is_new_tick and not any(other.record.by == "schedule" for other in ahead)
