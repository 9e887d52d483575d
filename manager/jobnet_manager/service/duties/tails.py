"""Dropping output tails while the broker is more than half full. The hosts keep the output itself."""

from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.tails import drop_oldest_tails
from jobnet.broker.stores.memory import read_memory
from jobnet_manager.service.context import Context


def drop_tails(context: Context, now: int) -> Commit:
    commit = Commit(when_full=True)
    if context.memory.share > 0.5:
        memory = read_memory(context.broker)  # Afresh, as the last pass may have dropped enough.
        if memory.share > 0.5:
            drop_oldest_tails(context.broker, commit, memory.used - memory.limit // 2)
    return commit
