"""Which hosts' outboxes a cycle reads, and what has been read of them and not yet handled.

A read costs Redis time for each stream that it names. So an idle manager waits on them all, and a busy one only on
those that are in use, with a look at the rest five times a second. Many hosts can say more than one commit
holds. What is left stays here, so that each entry is read once.
"""

from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping

from jobnet.broker.transport.connection import Entry

_FEW_HOSTS = 32
_LOOK_AT_ALL_MS = 200
_IN_USE_MS = 1000


class Outboxes:
    def __init__(self) -> None:
        self._used_at: dict[str, int] = {}
        self._look_at_all_at = 0
        self._unhandled: dict[str, deque[Entry]] = {}
        """In the order in which the hosts have their turn."""

    def note_use(self, hosts: Iterable[str], now: int) -> None:
        """These hosts have just spoken, or been sent something that they will answer."""
        self._used_at |= dict.fromkeys(hosts, now)

    def choose(self, hosts: Collection[str], now: int, block_ms: int) -> tuple[Collection[str], int]:
        """The hosts to read now, and how long the read may wait."""
        if now < self._look_at_all_at and len(hosts) > _FEW_HOSTS:
            hosts, block_ms = self._used_at.keys(), min(block_ms, self._look_at_all_at - now)
        else:
            self._used_at = {host: at for host, at in self._used_at.items() if now - at < _IN_USE_MS}
            self._look_at_all_at = now + _LOOK_AT_ALL_MS if self._used_at else now
        return (set(hosts).difference(self._unhandled), 0) if self._unhandled else (hosts, block_ms)

    def take(self, read: Mapping[str, list[Entry]]) -> Iterator[tuple[str, Entry]]:
        """Entries, for as long as the caller goes on. It must commit all that it gets, or else begin anew.

        Hosts that had nothing left go first, and all take turns, so that no noisy host can starve another.
        """
        self._unhandled = {host: deque(entries) for host, entries in read.items()} | self._unhandled
        return self._in_turns()

    def _in_turns(self) -> Iterator[tuple[str, Entry]]:
        while self._unhandled:
            entries = self._unhandled.pop(host := next(iter(self._unhandled)))
            entry = entries.popleft()
            if entries:
                self._unhandled[host] = entries
            yield host, entry
