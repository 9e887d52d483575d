"""The broker as the leading manager uses it: the lease, what there is to read, and fenced commits."""

import secrets
from collections.abc import Collection
from itertools import count
from typing import NamedTuple

import msgspec

from jobnet.broker.keys import HostKey, Key
from jobnet.broker.manager.commit import Commit
from jobnet.broker.transport.connection import Broker, Entry, Rejected
from jobnet.model.messages import Event, Request

LEASE_MS = 6000
_EVENTS = msgspec.json.Decoder(list[Event])
_REQUEST: msgspec.json.Decoder[Request] = msgspec.json.Decoder(Request)
_LARGEST_ENTRY = 64 * 1024 * 1024


class NotLeading(Exception):
    """Another manager leads, or the broker is not as this one left it. What is in memory is worthless.

    A failed claim has the leader's name as its argument.
    """


class Heartbeat(NamedTuple):
    """When a host's agent last took a turn, and whether its silence is expected."""

    heard: bytes
    """Exactly as stored, so that giving up can check that it has not changed."""
    heard_at: int
    drained: bool
    undrained_at: int


class Inbound(NamedTuple):
    requests: list[Entry]
    outboxes: dict[str, list[Entry]]


class Leader:
    def __init__(self, broker: Broker, name: str) -> None:
        self._broker = broker
        self._name = name
        # Random, because a counter would repeat after a restore.
        self._token = secrets.token_hex(12)
        self._commit_ids = count()
        self._last_commit = ""

    def claim(self) -> None:
        """Take the lease, which fences off every earlier term."""
        first = str(next(self._commit_ids))
        self._lead(LEASE_MS, "", first)
        self._last_commit = first

    def renew(self) -> int:
        """Returns the broker's time."""
        return self._lead(LEASE_MS, self._last_commit, "")

    def resign(self) -> None:
        self._broker.run("lead", self._token, self._name, 0, "", "")

    def commit(self, commit: Commit) -> None:
        this = str(next(self._commit_ids))
        reply = self._broker.run(
            "commit", self._token, self._last_commit, this, int(commit.when_full), *commit.arguments
        )
        if reply != b"ok":
            raise NotLeading
        self._last_commit = this

    def read(self, hosts: Collection[str], block_ms: int) -> Inbound:
        outboxes = {HostKey.OUTBOX.of(host): host for host in hosts}
        try:
            found = self._broker.read([Key.REQUESTS, *outboxes], 64, block_ms)
        except Rejected:
            self._clear_wrong_types(outboxes)
            found = self._broker.read([Key.REQUESTS], 64)
        return Inbound(found.pop(Key.REQUESTS, []), {outboxes[stream]: entries for stream, entries in found.items()})

    def heartbeats(self, hosts: Collection[str]) -> dict[str, Heartbeat]:
        found = self._broker.call_each(
            [("HMGET", HostKey.AGENT.of(h), "heard", "drained", "undrained_at") for h in hosts]
        )
        fields = (reply or (None, None, None) for reply in found)
        return {
            host: Heartbeat(heard or b"", _time(heard), drained == b"1", _time(undrained_at))
            for host, (heard, drained, undrained_at) in zip(hosts, fields, strict=True)
        }

    def _lead(self, lease_ms: int, last_commit: str, first_commit: str) -> int:
        role, detail = self._broker.run("lead", self._token, self._name, lease_ms, last_commit, first_commit)
        if role != b"leading":
            raise NotLeading(*([detail.decode()] if detail and not last_commit else []))
        return int(detail)

    def _clear_wrong_types(self, outboxes: Collection[str]) -> None:
        """One outbox that is not a stream fails the read of all. A commit deletes such a key when it meets it."""
        commit = Commit(when_full=True)
        for outbox in outboxes:
            commit.add("XLEN", outbox)
        self.commit(commit)


def decode_events(entry: Entry) -> list[Event] | None:
    """None if the host wrote garbage."""
    try:
        return _EVENTS.decode(entry[1]) if len(entry[1]) <= _LARGEST_ENTRY else None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None


def decode_request(entry: Entry) -> Request | None:
    try:
        return _REQUEST.decode(entry[1])
    except msgspec.DecodeError:
        return None


def _time(stored: bytes | None) -> int:
    return int(stored) if stored and len(stored) < 18 and stored.isdigit() else 0
