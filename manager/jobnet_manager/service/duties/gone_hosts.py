"""Forgetting hosts: those that an operator has retired, and names that were only ever a typing mistake."""

from jobnet.broker.keys import Key
from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.hosts import find_forgettable, find_never_served, forget_host
from jobnet.broker.stores.retiring import retiring_hosts
from jobnet.log import log
from jobnet_manager.service.context import Context

_EVERY_S = 20
_MOST_HOSTS = 200


def forget_gone_hosts(context: Context, now: int) -> Commit:
    """A retired host is forgotten once the duty for silent hosts has given up on all its jobs."""
    commit, under_way, retiring = Commit(when_full=True), context.engine.under_way, retiring_hosts(context.broker)
    back = [host for host, beat in context.leader.heartbeats(retiring).items() if beat.heard != retiring[host]]
    commit.add_many("HDEL", Key.HOSTS_RETIRING, back)
    gone = {host: heard for host, heard in retiring.items() if not under_way.get(host) and host not in back}
    if now // 1000 % _EVERY_S == 0:
        idle = [host for host in context.hosts if not under_way.get(host)]
        gone |= dict.fromkeys(find_never_served(context.broker, idle)[:_MOST_HOSTS], b"")
    for host in find_forgettable(context.broker, gone):
        forget_host(commit, host, gone[host])
        context.hosts.discard(host)
        if host in retiring:
            context.engine.forget_host(host)
            log.info("%s is retired.", host)
    return commit
