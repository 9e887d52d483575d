"""Reading watches, and what their hosts have written of them. That may be anything."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple, TypeVar

import msgspec

from jobnet.broker.keys import Key, WatchKey
from jobnet.broker.stores.heartbeats import ONLINE_MS, Heartbeat, read_heartbeats
from jobnet.broker.stores.memory import read_memory
from jobnet.broker.transport.connection import Broker, as_dict
from jobnet.model.watches import REPORT_MS, KnownFile, Watch, WatchReport
from jobnet.text import printable

T = TypeVar("T")
_SILENT_MS = 6 * REPORT_MS


class WatchState(NamedTuple):
    report: WatchReport
    """An empty one, if the host has made none."""
    trouble: str
    """Why a file that arrives may not be seen, and what to do."""


class WatchStore:
    def __init__(self, broker: Broker) -> None:
        self._broker = broker

    def of_schedules(self, names: Sequence[str]) -> dict[str, Watch]:
        """Those that the manager has set up."""
        found = self._broker.call("HMGET", Key.WATCHES, *names) if names else []
        return {watch.schedule: watch for stored in found if (watch := sound(stored, Watch))}

    def all(self) -> list[Watch]:
        return watches_in(self._broker, Key.WATCHES)

    def states(self, watches: Collection[Watch], now: int) -> dict[str, WatchState]:
        """By schedule."""
        beats = read_heartbeats(self._broker, {watch.host for watch in watches}, now)
        found = self._broker.call_each([("HGET", WatchKey.REPORTS.of(own.host), own.schedule) for own in watches])
        states = {}
        for watch, stored in zip(watches, found, strict=True):
            report, beat = sound(stored, WatchReport) or WatchReport(), beats[watch.host]
            trouble = watch.refusal or _of_host(watch, beat, now) or self._of_report(watch, report, beat, now)
            states[watch.schedule] = WatchState(report, trouble)
        return states

    def known(self, host: str, schedule: str, paths: Sequence[bytes]) -> dict[bytes, KnownFile]:
        """Those of these files that are known."""
        [found] = self._broker.call_each([("HMGET", WatchKey.FILES.of(host, schedule), *paths)]) if paths else [None]
        files = (sound(stored, KnownFile) for stored in found or ())
        return {path: file for path, file in zip(paths, files, strict=False) if file}

    def _of_report(self, watch: Watch, report: WatchReport, beat: Heartbeat, now: int) -> str:
        """A full broker takes no report, and is a problem of its own."""
        is_silent = now - max(report.at, watch.deployed_at) > _SILENT_MS and not report.trouble
        if is_silent and beat.online and read_memory(self._broker).share < 1:
            return f"The agent on {watch.host} has not reported on them. Its log may say why."
        return f"On {watch.host}, {printable(report.trouble)}" if report.trouble else ""


def _of_host(watch: Watch, beat: Heartbeat, now: int) -> str:
    fix = "or deploy the schedule with another `host`. Files that come meanwhile start their runs then."
    if beat.silent_ms is None:
        is_known_to_lack = now - watch.deployed_at >= ONLINE_MS
        return f"{watch.host} has never had an agent, or is retired. Start one there, {fix}" if is_known_to_lack else ""
    if beat.silent_ms >= ONLINE_MS:
        return f"{watch.host} is offline. Start its agent, {fix}"
    return f"The agent on {watch.host} is from an earlier release. Upgrade it, {fix}" if beat.needs_upgrade else ""


def watches_in(broker: Broker, key: str) -> list[Watch]:
    [found] = broker.call_each([("HGETALL", key)])
    return [watch for stored in as_dict(found or []).values() if (watch := sound(stored, Watch))]


def sound(stored: bytes | None, kind: type[T]) -> T | None:
    """None if there is none, or it is damaged."""
    with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return msgspec.json.decode(stored, type=kind) if stored else None
    return None
