"""How full the broker is."""

import re
from typing import NamedTuple

from jobnet.broker.keys import Key
from jobnet.broker.transport.connection import Broker, Rejected

ALL_RUNS = "*"
"""The field of `Key.TAIL_BYTES` that holds the sum."""


class Memory(NamedTuple):
    used: int
    """In bytes, as Redis counts them against its limit."""
    limit: int
    """Its `maxmemory`, or 0 if it has none or does not say."""

    @property
    def share(self) -> float:
        """From 0 for an empty broker to 1 and more for a full one."""
        return self.used / self.limit if self.limit else 0


def read_memory(broker: Broker) -> Memory:
    try:
        info = {name: int(value) for name, value in re.findall(rb"(\w+):(\d+)\r", broker.call("INFO", "memory"))}
    except Rejected:  # The embedded broker has no INFO, and a managed one may hide it.
        return Memory(0, 0)
    used = info.get(b"used_memory", 0) - info.get(b"mem_not_counted_for_evict", 0)
    return Memory(used, info.get(b"maxmemory", 0))


def cached_bytes(broker: Broker) -> int:
    """About how much of the memory in use is output tails, which give way to everything else."""
    return int(broker.call("HGET", Key.TAIL_BYTES, ALL_RUNS) or 0)
