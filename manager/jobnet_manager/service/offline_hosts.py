"""One notice each time a host falls silent."""

from collections.abc import Mapping

from jobnet.broker.commit import Commit
from jobnet.broker.hosts import ONLINE_MS
from jobnet.broker.leader import Pulse
from jobnet.broker.notices import store_offline_hosts
from jobnet_manager.notices import wording
from jobnet_manager.notices.notifier import Notifier


def tell_of_offline_hosts(
    pulses: Mapping[str, Pulse], told: set[str], notifier: Notifier, host_timeout_ms: int, now: int
) -> Commit:
    """A drained host is expected to go, and one that never had an agent has not gone."""
    silent = {host for host, pulse in pulses.items() if pulse.heard_at and now - pulse.heard_at >= ONLINE_MS}
    gone = sorted(host for host in silent - told if not pulses[host].drained)
    commit = Commit(when_full=True)
    store_offline_hosts(commit, gone, told - silent)
    for host in gone:
        notice = wording.host_offline(host, now - pulses[host].heard_at, host_timeout_ms)
        notifier.post(notice, notifier.audience("host_offline"), commit, now)
    return commit
