"""Reading the record of breaks, and what the server says of its own last start."""

import re
from typing import NamedTuple

import msgspec

from jobnet.broker.keys import Key
from jobnet.broker.transport.connection import Broker, Rejected, as_dict
from jobnet.model.breaks import Breaks, Restore


class Server(NamedTuple):
    replication_id: str
    """Empty if the broker does not say."""
    started_at: int
    """The start of the second in which its process started, or likewise 0."""
    was_replica: bool


def read_breaks(broker: Broker) -> Breaks:
    stored, heard = broker.call_each([("GET", Key.BREAKS), ("HGETALL", Key.HOSTS_HEARD)])
    breaks = _decode(stored)
    breaks.heard = {host.decode(): int(number) for host, number in as_dict(heard).items()}
    return breaks


def read_restore(broker: Broker) -> Restore | None:
    """The latest that was noticed."""
    return _decode(broker.call("GET", Key.BREAKS)).restore


def read_server(broker: Broker) -> Server:
    try:
        text = b"".join(broker.call_each([("INFO", "server"), ("INFO", "replication")])).decode(errors="replace")
    except Rejected:  # The embedded broker has no INFO, and a managed one may hide it.
        text = ""
    info = dict(re.findall(r"(\w+):(.*)\r", text))
    if not {"master_replid", "master_replid2", "server_time_usec", "uptime_in_seconds"} <= info.keys():
        return Server("", 0, False)
    started_s = int(info["server_time_usec"]) // 1_000_000 - int(info["uptime_in_seconds"])
    return Server(info["master_replid"], started_s * 1000, bool(info["master_replid2"].strip("0")))


def _decode(stored: bytes | None) -> Breaks:
    return msgspec.json.decode(stored or b"{}", type=Breaks)
