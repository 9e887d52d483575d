"""Reading a host group: how each member stands, and its limits and counts."""

from collections.abc import Iterator, Sequence

import msgspec

from jobnet.broker.keys import host_prefix
from jobnet.broker.stores.heartbeats import FIELDS, Heartbeat, parse_heartbeat
from jobnet.broker.transport.connection import Broker
from jobnet.model.admission import Load
from jobnet.model.host_groups import GroupReading, Member, Standing
from jobnet.model.messages import HEARTBEAT_MS

_SILENT_MS = 4 * HEARTBEAT_MS
"""A member is passed over well before it counts as offline, as another can take the job."""
_HOSTS_A_SCRIPT = 100
_LOADS = msgspec.json.Decoder(dict[str, Load])


def read_group(broker: Broker, group: str, members: Sequence[str]) -> GroupReading:
    (own, _), *found = _read(broker, [group, *members])
    return GroupReading(
        {host: _member(heartbeat, loads) for host, (heartbeat, loads) in zip(members, found, strict=True)},
        is_also_a_host=bool(own.heard),
    )


def _read(broker: Broker, hosts: Sequence[str]) -> Iterator[tuple[Heartbeat, bytes]]:
    for start in range(0, len(hosts), _HOSTS_A_SCRIPT):
        now, found = broker.run("members", " ".join(FIELDS), *map(host_prefix, hosts[start : start + _HOSTS_A_SCRIPT]))
        yield from ((parse_heartbeat(fields, int(now), int(now)), loads) for fields, loads in found)


def _member(heartbeat: Heartbeat, loads: bytes) -> Member:
    try:
        return Member(_standing(heartbeat), _LOADS.decode(loads))
    except (msgspec.DecodeError, UnicodeDecodeError):  # A host may have written anything as its limits.
        return Member()


def _standing(heartbeat: Heartbeat) -> Standing:
    if heartbeat.drained:
        return "drained"
    if heartbeat.trouble:
        return "in trouble"
    return "ready" if heartbeat.online and (heartbeat.silent_ms or 0) < _SILENT_MS else "offline"
