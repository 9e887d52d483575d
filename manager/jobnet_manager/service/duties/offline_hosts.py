"""One notice each time a host falls silent."""

from jobnet.broker.keys import Key
from jobnet.broker.manager.commit import Commit
from jobnet.broker.stores.health import HealthStore
from jobnet.broker.stores.heartbeats import ONLINE_MS
from jobnet.broker.stores.notices import NoticeStore
from jobnet_manager.service.context import Context
from jobnet_manager.service.notices import wording


def tell_of_offline_hosts(context: Context, now: int) -> Commit:
    """A drained host is expected to go, and one that never had an agent has not gone."""
    commit, channels = Commit(when_full=True), context.notifier.audience("host_offline")
    if not channels or now - context.lease.watching_since < ONLINE_MS:
        return commit
    hosts, told = HealthStore(context.broker).hosts(context.hosts, now), NoticeStore(context.broker).offline_hosts()
    silent = {name: host.silent_ms for name, host in hosts.items() if host.silent_ms}
    gone = sorted(name for name in silent.keys() - told if not hosts[name].drained)
    commit.add_many("SADD", Key.OFFLINE_HOSTS, gone)
    commit.add_many("SREM", Key.OFFLINE_HOSTS, list(told - silent.keys()))
    for host in gone:
        notice = wording.host_offline(host, silent[host], context.options.host_timeout_ms)
        context.notifier.post(notice, channels, commit, now)
    return commit
