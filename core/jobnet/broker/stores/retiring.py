"""Hosts that an operator has retired, until a manager has settled their jobs and forgotten them."""

from jobnet.broker.keys import Key, host_prefix
from jobnet.broker.stores.heartbeats import ONLINE_MS
from jobnet.broker.transport.connection import Broker, as_dict


def begin_retiring(broker: Broker, host: str) -> bool:
    """Safe to repeat. False, with nothing changed, if the host is online."""
    return bool(broker.run("retire", host_prefix(host), host, ONLINE_MS))


def retiring_hosts(broker: Broker) -> dict[str, bytes]:
    """Each with its last heartbeat. A later one means that its agent has come back, which calls the retirement off."""
    return {host.decode(): heard for host, heard in as_dict(broker.call("HGETALL", Key.HOSTS_RETIRING)).items()}
