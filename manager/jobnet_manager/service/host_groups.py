"""Keeps the engine's knowledge of host groups fresh, for those that jobs depend on and no others."""

from jobnet.broker.stores.host_groups import read_group
from jobnet.broker.stores.hosts import HostStore
from jobnet_manager.service.context import Context

_LEAST_FRESH_MS = 250
_FRESH_MS_A_MEMBER = 3
"""A large group is read less often, so that reading takes a small share of the manager's time whatever its size."""


def read_host_groups(context: Context) -> None:
    engine = context.engine
    for group in engine.groups_to_read():
        members = context.options.config.groups[group]
        reading = read_group(HostStore(context.broker), group, members, context.broker.time())
        fresh_until = context.clock.now() + max(_LEAST_FRESH_MS, _FRESH_MS_A_MEMBER * len(members))
        engine.tell_of_group(group, reading._replace(fresh_until=fresh_until))
