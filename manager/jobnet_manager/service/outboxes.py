"""Which hosts' outboxes a cycle reads.

A read costs Redis time for each stream that it names. So an idle manager waits on them all, and a busy one only on
those that are in use, with a look at the rest five times a second.
"""

from collections.abc import Collection, Iterable

_FEW_HOSTS = 32
_LOOK_AT_ALL_MS = 200
_IN_USE_MS = 1000


class Outboxes:
    def __init__(self) -> None:
        self._used_at: dict[str, int] = {}
        self._look_at_all_at = 0

    def note_use(self, hosts: Iterable[str], now: int) -> None:
        """These hosts have just spoken, or been sent something that they will answer."""
        self._used_at |= dict.fromkeys(hosts, now)

    def choose(self, hosts: Collection[str], now: int, block_ms: int) -> tuple[Collection[str], int]:
        """The hosts to read now, and how long the read may wait."""
        if now < self._look_at_all_at and len(hosts) > _FEW_HOSTS:
            return self._used_at.keys(), min(block_ms, self._look_at_all_at - now)
        self._used_at = {host: at for host, at in self._used_at.items() if now - at < _IN_USE_MS}
        self._look_at_all_at = now + _LOOK_AT_ALL_MS if self._used_at else now
        return hosts, block_ms
