"""Finding that a unit is overdue, which makes its run late. Nothing is killed for it."""

from jobnet.model.states import ENDED, NOT_RUN
from jobnet.model.unit_times import deadline_at, has_deadline
from jobnet_manager.engine.moves import announce
from jobnet_manager.engine.state import Run, Unit


def restore(run: Run) -> None:
    """For a run that has been loaded, or reset by a rerun."""
    if run.record.late:
        run.overdue_steps = {id(unit.step) for unit in run.units if unit.record.overdue}
        if not run.overdue_steps:  # Format 1 kept only the run's own flag.
            run.root.record.overdue = True
    look_again(run.root)


def look_again(unit: Unit) -> None:
    """Have every deadline in a unit watched, as a clock time may come before anything else visits its unit."""
    run = unit.run
    for inner in unit.walk() if run.has_deadlines else ():
        if inner.record.state not in ENDED and has_deadline(inner, run.plan):
            inner.put_on_agenda()


def watch(unit: Unit, until: int) -> None:
    """Judge a unit that had not ended by `until`, or arrange a visit for when its deadline comes."""
    run = unit.run
    if not run.has_deadlines or unit.record.overdue:
        return
    due = deadline_at(unit, unit.record, run.plan, run.record.date)
    if due is None or any(outer.record.skip or outer.record.pending_end_state in NOT_RUN for outer in unit.lineage()):
        return
    if until < due:
        if run.deadline_timers.get(unit.index) != due:
            run.deadline_timers[unit.index] = due
            unit.wake_at(due)
        return
    was_past = due <= _asked_at(run)
    if was_past and unit.step.deadline_minute is not None:
        return
    unit.record.overdue = run.record.late = True
    unit.touch()
    # One notice serves all the copies that a `for_each` makes of a step.
    if not was_past and id(unit.step) not in run.overdue_steps:
        announce("late", unit)
    run.overdue_steps.add(id(unit.step))


def _asked_at(run: Run) -> int:
    """Whoever asks for a rerun or a schedule's date knows which deadlines have passed. A late tick is news."""
    record = run.record
    is_date_by_hand = record.backfill or (record.version and record.by != "schedule")
    return record.rerun_at or (record.submitted_at if is_date_by_hand else 0)
