"""Building a run's units from its plan, and deriving their links and counters from their records."""

from collections.abc import Mapping

from jobnet.model.records import UnitRecord
from jobnet.model.states import ENDED, UNDER_WAY, State
from jobnet_manager.engine.moves import take_permit, unblock_successors
from jobnet_manager.engine.state import Run, Unit


def build(run: Run, unit: Unit, records: Mapping[int, UnitRecord]) -> None:
    """Add a unit and all below it to the run. One with no stored record is pending."""
    unit.run, unit.record = run, records.get(unit.index) or UnitRecord()
    unit.successors, unit.is_on_agenda = None, False
    unit.children = () if unit.kind == "job" else list(unit.expand())
    run.units.append(unit)
    for child in unit.children:
        build(run, child, records)
    for child in unit.children:
        for earlier in child.predecessors() if child.after else ():
            earlier.successors = earlier.successors or []
            earlier.successors.append(child)


def relink(run: Run) -> None:
    """Derive the counters from the records, and put every unit that could move on the agenda."""
    run.forget_outputs()
    for unit in run.units:
        unit.open_children = unit.permits_taken = 0
        unit.has_permit = unit.wants_permit = False
        unit.permit_line = unit.lost_upstream = None
        unit.open_upstream = len(unit.after)
        _restore_resource(unit)
        if unit.record.state not in ENDED:
            _restore_open(unit)
    for group in reversed(run.units):  # Innermost first, so that a group knows of the lost jobs in it.
        for child in group.children:
            if child.record.state in ENDED and not child.after:
                unblock_successors(child)


def discard(run: Run) -> None:
    """Break the run's cycles, so that its memory comes back now and not at some later collection."""
    for unit in run.units:
        unit.children, unit.successors, unit.lost_upstream = (), None, None
    run.units = []
    run.forget_outputs()
    vars(run).pop("jobs_by_path", None)


def _restore_resource(job: Unit) -> None:
    if job.step.uses and (resource := job.resource):
        if job.record.state in UNDER_WAY or job.record.state is State.LOST:
            resource.holders.add(job)
        elif job.record.queued_at is not None:
            resource.join_line(job)


def _restore_open(unit: Unit) -> None:
    record, parent = unit.record, unit.parent
    if record.host and record.state in UNDER_WAY:
        unit.run.engine.under_way[record.host][unit.attempt] = unit
    if record.state in UNDER_WAY or record.queued_at is not None:
        take_permit(unit)
    if parent:
        parent.open_children += 1
    if not parent or parent.record.state is State.RUNNING or parent.record.pending_end_state:
        unit.put_on_agenda()
