"""Describing each run and tick of the date."""

from collections.abc import Iterable
from typing import cast

from jobnet.model.dates import DateRecord
from jobnet.model.nodes import Node
from jobnet.model.records import RunRecord, UnitRecord
from jobnet.model.schedule import Miss, Schedule
from jobnet.model.states import ENDED, ENDED_WELL, WENT_WRONG, State
from jobnet.model.times import instant
from jobnet.model.trees import StoredRun
from jobnet.model.unit_times import deadline_at
from jobnet.model.watches import path_text
from jobnet_manager.engine import Run
from jobnet_manager.tools.planning.date_plan import PlannedRun, Stage
from jobnet_manager.tools.planning.obstacles import find_obstacle
from jobnet_manager.tools.planning.projection import Projection


def of_record(record: RunRecord) -> PlannedRun:
    """A run as it is stored. One that is set aside goes no further."""
    row = PlannedRun(name=record.name, id=record.id, project=record.project, state=cast(Stage, record.state.value))
    row.due_at, row.starts_at, row.late = instant(record.submitted_at), instant(record.started_at), record.late
    row.file = path_text(record.file) or None
    if record.state in ENDED:
        row.outcome, row.ends_at = record.state, instant(record.ended_at)
        row.why = None if record.state is State.SUCCEEDED else record.message
        row.skipped = record.state in (State.SKIPPED, State.BYPASSED)
    elif record.set_aside:
        row.stuck, row.why = True, f"The manager has set it aside. See `jobnet why {record.id}`."
    return row


def of_ended(stored: StoredRun) -> PlannedRun:
    row, nodes = of_record(stored.record), stored.root.walk()
    _name_units(row, ((node, stored.units[node.index]) for node in nodes if node.index in stored.units))
    return row


def of_projected(run: Run, stored: RunRecord | None, projection: Projection) -> PlannedRun:
    """A run as the projection has left it. `stored` is how it stands now, if it exists."""
    row, root = of_record(run.summary()), run.root
    row.id, row.state = (stored.id, cast(Stage, stored.state.value)) if stored else (None, "planned")
    row.deadline_at = instant(deadline_at(root, root.record, run.plan, run.record.date))
    _name_units(row, ((unit, unit.record) for unit in root.walk()))
    row.untimed_paths = [unit.path for unit in run.units if unit in projection.untimed]
    row.overrunning_paths = [unit.path for unit in run.units if unit in projection.overrunning]
    if root.record.state not in ENDED:
        row.stuck, row.why = True, find_obstacle(run, projection)
    elif root.record.state not in ENDED_WELL:
        first = next((unit for unit in run.units if unit.kind == "job" and unit.record.state in WENT_WRONG), None)
        row.why = f"{row.why} {first.record.message}" if first and first.record.message else row.why
    return row


def _name_units(row: PlannedRun, units: Iterable[tuple[Node, UnitRecord]]) -> None:
    for node, record in units:
        if record.skip:
            row.skipped_paths.append(node.path)
        elif record.state is State.PENDING and node.is_held(record):
            row.held_paths.append(node.path)
        if record.overdue and node.path:
            row.overdue_paths.append(node.path)
    row.held, row.skipped = bool(row.held_paths), row.skipped or bool(row.skipped_paths)


def without_a_run(schedule: Schedule, record: DateRecord, state: Stage, at: int | None, why: str | None) -> PlannedRun:
    row = PlannedRun(name=schedule.name, project=schedule.project, state=state, due_at=instant(at), why=why)
    for order in record.orders_ahead:
        if order.action != "release":
            (row.held_paths if order.action == "hold" else row.skipped_paths).append("".join(order.paths))
    row.held, row.skipped = bool(row.held_paths), record.skipped or bool(row.skipped_paths)
    return row


def of_miss(schedule: Schedule, record: DateRecord, miss: Miss, now: int) -> PlannedRun:
    is_paused, is_ahead = miss.reason == "paused", miss.at > now
    why = f"Its schedule is paused, by {schedule.paused_by}." if is_paused and is_ahead else miss.message
    row = without_a_run(schedule, record, "planned" if is_ahead else "missed", miss.at, why)
    row.paused = is_paused
    return row


def of_date_record(schedule: Schedule, record: DateRecord) -> PlannedRun | None:
    """For a schedule of whose date nothing is known but this."""
    if record.run and record.state:
        row = without_a_run(schedule, record, cast(Stage, record.state.value), None, "The run is no longer kept.")
        row.outcome = record.state
        return row
    if record.was_missed:
        row = without_a_run(schedule, record, "missed", None, f"Its tick was missed ({record.tick}).")
        row.paused = record.tick == "paused"
        return row
    if record.skipped:
        return without_a_run(schedule, record, "bypassed", None, "The date is skipped, and has no run.")
    return without_a_run(schedule, record, "planned", None, "No tick starts it.") if record.orders_ahead else None
