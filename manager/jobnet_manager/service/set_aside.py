"""Runs that the manager cannot handle. Each is set aside with the cause, so that all others go on.

Nothing more of such a run is sent, and its hosts' events for it are dropped. Their journals keep the results, so
a run that is taken up again gets them back when the books are next compared.
"""

from msgspec.structs import replace

from jobnet.broker.keys import Key
from jobnet.broker.manager import runs as writes
from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.hosts import attempts_of_run, remove_markers
from jobnet.broker.stores.packed import DAMAGE
from jobnet.broker.stores.runs import is_stand_in
from jobnet.log import log
from jobnet.model.messages import Ended
from jobnet.model.records import RunRecord, UnitRecord
from jobnet.model.states import ENDED, UNDER_WAY, Reason, State
from jobnet_manager.engine.faults import describe
from jobnet_manager.service.context import Context

_STOPS_AT_ONCE = 1000
_UNRECORDED = "Its run was set aside and then killed, so its result was not recorded. Its output may tell."


def set_aside(commit: Commit, record: RunRecord, cause: str) -> None:
    record.set_aside = cause
    writes.store_changes(commit, record, {})
    commit.add("SADD", Key.RUNS_SET_ASIDE, record.id)
    log.error("%s (%s) is set aside: %s. Other runs go on.", record.id, record.name, cause)


def _hosts(context: Context, record: RunRecord) -> list[str]:
    return sorted(context.hosts) if is_stand_in(record) else record.hosts


def live_attempts(context: Context, record: RunRecord) -> dict[str, list[str]]:
    """The run's attempts that are in hosts' keys, for each host that has any."""
    return {host: own for host in _hosts(context, record) if (own := attempts_of_run(context.broker, host, record.id))}


def take_down_markers(context: Context, record: RunRecord, commit: Commit, path: str = "") -> None:
    """A client puts a marker up with each kill of a group, and no engine takes it down for a run that is set aside."""
    remove_markers(context.broker, commit, _hosts(context, record), f"{record.id}/{path}")


def take_up(context: Context, record: RunRecord, commit: Commit) -> None:
    take_down_markers(context, record, commit)
    context.engine.close(record.id)
    record.set_aside = None
    writes.store_changes(commit, record, {})
    commit.add("SREM", Key.RUNS_SET_ASIDE, record.id)


def kill(context: Context, record: RunRecord, by: str, commit: Commit) -> None:
    """Kill the run without its plan. The commits on the way are safe to repeat, and `commit` ends the run.

    It counts as live for `overlap` until the jobs that were running have died.
    """
    for host, attempts in live_attempts(context, record).items():
        stops = [Ended(attempt, "killed", Reason.REQUESTED) for attempt in attempts]
        for start in range(0, len(stops), _STOPS_AT_ONCE):
            (step := Commit(when_full=True)).stop(host, stops[start : start + _STOPS_AT_ONCE])
            context.leader.commit(step)
    take_down_markers(context, record, commit)
    record.lost_jobs = sum(map(len, live_attempts(context, record).values()))
    if record.state not in ENDED:
        now, message = context.clock.now(), f"Killed by {by}, after it was set aside."
        _end_units(context, record, now)
        record = replace(record, state=State.KILLED, message=message, ended_at=now, counts=_as_lost(record.counts))
    writes.store_changes(commit, record, {})
    writes.store_end_state(commit, record, is_open=record.lost_jobs > 0)
    commit.add("SREM", Key.RUNS_SET_ASIDE, record.id)
    context.engine.close(record.id)
    if record.lost_jobs:
        context.engine.open_set_aside(record)


def _end_units(context: Context, record: RunRecord, now: int) -> None:
    """A job that was under way may have ended in any way meanwhile, so it is `lost`."""
    try:
        for piece in context.runs.all_units(record.id):
            ended = {index: _ended(unit, now) for index, unit in piece.items() if unit.state in UNDER_WAY}
            writes.store_changes(step := Commit(when_full=True), record, ended)
            context.leader.commit(step)
    except DAMAGE as error:  # A record that cannot be read may be why the run was set aside.
        log.warning("%s: its jobs' records stay as they are: %s.", record.id, describe(error))


def _ended(unit: UnitRecord, now: int) -> UnitRecord:
    if unit.host:
        return replace(unit, state=State.LOST, reason=Reason.PROCESS_GONE, message=_UNRECORDED, ended_at=now)
    return replace(unit, state=State.KILLED, reason=Reason.REQUESTED, ended_at=now, counts=_as_lost(unit.counts or {}))


def _as_lost(counts: dict[State, int]) -> dict[State, int]:
    lost = sum(count for state, count in counts.items() if state in UNDER_WAY or state is State.LOST)
    return {state: count for state, count in counts.items() if state not in UNDER_WAY} | (
        {State.LOST: lost} if lost else {}
    )
