"""The broker as the leading manager uses it: the lease, what there is to read, and fenced commits."""

import secrets
import threading
from collections.abc import Collection
from itertools import count
from typing import NamedTuple

from jobnet.broker.keys import HostKey, Key
from jobnet.broker.manager.commit import Commit
from jobnet.broker.transport.connection import Broker, Entry, Rejected

LEASE_MS = 6000
_START_WAITS_MS = 20


class NotLeading(Exception):
    """Another manager leads, or the broker is not as this one left it. What is in memory is worthless.

    A failed claim has the leader's name as its argument.
    """


class Overtaken(NotLeading):
    """A date was not as a commit expected, so nothing was written. The lease stands: load again, and go on."""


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
        self._commits = 0
        """The broker's count of all leaders' commits, as of this one's last. Only lost writes can lower that."""
        self.last_led_at = 0
        """When a manager last led before the latest claim, as far as the broker knew. 0 if none had."""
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
                raise Overtaken
            if reply != b"ok":
                raise NotLeading
            self._last_commit, self._commits = this, self._commits + 1

    def read(self, hosts: Collection[str], block_ms: int) -> Inbound:
        outboxes = {HostKey.OUTBOX.of(host): host for host in hosts}
        try:
            found = self._read_past_starts([Key.REQUESTS, *outboxes], block_ms)
        except Rejected:
            self._clear_wrong_types(outboxes)
            found = self._broker.read([Key.REQUESTS], 64)
        return Inbound(found.pop(Key.REQUESTS, []), {outboxes[stream]: entries for stream, entries in found.items()})

    def _read_past_starts(self, streams: list[str], block_ms: int) -> dict[str, list[Entry]]:
        """Nothing follows from a job's start, so that waits a moment for other news, to share its commit and sync."""
        found = self._broker.read(streams, 64, block_ms)
        if block_ms > 0 and len(found) == 1:
            [(stream, [(entry, events), *others])] = found.items()
            if not others and events.startswith(b'[{"is":"running"') and events.count(b"{") == 1:
                positions = dict.fromkeys(streams, b"0") | {stream: entry}
                later = self._broker.read_after(positions, 63, min(block_ms, _START_WAITS_MS))
                return later | {stream: found[stream] + later.get(stream, [])}
        return found

    def _lead(self, lease_ms: int, last_commit: str, first_commit: str) -> int:
        ids = last_commit, first_commit, self._commits if first_commit else 0
        role, detail, *stored = self._broker.run("lead", self._token, self._name, lease_ms, *ids)
        if role != b"leading":
            raise NotLeading(*([detail.decode()] if detail and not last_commit else []))
        if first_commit:
            self._commits, self.last_led_at = int(stored[0]), int(stored[1] or LEASE_MS) - LEASE_MS
        return int(detail)

    def _clear_wrong_types(self, outboxes: Collection[str]) -> None:
        """One outbox that is not a stream fails the read of all. A commit deletes such a key when it meets it."""
        commit = Commit(when_full=True)
        for outbox in outboxes:
            commit.add("XLEN", outbox)
        self.commit(commit)
