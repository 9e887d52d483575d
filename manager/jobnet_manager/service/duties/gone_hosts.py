"""Forgetting hosts: those that an operator has retired, and names that were only ever a typing mistake."""

from jobnet.broker.keys import Key
from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.hosts import find_forgettable, find_never_served, forget_host
from jobnet.broker.stores.heartbeats import read_heartbeats
from jobnet.broker.stores.retiring import retiring_hosts
from jobnet.log import log
from jobnet_manager.service.context import Context
from jobnet_manager.service.duties.pacing import every

_MOST_HOSTS = 200


def forget_retired_hosts(context: Context, now: int) -> Commit:
    """Each is forgotten once the duty for silent hosts has given up on all its jobs.

    Its lost jobs are released first, and the next cycle stores that. Only a later pass deletes the host, so a manager
    that takes over in between still finds it, and finishes the work.
    """
    commit, engine, retiring = Commit(when_full=True), context.engine, retiring_hosts(context.broker)
    back = [
        host for host, beat in read_heartbeats(context.broker, retiring, now).items() if beat.heard != retiring[host]
    ]
    commit.add_many("HDEL", Key.HOSTS_RETIRING, back)
    idle = [host for host in retiring if not engine.under_way.get(host) and host not in back]
    for host in find_forgettable(context.broker, idle):
        if not engine.forget_host(host):
            forget_host(commit, host, retiring[host])
            context.hosts.discard(host)
            log.info("%s is retired.", host)
    return commit


@every(20_000)
def forget_mistyped_hosts(context: Context, now: int) -> Commit:
    """One that is being retired is left to the duty for that, which first releases its lost jobs."""
    commit, retiring = Commit(when_full=True), retiring_hosts(context.broker)
    idle = [host for host in context.hosts if not context.engine.under_way.get(host) and host not in retiring]
    for host in find_forgettable(context.broker, find_never_served(context.broker, idle)[:_MOST_HOSTS]):
        forget_host(commit, host, b"")
        context.hosts.discard(host)
    return commit
