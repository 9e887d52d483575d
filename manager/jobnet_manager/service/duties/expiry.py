"""Deleting runs that ended more than `--keep` ago."""

from collections.abc import Collection

from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.runs import delete_run
from jobnet.log import log
from jobnet.model.states import ENDED
from jobnet_manager.service.context import Context

_MOST_EXPIRED = 200


def expire_runs(context: Context, now: int, spare: Collection[str] = ()) -> Commit:
    commit = Commit(when_full=True)
    for record in context.runs.ended_before(now - context.options.keep_ms, _MOST_EXPIRED):
        run = context.engine.runs.get(record.id)
        if record.id in spare or (run and run.root.record.state not in ENDED):
            continue
        if run:
            context.engine.close(record.id)
        delete_run(commit, record)
        log.info("%s (%s) expired.", record.id, record.name)
    return commit
