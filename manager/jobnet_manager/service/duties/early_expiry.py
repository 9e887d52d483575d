"""Making room in a broker that is nearly full, by purging the oldest runs that ended well and are in the archive."""

from jobnet.broker.keys import Key
from jobnet.broker.manager import removal
from jobnet.broker.manager.commit import Commit
from jobnet.broker.stores.archive import ArchiveStore
from jobnet.broker.stores.memory import cached_bytes
from jobnet.log import log
from jobnet.model.forecast import DAY_MS
from jobnet.model.states import ENDED_WELL
from jobnet_manager.service.archive.standing import NEEDS_ROOM, may_expire_early, unarchived
from jobnet_manager.service.context import Context
from jobnet_manager.service.duties.expiry import reason_to_keep
from jobnet_manager.service.duties.found_problems import replace_problems
from jobnet_manager.service.duties.pacing import every

_KEPT_AT_LEAST_MS = 7 * DAY_MS
_PAGE = 500
_EXPIRED_EARLY = (
    "The broker has been 80% full within the last day, so archived runs that ended well over 7 days ago have expired "
    "early. Raise its `maxmemory`, or shorten the manager's --keep."
)


@every(1000)
def expire_runs_early(context: Context, now: int) -> Commit:
    """Each pass looks at one page of the old runs, so those that must stay cost little and hide no others."""
    broker, (used, limit) = context.broker, context.memory
    expired_at, start = ArchiveStore(broker).early_expiry()
    is_recent = 0 <= now - expired_at < DAY_MS
    commit = replace_problems(broker, "expired_early", {"runs": _EXPIRED_EARLY} if is_recent else {})
    # Output tails give way first.
    if not limit or used - cached_bytes(broker) < limit * NEEDS_ROOM or not may_expire_early(context, now):
        if start:
            commit.add("HDEL", Key.ARCHIVE, "passed_over")
        return commit
    page = ArchiveStore(broker).ended_before(now - _KEPT_AT_LEAST_MS, start, _PAGE)
    ended_well = [own for own in context.runs.records(page) if own.state in ENDED_WELL and not own.set_aside]
    lacking = unarchived(context, ended_well)
    due = [record for record in ended_well if record.id not in lacking and not reason_to_keep(context, record)]
    if some := removal.commits_worth(due):
        removal.purge(broker, commit, some)
        commit.add("HSET", Key.ARCHIVE, "expired_at", now)
    elif (following := start + _PAGE if len(page) == _PAGE else 0) != start:
        commit.add("HSET", Key.ARCHIVE, "passed_over", following)
    for record in some:
        context.engine.close(record.id)
        log.info("%s (%s) expired early, as the broker is nearly full. It is in the archive.", record.id, record.name)
    return commit
