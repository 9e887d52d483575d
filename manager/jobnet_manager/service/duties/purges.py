"""Carrying out `jobnet purge`. As a duty it runs between cycles, when the engine has nothing left to store."""

from jobnet.broker.keys import Key
from jobnet.broker.manager import removal
from jobnet.broker.manager.commit import Commit
from jobnet.broker.stores.purges import Purge, next_purge
from jobnet.log import log
from jobnet.model.messages import Answer
from jobnet.model.records import RunRecord, UnitRecord
from jobnet.model.stamps import unit_stamp
from jobnet.text import listed
from jobnet_manager.service.archive.standing import is_writing, note_missed, unarchived
from jobnet_manager.service.context import Context
from jobnet_manager.service.duties.expiry import reason_to_keep


def purge_runs(context: Context, now: int) -> Commit:
    """A large purge takes several commits. It stays in its stream, and is answered with the last."""
    commit = Commit(when_full=True)
    if found := next_purge(context.broker):
        entry, purge = found
        if answer := _carry_on(context, purge, commit, now):
            commit.answer(purge.id, answer)
            commit.handled(Key.PURGES, [entry])
    return commit


def _carry_on(context: Context, purge: Purge, commit: Commit, now: int) -> Answer | None:
    """A purge waits for an archive that works. It may be the only way to make room, so it waits for no other."""
    records = []
    for record in context.runs.records(purge.runs):
        change = _change_since_seen(context, record, purge)
        if not (reason := change or reason_to_keep(context, record)):
            records += [record] if _is_old_enough(record, purge) else []
        elif purge.all_or_none:
            log.info("%s: refused purge by %s. %s", record.id, purge.by, reason)
            return Answer(False, f"Nothing was purged. {reason}", outdated=bool(change))
    lacking = unarchived(context, records)
    if lacking and is_writing(context, now):
        return None
    records.sort(key=lambda record: record.id in lacking)  # Last, so that the answer tells of them.
    if some := removal.commits_worth(records):
        note_missed(commit, [record for record in some if record.id in lacking], now)
        removal.purge(context.broker, commit, some)
    for record in some:
        context.engine.close(record.id)
        log.info("%s (%s) was purged by %s.", record.id, record.name, purge.by)
    warning = f"The archive never got {listed(sorted(lacking))}. `jobnet health` says why." if lacking else ""
    return Answer(True, warning) if len(some) == len(records) else None


def _change_since_seen(context: Context, run: RunRecord, purge: Purge) -> str | None:
    if not purge.seen:
        return None
    root = UnitRecord() if run.set_aside else context.runs.units(run.id, [0])[0]
    return None if unit_stamp(run, root) == purge.seen else f"Run {run.id} has changed since you saw it."


def _is_old_enough(record: RunRecord, purge: Purge) -> bool:
    return purge.ended_before is None or (record.ended_at or record.submitted_at) <= purge.ended_before
