"""What the broker knows of the archive: which runs it still lacks, which archive it is, and how managers find it."""

import secrets
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec

from jobnet.broker.keys import Key
from jobnet.broker.stores.audit import KEPT
from jobnet.broker.stores.standbys import read_standbys
from jobnet.broker.transport.connection import Argument, Broker, Command, as_dict


class Position(NamedTuple):
    """An archive, and how far it has got. Only a copy that was put back has fewer batches than it once had."""

    id: str
    batches: int

    def includes(self, earlier: "Position") -> bool:
        return self.id == earlier.id and self.batches >= earlier.batches


class ArchiveReport(msgspec.Struct):
    """How one manager's worker last found its archive. With neither an id nor a trouble, it has yet to say."""

    at: int
    archive_id: str = ""
    trouble: str = ""


def new_stamp() -> str:
    """Random, because a counter would repeat after a restore."""
    return secrets.token_hex(6)


def noting_change(run: str) -> Command:
    """The write that goes with any change that the archive should get."""
    return "HSET", Key.RUNS_TO_ARCHIVE, run, new_stamp()


class ArchiveStore:
    def __init__(self, broker: Broker) -> None:
        self._broker = broker

    def position(self) -> Position:
        """Its id is empty until all kept runs have been put in line for some archive."""
        archive_id, batches = self._broker.call("HMGET", Key.ARCHIVE, "id", "batches")
        return Position((archive_id or b"").decode(), int(batches or 0))

    def begin_anew(self, position: Position) -> None:
        """Put every kept run and entry in line for this archive. If that is cut short, no run counts as archived."""
        broker, marks = self._broker, list[Command]()
        if self.position().id and broker.call("EXISTS", Key.EXPIRED_THROUGH, Key.RUNS_PURGED):
            marks.append(("HSET", Key.ARCHIVE, "replaced_at", broker.time()))
        self._broker.write_when_full(*marks, ("HDEL", Key.ARCHIVE, "id", *KEPT))
        for records in filter(None, broker.scan_hash(Key.RUNS)):
            stamp = new_stamp()
            self._broker.write_when_full(*(("HSET", Key.RUNS_TO_ARCHIVE, run, stamp) for run in records))
        self._broker.write_when_full(("HSET", Key.ARCHIVE, "id", position.id, "batches", position.batches))

    def changes(self, most: int) -> dict[str, bytes]:
        """Some of the runs in line, with their stamps. They are picked at random, so that none holds up the rest."""
        found = as_dict(self._broker.call("HRANDFIELD", Key.RUNS_TO_ARCHIVE, most, "WITHVALUES"))
        return {run.decode(): stamp for run, stamp in found.items()}

    def unchanged(self, stamps: Mapping[str, bytes]) -> dict[str, bytes]:
        """Those that are still their runs' latest."""
        latest = self._broker.call("HMGET", Key.RUNS_TO_ARCHIVE, *stamps) if stamps else []
        return {run: stamp for (run, stamp), now in zip(stamps.items(), latest, strict=True) if stamp == now}

    def acknowledge(self, position: Position, stamps: Mapping[str, bytes], places: Mapping[str, bytes]) -> None:
        """The archive has these runs, and each of these streams of the audit trail up to this place."""
        pairs: list[Argument] = [part for pair in (*places.items(), *stamps.items()) for part in pair]
        self._broker.run("archived", position.id, position.batches, len(places), *pairs)

    def unarchived(self, runs: Sequence[str]) -> set[str]:
        """Those of these ended runs that are not in the archive as they now stand."""
        if not runs:
            return set()
        # In this order, as a new archive's id is set only once every run is in line.
        known, stamps = self._broker.call_each([("HGET", Key.ARCHIVE, "id"), ("HMGET", Key.RUNS_TO_ARCHIVE, *runs)])
        return {run for run, stamp in zip(runs, stamps, strict=True) if stamp or not known}

    def gaps(self) -> tuple[int, int]:
        """`replaced_at` and `missed_at`, as in `Key.ARCHIVE`. Either is 0 if that has never happened."""
        replaced_at, missed_at = self._broker.call("HMGET", Key.ARCHIVE, "replaced_at", "missed_at")
        return int(replaced_at or 0), int(missed_at or 0)

    def early_expiry(self) -> tuple[int, int]:
        """When a run last expired early, and how many of the oldest the search for the next has passed over."""
        expired_at, passed_over = self._broker.call("HMGET", Key.ARCHIVE, "expired_at", "passed_over")
        return int(expired_at or 0), int(passed_over or 0)

    def ended_before(self, time: int, start: int, most: int) -> list[str]:
        """One page of those runs' ids, oldest first."""
        page = as_dict(self._broker.call("ZRANGE", Key.RUNS_ENDED, start, start + most - 1, "WITHSCORES"))
        return [run.decode() for run, ended_at in page.items() if float(ended_at) < time]

    def report(self, manager: str, report: ArchiveReport) -> None:
        self._broker.write_when_full(("HSET", Key.ARCHIVE_REPORTS, manager, msgspec.json.encode(report)))

    def reports(self) -> dict[str, ArchiveReport]:
        found = as_dict(self._broker.call("HGETALL", Key.ARCHIVE_REPORTS))
        return {name.decode(): msgspec.json.decode(own, type=ArchiveReport) for name, own in found.items()}

    def managers(self, now: int) -> list[str]:
        """The one that led last, and then those that stand by."""
        leader = self._broker.call("HGET", Key.LEADER, "name").decode()
        return [leader, *read_standbys(self._broker, leader, now)]
