"""The start and end of a jobnet, of the group of a `for_each`, and of the run itself."""

from collections.abc import Set

from jobnet.model.conditions import how_it_ended
from jobnet.model.states import ENDED, ENDED_BADLY, Reason, State
from jobnet.text import listed
from jobnet_manager.engine.decisions import KillMarker
from jobnet_manager.engine.moves import announce, move
from jobnet_manager.engine.state import Unit


def start(group: Unit) -> None:
    if group.record.started_at is None:
        group.record.started_at = group.run.engine.now
    _end_rest(group)
    move(group, State.RUNNING)
    group.put_on_agenda()
    for child in group.children:
        # One that has copies gives them up at once if its source is to run again.
        if (not child.open_upstream or child.record.copy_count) and child.record.state not in ENDED:
            child.put_on_agenda()
            child.wanted_permit_at = 0 if child.after else group.wanted_permit_at  # It has waited as long as its group.


def end(group: Unit) -> None:
    """End a group in which every unit has ended."""
    run = group.run
    group.record.ended_at = run.engine.now
    _end_rest(group)
    conclude(group)
    if group.index in run.record.being_killed:
        run.record.being_killed.remove(group.index)
        set_markers(group, stands=False)
    if not group.parent:
        announce("ended", group)


def _end_rest(group: Unit) -> None:
    """The time from a group's last end until a rerun moves it on again is no part of its time at work."""
    record = group.record
    if record.idle_since is not None:
        record.idle_ms += max(0, group.run.engine.now - record.idle_since)
        record.idle_since = None


def conclude(group: Unit) -> None:
    """Give a group the state that its units' ends add up to. Called again when an operator marks one of them."""
    record = group.record
    state, message = _sum_up(group)
    if record.pending_end_state is State.KILLED:
        move(group, State.KILLED, Reason.REQUESTED, record.message)
    elif record.pending_end_state:
        # Skipped on a rerun, it can still hold a job that was lost earlier, and must not hide that.
        move(group, state if state is State.LOST else record.pending_end_state, message=record.message)
    else:
        move(group, state, message=message)


def _sum_up(group: Unit) -> tuple[State, str | None]:
    if {child.record.outcome for child in group.children} == {State.SUCCEEDED}:
        return State.SUCCEEDED, None
    if message := _blame(group, {State.LOST}):
        return State.LOST, message
    if message := _blame(group, ENDED_BADLY):
        return State.FAILED, message
    # A mark can leave nothing failed and yet work undone. That must not read as success.
    if undone := [child.path for child in group.children if child.needs_only_a_rerun()]:
        return State.FAILED, f"{listed(undone)} did not run. Go on with: jobnet rerun {group.run.record.id}"
    if message := _blame(group, {State.WARNING}):
        return State.WARNING, message
    return State.SUCCEEDED, None


def _blame(group: Unit, states: Set[State]) -> str | None:
    """Names the first job that gives the group one of these states, at whatever depth."""
    cause = group
    while inner := next((child for child in cause.children if child.record.outcome in states), None):
        cause = inner
    if cause is group:
        return None
    if cause.kind != "job":
        return f"{cause.path} was killed." if cause.record.pending_end_state else cause.record.message
    alike = sum(count for state, count in (group.record.counts or {}).items() if state in states)
    others = f", one of {alike:,} such jobs" if alike > 1 else ""
    return f"{cause.path} {how_it_ended(cause.record.outcome)}{others}."


def set_markers(group: Unit, stands: bool) -> None:
    """Killing a large group takes several commits. Markers keep a slot freed meanwhile from starting its jobs."""
    run = group.run
    prefix = group.attempt_prefix(run.record.id)
    run.engine.decisions.markers += [KillMarker(host, prefix, stands) for host in run.record.hosts]
