"""Hosts, as operators see and steer them."""

import heapq
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import count
from typing import Any

import msgspec
from msgspec import Struct

from jobnet.broker.keys import HostKey, Key, host_prefix, refusals_key
from jobnet.broker.stores.heartbeats import FIELDS, parse_heartbeat
from jobnet.broker.transport.connection import Argument, Broker, as_dict
from jobnet.model.admission import Limits, Load
from jobnet.model.messages import Refusal
from jobnet.model.placement import NO_CLASS, is_class_name
from jobnet.model.times import instant

_LOAD = msgspec.json.Decoder(Load)
_REFUSAL = msgspec.json.Decoder(Refusal)
_HOSTS_TO_A_CALL = 100
_WAITERS_TO_A_CALL = 200


class HostStatus(Struct):
    host: str
    online: bool
    max_running: int
    max_waiting: int
    running: int
    waiting: int
    classes: dict[str, Load]
    drained: bool = False
    last_heard_at: datetime | None = None
    agent: str | None = None
    """Which process serves the host, or did last."""
    overridden: list[str] = []
    """The limits that `jobnet limit` has changed: `max_running` for the host's, `CLASS.max_running` for a class's."""
    trouble: str | None = None
    """Why the host cannot start or record jobs. Its jobs wait meanwhile, as for a drained host."""
    warning: str | None = None
    """Something else on the host that needs a person, such as a process that its agent may not kill."""
    in_file: dict[str, int | None] = {}
    """What the agent's file says for each limit in `overridden`, or None if it leaves that limit out."""

    def load(self, class_name: str | None = None) -> Load | None:
        """A class's counts and limits or, with no class, the host's."""
        return self.classes.get(class_name) if class_name else self.own_load

    @property
    def own_load(self) -> Load:
        return Load(self.max_running, self.max_waiting, self.running, self.waiting)


def limit_fields(class_name: str, limits: Limits, only_given: bool = False) -> list[Argument]:
    """Fields and values for a hash of limits. The value is empty for a limit that is left out."""
    fields: list[Argument] = []
    for kind, value in limits._asdict().items():
        if value is not None or not only_given:
            fields += f"{kind} {class_name}", "" if value is None else value
    return fields


def _status(host: str, reply: Any, now: int) -> HostStatus | None:
    try:
        agent, flat, overrides, in_file = reply
        loads = {name.decode(): _LOAD.decode(load) for name, load in sorted(as_dict(flat).items())}
        pairs = sorted(zip(overrides, in_file, strict=True))
        replaced = {_limit_name(field): int(value) if value else None for field, value in pairs}
    except (ValueError, msgspec.DecodeError):
        return None
    if (beat := parse_heartbeat(agent, now, now)).silent_ms is None:
        return None
    own = loads.pop(NO_CLASS)
    return HostStatus(
        host,
        beat.online,
        own.max_running,
        own.max_waiting,
        own.running,
        own.waiting,
        {name: load for name, load in loads.items() if is_class_name(name)},
        beat.drained,
        instant(beat.heard_at) if beat.heard_at else None,
        beat.holder,
        list(replaced),
        beat.trouble,
        beat.warning,
        replaced,
    )


def _limit_name(field: bytes) -> str:
    kind, _, class_name = field.decode(errors="replace").partition(" ")
    return f"{class_name}.{kind}" if class_name else kind


class HostStore:
    def __init__(self, broker: Broker) -> None:
        self._broker = broker

    def names(self) -> list[str]:
        return sorted(name.decode() for name in self._broker.call("SMEMBERS", Key.HOSTS))

    def all(self) -> list[HostStatus]:
        return self.describe_each(self.names())

    def describe(self, host: str) -> HostStatus | None:
        return next(iter(self.describe_each([host])), None)

    def describe_each(self, hosts: Sequence[str]) -> list[HostStatus]:
        """It leaves out a host that has never had an agent, and one whose agent wrote what makes no sense."""
        found: list[HostStatus | None] = []
        for first in range(0, len(hosts), _HOSTS_TO_A_CALL):
            some = hosts[first : first + _HOSTS_TO_A_CALL]
            now, *replies = self._broker.run("describe", " ".join(FIELDS), *map(host_prefix, some))
            found += (_status(host, reply, int(now)) for host, reply in zip(some, replies, strict=True))
        return [status for status in found if status]

    def override(self, host: str, class_name: str, limits: Limits) -> bool:
        """Set the limits that are given or, with none, reset both. False if the host has no such class."""
        fields = limit_fields(class_name, limits, only_given=limits != Limits())
        return bool(self._broker.run("limit", host_prefix(host), *fields) == b"ok")

    def set_drained(self, host: str, drained: bool) -> None:
        self._broker.run("drain", host_prefix(host), int(drained))

    def slot_holders(self, host: str, class_name: str, most: int) -> list[str]:
        key = HostKey.RUNNING.of(host) + (f":{class_name}" if class_name else "")
        [found] = self._broker.call_each([("SRANDMEMBER", key, most)])
        return sorted(attempt.decode(errors="replace") for attempt in found or ())

    def waiting_ahead(self, host: str, class_name: str, attempt: str) -> int | None:
        """How many wait before this attempt in its class."""
        [rank] = self._broker.call_each([("ZRANK", f"{HostKey.WAITING.of(host)}:{class_name}", attempt)])
        return None if rank is None else int(rank)

    def waiting(self, host: str) -> Iterator[str]:
        """The attempts that wait in any class, in the order in which the host offers them a slot."""
        classes = [NO_CLASS, *status.classes] if (status := self.describe(host)) and status.waiting else []
        return (attempt for _, attempt in heapq.merge(*(self._queue(host, name) for name in classes)))

    def _queue(self, host: str, class_name: str) -> Iterator[tuple[float, str]]:
        key = f"{HostKey.WAITING.of(host)}:{class_name}"
        for start in count(0, _WAITERS_TO_A_CALL):
            [page] = self._broker.call_each([("ZRANGE", key, start, start + _WAITERS_TO_A_CALL - 1, "WITHSCORES")])
            ranks = as_dict(page or [])
            yield from ((float(rank), attempt.decode(errors="replace")) for attempt, rank in ranks.items())
            if len(ranks) < _WAITERS_TO_A_CALL:
                return

    def refusal_counts(self) -> dict[tuple[str, ...], int]:
        """How many attempts have failed to start, by host, class and reason."""
        counts = as_dict(self._broker.call("HGETALL", Key.REFUSALS))
        return {tuple(field.decode().split(" ")): int(number) for field, number in counts.items()}

    def recent_refusals(self, host: str | None = None) -> list[Refusal]:
        """Newest first. Those from before hosts had lists of their own are only in the cluster's."""
        own = self._broker.call("LRANGE", refusals_key(host), 0, -1) if host else []
        found = own or self._broker.call("LRANGE", Key.RECENT_REFUSALS, 0, -1)
        return [refusal for refusal in map(_REFUSAL.decode, found) if host in (None, refusal.host)]
