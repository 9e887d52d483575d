"""Carrying out `jobnet purge`. As a duty it runs between cycles, when the engine has nothing left to store."""

from jobnet.broker.keys import Key
from jobnet.broker.manager import removal
from jobnet.broker.manager.commit import Commit
from jobnet.broker.stores.purges import Purge, next_purge
from jobnet.log import log
from jobnet.model.messages import Answer
from jobnet.model.records import RunRecord
from jobnet_manager.service.context import Context
from jobnet_manager.service.duties.expiry import reason_to_keep


def purge_runs(context: Context, now: int) -> Commit:
    """A large purge takes several commits. It stays in its stream, and is answered with the last."""
    commit = Commit(when_full=True)
    if found := next_purge(context.broker):
        entry, purge = found
        if answer := _carry_on(context, purge, commit):
            commit.answer(purge.id, answer)
            commit.handled(Key.PURGES, [entry])
    return commit


def _carry_on(context: Context, purge: Purge, commit: Commit) -> Answer | None:
    records = []
    for record in context.runs.records(purge.runs):
        if not (reason := reason_to_keep(context, record)):
            records += [record] if _is_old_enough(record, purge) else []
        elif purge.all_or_none:
            log.info("%s: refused purge by %s. %s", record.id, purge.by, reason)
            return Answer(False, f"Nothing was purged. {reason}")
    if some := removal.commits_worth(records):
        removal.purge(context.broker, commit, some)
    for record in some:
        context.engine.close(record.id)
        log.info("%s (%s) was purged by %s.", record.id, record.name, purge.by)
    return Answer(True, "") if len(some) == len(records) else None


def _is_old_enough(record: RunRecord, purge: Purge) -> bool:
    return purge.ended_before is None or (record.ended_at or record.submitted_at) <= purge.ended_before
