"""One notice each time a host falls silent."""

from collections.abc import Mapping

from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.leader import Heartbeat
from jobnet.broker.stores.hosts import ONLINE_MS
from jobnet.broker.stores.notices import store_offline_hosts
from jobnet_manager.service.notices import wording
from jobnet_manager.service.notices.notifier import Notifier


def tell_of_offline_hosts(
    heartbeats: Mapping[str, Heartbeat], told: set[str], notifier: Notifier, host_timeout_ms: int, now: int
) -> Commit:
    """A drained host is expected to go, and one that never had an agent has not gone."""
    silent = {
        host for host, heartbeat in heartbeats.items() if heartbeat.heard_at and now - heartbeat.heard_at >= ONLINE_MS
    }
    gone = sorted(host for host in silent - told if not heartbeats[host].drained)
    commit = Commit(when_full=True)
    store_offline_hosts(commit, gone, told - silent)
    for host in gone:
        notice = wording.host_offline(host, now - heartbeats[host].heard_at, host_timeout_ms)
        notifier.post(notice, notifier.audience("host_offline"), commit, now)
    return commit
