"""The broker as the leading manager uses it: the lease, what there is to read, and fenced commits."""

import secrets
import threading
from collections.abc import Collection
from itertools import count
from typing import NamedTuple

from jobnet.broker.keys import FORMAT_VERSION, HostKey, Key
from jobnet.broker.manager.commit import Commit
from jobnet.broker.transport.connection import Broker, Entry, Rejected
from jobnet.log import log

LEASE_MS = 6000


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
    in_trouble: bool = False
    needs_upgrade: bool = False
    """Its last agent was of an older format, and so can take no new job."""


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
        self._in_order = threading.Lock()
        """Another thread renews the lease, and a renewal names the last commit."""

    def claim(self) -> None:
        """Take the lease, which fences off every earlier term."""
        first = str(next(self._commit_ids))
        self._lead(LEASE_MS, "", first)
        self._last_commit = first

    def renew(self) -> int:
        """Returns the broker's time. After any error, nothing more can be committed in this term."""
        with self._in_order:
            last, self._last_commit = self._last_commit, "unknown"
            now = self._lead(LEASE_MS, last, "")
            self._last_commit = last
            return now

    def resign(self) -> None:
        self._broker.run("lead", self._token, self._name, 0, "", "")

    def commit(self, commit: Commit) -> None:
        with self._in_order:
            last, this = self._last_commit, str(next(self._commit_ids))
            reply = self._broker.run("commit", self._token, last, this, int(commit.when_full), *commit.arguments)
            if reply == b"overtaken":
                log.info("An operator changed a date just as a tick or a wait used it. Loading everything again.")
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
        fields = "heard", "drained", "undrained_at", "trouble", "format"
        found = self._broker.call_each([("HMGET", HostKey.AGENT.of(host), *fields) for host in hosts])
        return {host: _heartbeat(*reply or [None] * len(fields)) for host, reply in zip(hosts, found, strict=True)}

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


def _heartbeat(*fields: bytes | None) -> Heartbeat:
    heard, drained, undrained_at, trouble, version = fields
    needs_upgrade = heard is not None and (_number(version) or 1) < FORMAT_VERSION
    return Heartbeat(heard or b"", _number(heard), drained == b"1", _number(undrained_at), bool(trouble), needs_upgrade)


def _number(stored: bytes | None) -> int:
    return int(stored) if stored and len(stored) < 18 and stored.isdigit() else 0
