"""Letting go of runs that are set aside and have ended. Each counts as live for `overlap` while a job may still run.

No result is recorded for such a run, so only the hosts' keys can tell. A retired host has none.
"""

from jobnet.broker.manager import runs as writes
from jobnet.broker.manager.commit import Commit
from jobnet.model.states import ENDED
from jobnet_manager.service.context import Context
from jobnet_manager.service.duties.pacing import every
from jobnet_manager.service.set_aside import live_attempts


@every(1000)
def close_ended_set_aside(context: Context, now: int) -> Commit:
    commit = Commit(when_full=True)
    for record in list(context.engine.set_aside.values()):
        if record.state in ENDED and not live_attempts(context, record):
            record.lost_jobs = 0
            writes.store_changes(commit, record, {})
            writes.store_end_state(commit, record, is_open=False)
            context.engine.close(record.id)
    return commit
