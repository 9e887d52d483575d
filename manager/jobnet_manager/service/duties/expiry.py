"""Deleting runs that ended more than `--keep` ago.

That time is measured by the stopwatch, not by the broker's clock. So no jump of the clock expires a run, whether it
comes before the run's end or after, and time with no manager does not count. A run that the archive lacks
stays on, unless the broker needs the room.
"""

from jobnet.broker.manager import removal
from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.stopwatch import Stopwatch
from jobnet.log import log
from jobnet.model.records import RunRecord
from jobnet.model.states import ENDED, State
from jobnet_manager.service.archive.standing import NEEDS_ROOM, note_missed, unarchived
from jobnet_manager.service.context import Context
from jobnet_manager.service.set_aside import live_attempts

_MOST_EXPIRED, _MOST_STARTED = 200, 1000
_LONGEST_REPRIEVE_MS = 3_600_000


def expire_runs(context: Context, now: int) -> Commit:
    commit, keep_ms, stopwatch = Commit(when_full=True), context.options.keep_ms, Stopwatch(context.broker)
    due, kept = [], []
    for record in context.runs.kept_since(stopwatch.reading - keep_ms, _MOST_EXPIRED):
        if reason_to_keep(context, record):
            kept.append(record.id)
        else:
            due.append(record)
    removal.keep_from(commit, [*kept, *context.runs.just_ended(_MOST_STARTED)], stopwatch.reading)
    lacking = unarchived(context, due)
    if context.memory.share < NEEDS_ROOM:
        removal.keep_from(commit, list(lacking), stopwatch.reading - max(0, keep_ms - _LONGEST_REPRIEVE_MS))
        due = [record for record in due if record.id not in lacking]
    if some := removal.commits_worth(due):
        note_missed(commit, [record for record in some if record.id in lacking], now)
        removal.expire(context.broker, commit, some, now - keep_ms)
    for record in some:
        context.engine.close(record.id)
        log.info("%s (%s) expired.", record.id, record.name)
    stopwatch.save(commit)
    return commit


def reason_to_keep(context: Context, record: RunRecord) -> str | None:
    """Why a run may neither expire nor be purged: something of it may still run, and would then run unseen."""
    run, named = context.engine.runs.get(record.id), f"{record.id} ({record.name})"
    if record.set_aside:
        if host := next(iter(live_attempts(context, record)), None):
            return f"{named} still has jobs on {host}. Stop them with `jobnet kill {record.id}`, and let them end."
        return None
    if record.state not in ENDED or (run and run.root.record.state not in ENDED):
        return f"{named} has not ended. Wait for it, or stop it with `jobnet kill {record.id}`."
    # A run that ended in format 1 has no count of its lost jobs, but they still hold their slots.
    if record.lost_jobs or (record.counts.get(State.LOST) and live_attempts(context, record)):
        return (
            f"{named} has a lost job that may still be running. "
            "Bring its host back, settle it with `jobnet mark`, or use `jobnet retire` if the host is gone for good."
        )
    return None
