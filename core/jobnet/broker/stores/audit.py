"""The audit trail in the broker. It has several streams, so that no flood of runs or refusals pushes out a change."""

from collections.abc import Iterator, Sequence
from heapq import merge
from itertools import takewhile

import msgspec

from jobnet.broker.keys import Key, ration_key, unanswered_key
from jobnet.broker.transport.connection import Broker, as_dict
from jobnet.model.audit import NOBODY, Entry

KEPT = {Key.AUDIT_CHANGES: 20_000, Key.AUDIT_STARTS: 10_000, Key.AUDIT_ACCESS: 5_000, Key.AUDIT_STRANGERS: 1_000}
"""How long each stream stays once the archive has its entries. A change takes two places: one before it, one after."""
RATIONS = {Key.AUDIT_ACCESS: 600, Key.AUDIT_STRANGERS: 60}
"""The entries that a caller gets in an hour. Strangers count as one caller. Any more entries are only counted."""
_UNANSWERED_TTL_S = 30 * 86_400
_ENTRY = msgspec.json.Decoder(Entry)


def encode_entry(entry: Entry) -> bytes:
    return msgspec.json.encode(entry.fit_to_store())


def rationed_stream(by: str) -> Key:
    return Key.AUDIT_STRANGERS if by == NOBODY else Key.AUDIT_ACCESS


def longest(stream: Key) -> int:
    """The length at which a rationed stream takes no more. It gets there only while nothing trims it."""
    return 4 * KEPT[stream]


class AuditStore:
    def __init__(self, broker: Broker) -> None:
        self._broker = broker

    def add(self, *entries: Entry) -> None:
        """Safe to repeat."""
        self._broker.run("audit_changes", *map(encode_entry, entries))

    def add_rationed(self, entry: Entry) -> None:
        """For what anyone can cause without end: a refusal or a sign-in."""
        stream, by = rationed_stream(entry.by), entry.fit_to_store().by
        ration = ration_key(by), RATIONS[stream]
        self._broker.run("audit_rationed", stream, longest(stream), encode_entry(entry), by, *ration)

    def leave_for_a_manager(self, entry: Entry) -> None:
        """For an order whose caller will not see the answer."""
        self._broker.write_when_full(("SET", unanswered_key(entry.id), encode_entry(entry), "EX", _UNANSWERED_TTL_S))

    def unanswered(self, order: str) -> Entry | None:
        stored = self._broker.call("GET", unanswered_key(order))
        return _ENTRY.decode(stored) if stored else None

    def whole_since(self) -> int:
        """No entry after this time has been dropped, unless it was a stranger's. 0 if none has."""
        streams = [stream for stream in KEPT if stream is not Key.AUDIT_STRANGERS]
        return max(int(time or 0) for time in self._broker.call("HMGET", Key.AUDIT_TRIMMED, *streams))

    def left_out(self) -> dict[str, int]:
        """How many entries of each caller were only counted, and no entry tells of yet."""
        counts = as_dict(self._broker.call("HGETALL", Key.AUDIT_LEFT_OUT))
        return {by.decode(): int(count) for by, count in counts.items() if int(count)}

    def newest_first(self, since: int = 0) -> Iterator[Entry]:
        """Each entry once, as it last stood. The first few cost little."""
        seen = set[str]()
        streams = (takewhile(lambda entry: entry.at >= since, self._backwards(stream)) for stream in KEPT)
        for entry in merge(*streams, key=lambda entry: entry.at, reverse=True):
            if entry.id not in seen:
                seen.add(entry.id)
                yield entry

    def unarchived(self, most: int) -> tuple[list[Entry], dict[str, bytes]]:
        """The oldest entries of each stream that the archive lacks, and the place of the last in each that has any."""
        found = self._broker.read_after(self._archived_through(), most)
        entries = [_ENTRY.decode(stored) for some in found.values() for _, stored in some]
        return entries, {stream: some[-1][0] for stream, some in found.items()}

    def surplus(self, stream: Key, awaits_archive: bool, most: int) -> Sequence[bytes]:
        """The places of the oldest entries that the stream need not keep."""
        if (count := min(most, self._broker.call("XLEN", stream) - KEPT[stream])) <= 0:
            return []
        end = self._archived_through()[stream] if awaits_archive else b"+"
        return [place for place, _ in self._broker.call("XRANGE", stream, "-", end, "COUNT", count)]

    def _archived_through(self) -> dict[str, bytes]:
        places = self._broker.call("HMGET", Key.ARCHIVE, *KEPT)
        return {stream: place or b"0-0" for stream, place in zip(KEPT, places, strict=True)}

    def _backwards(self, stream: Key) -> Iterator[Entry]:
        end, count = b"+", 100
        while page := self._broker.call("XREVRANGE", stream, end, "-", "COUNT", count):
            yield from (_ENTRY.decode(fields[1]) for _, fields in page)
            if len(page) < count:
                return
            end, count = b"(" + page[-1][0], 1000
