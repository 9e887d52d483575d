"""Reading watches, and what their hosts have written of them. That may be anything."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import TypeVar

import msgspec

from jobnet.broker.keys import Key, WatchKey
from jobnet.broker.transport.connection import Broker, as_dict
from jobnet.model.watches import KnownFile, Watch, WatchReport

T = TypeVar("T")


class WatchStore:
    def __init__(self, broker: Broker) -> None:
        self._broker = broker

    def of_schedules(self, names: Sequence[str]) -> dict[str, Watch]:
        """Those that the manager has set up."""
        found = self._broker.call("HMGET", Key.WATCHES, *names) if names else []
        return {watch.schedule: watch for stored in found if (watch := sound(stored, Watch))}

    def all(self) -> list[Watch]:
        return watches_in(self._broker, Key.WATCHES)

    def reports(self, watches: Collection[Watch]) -> dict[str, WatchReport]:
        """By schedule. A watch that has had none has an empty one."""
        found = self._broker.call_each([("HGET", WatchKey.REPORTS.of(own.host), own.schedule) for own in watches])
        reports = (sound(stored, WatchReport) or WatchReport() for stored in found)
        return {watch.schedule: report for watch, report in zip(watches, reports, strict=True)}

    def known(self, host: str, schedule: str, paths: Sequence[bytes]) -> dict[bytes, KnownFile]:
        """Those of these files that are known."""
        [found] = self._broker.call_each([("HMGET", WatchKey.FILES.of(host, schedule), *paths)]) if paths else [None]
        files = (sound(stored, KnownFile) for stored in found or ())
        return {path: file for path, file in zip(paths, files, strict=False) if file}


def watches_in(broker: Broker, key: str) -> list[Watch]:
    [found] = broker.call_each([("HGETALL", key)])
    return [watch for stored in as_dict(found or []).values() if (watch := sound(stored, Watch))]


def sound(stored: bytes | None, kind: type[T]) -> T | None:
    """None if there is none, or it is damaged."""
    with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return msgspec.json.decode(stored, type=kind) if stored else None
    return None
