"""A host's calls to the broker for its watches. They are no turns: each is safe to repeat, and starts nothing."""

from collections.abc import Collection, Mapping, Sequence
from itertools import islice

from msgspec.json import encode

from jobnet.broker.keys import HostKey, WatchKey
from jobnet.broker.stores.watches import WatchStore, sound, watches_in
from jobnet.broker.transport.connection import Broker
from jobnet.model.watches import Arrival, Arrived, KnownFile, Watch, WatchReport

_AT_ONCE = 1000


def watches_of(broker: Broker, host: str) -> list[Watch]:
    return watches_in(broker, WatchKey.WATCHES.of(host))


def store_reports(broker: Broker, host: str, reports: Mapping[str, WatchReport]) -> None:
    broker.call_each([("HSET", WatchKey.REPORTS.of(host), name, encode(report)) for name, report in reports.items()])


class WatchSession:
    """The calls for one watch."""

    def __init__(self, broker: Broker, watch: Watch) -> None:
        self._broker, self._watch = broker, watch
        self._files, self._outbox = WatchKey.FILES.of(watch.host, watch.schedule), HostKey.OUTBOX.of(watch.host)

    def all_known(self) -> dict[bytes, KnownFile]:
        """What cannot be read is deleted, as the manager too takes such a file for unknown."""
        found = {
            path: sound(own, KnownFile) for some in self._broker.scan_hash(self._files) for path, own in some.items()
        }
        self.forget([path for path, file in found.items() if not file])
        return {path: file for path, file in found.items() if file}

    def known(self, paths: Sequence[bytes]) -> dict[bytes, KnownFile]:
        return WatchStore(self._broker).known(self._watch.host, self._watch.schedule, paths)

    def remember(self, files: Mapping[bytes, KnownFile]) -> None:
        parts = (part for path, file in files.items() for part in (path, encode(file)))
        while some := list(islice(parts, 2 * _AT_ONCE)):
            self._broker.call("HSET", self._files, *some)

    def forget(self, paths: Collection[bytes]) -> None:
        left = iter(paths)
        while some := list(islice(left, _AT_ONCE)):
            self._broker.call("HDEL", self._files, *some)

    def offer(self, files: list[Arrival]) -> bytes:
        """Returns the entry, for `is_handled`."""
        entry: bytes = self._broker.call(
            "XADD", self._outbox, "*", "events", encode(Arrived(self._watch.schedule, files))
        )
        return entry

    def is_handled(self, entry: bytes) -> bool:
        """Whether the manager has read an offer. It reads an outbox in order, and deletes what it has read."""
        return all(
            _order(oldest) > _order(entry) for oldest, _ in self._broker.read([self._outbox], 1).get(self._outbox, ())
        )


def _order(entry: bytes) -> list[int]:
    return [*map(int, entry.split(b"-"))]
