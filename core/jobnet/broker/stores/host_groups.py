"""Reading a host group: how each member stands, with its limits and counts."""

from collections.abc import Mapping, Sequence

from jobnet.broker.stores.hosts import HostStatus, HostStore
from jobnet.model.host_groups import GroupReading, Member, Standing
from jobnet.model.messages import HEARTBEAT_MS
from jobnet.model.placement import NO_CLASS

_SILENT_MS = 4 * HEARTBEAT_MS
"""A member is passed over well before it counts as offline, as another can take the job."""


def read_group(hosts: HostStore, group: str, members: Sequence[str], now: int) -> GroupReading:
    return as_reading(group, members, {status.host: status for status in hosts.describe_each([group, *members])}, now)


def as_reading(group: str, members: Sequence[str], hosts: Mapping[str, HostStatus], now: int) -> GroupReading:
    """`hosts` has at least those of these names that an agent has ever served."""
    found = {name: _member(hosts[name], now) if name in hosts else Member() for name in members}
    return GroupReading(found, is_also_a_host=group in hosts)


def _member(host: HostStatus, now: int) -> Member:
    return Member(_standing(host, now), {NO_CLASS: host.own_load, **host.classes})


def _standing(host: HostStatus, now: int) -> Standing:
    if host.drained:
        return "drained"
    if host.trouble:
        return "in trouble"
    is_heard = host.last_heard_at is not None and now - host.last_heard_at.timestamp() * 1000 < _SILENT_MS
    return "ready" if host.online and is_heard else "offline"
