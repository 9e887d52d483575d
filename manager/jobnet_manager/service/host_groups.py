"""Keeps the engine's knowledge of host groups fresh, for those that jobs depend on and no others."""

from jobnet.broker.stores.host_groups import read_group
from jobnet.broker.stores.hosts import HostStore
from jobnet_manager.service.context import Context

_LEAST_FRESH_MS = 250
_FRESH_MS_A_MEMBER = 3
"""The more members are in use, the less often each is read, so reading takes a small share of the manager's time."""


def read_host_groups(context: Context) -> None:
    engine, groups = context.engine, context.options.config.groups
    if not (stale := engine.groups_to_read()):
        return
    members_in_use = sum(len(groups[group]) for _, group in engine.host_groups.to_be_read())
    fresh_ms = max(_LEAST_FRESH_MS, _FRESH_MS_A_MEMBER * members_in_use)
    hosts, now = HostStore(context.broker), context.broker.time()
    for group in stale:
        reading = read_group(hosts, group, groups[group], now)
        engine.tell_of_group(group, reading._replace(fresh_until=context.clock.now() + fresh_ms))
