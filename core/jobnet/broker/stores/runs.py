"""Stored runs: submitting them, reading them, and passing orders for them to the manager."""

import zlib
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import takewhile
from typing import Any, Literal

import msgspec

from jobnet.broker.keys import Key, NameKey, RunKey, asked_key, host_prefix
from jobnet.broker.stores import packed, tails
from jobnet.broker.stores.answers import ANSWER_TTL_S
from jobnet.broker.stores.audit import encode_entry
from jobnet.broker.transport.connection import Argument, Broker, Command, as_dict, as_ms
from jobnet.errors import BrokerAway, NotFound
from jobnet.model.audit import start_of
from jobnet.model.messages import Order, RunSubmitted
from jobnet.model.nodes import Node
from jobnet.model.plan import Plan
from jobnet.model.records import HistoryEntry, ManagerSettings, PastAttempt, RunRecord, StoredList, UnitRecord
from jobnet.model.states import ENDED
from jobnet.model.trees import StoredRun, run_tree
from jobnet.text import quoted

_CHUNK_BYTES = 512 * 1024
_UPLOAD_TTL_S = 3600
_PIECES_A_READ = 16
_UNREADABLE = "Its stored record cannot be read"
_RUN = msgspec.json.Decoder(RunRecord)
_UNIT = msgspec.json.Decoder(UnitRecord)
_PLAN = msgspec.json.Decoder(Plan)
_HISTORY: msgspec.json.Decoder[HistoryEntry] = msgspec.json.Decoder(HistoryEntry)

Claim = Literal["nothing", "tick", "date"]
"""What a new run takes. With `tick`, a once-a-day rule no longer fires for its date. `date` is the same, but is refused
if the date has a run or has fired."""


class DateTaken(Exception):
    """A claim was refused, and no run was stored."""


def pack_plan(plan: Plan) -> list[bytes]:
    """Compressed and in chunks, so that no one write holds the broker up."""
    whole = zlib.compress(msgspec.json.encode(plan), 1)
    return [whole[start : start + _CHUNK_BYTES] for start in range(0, len(whole), _CHUNK_BYTES)]


def unpack_plan(chunks: Sequence[bytes]) -> Plan:
    return _PLAN.decode(zlib.decompress(b"".join(chunks)))


class RunStore:
    def __init__(self, broker: Broker) -> None:
        self._broker = broker

    def submit(self, record: RunRecord, plan: Plan, claim: Claim = "nothing") -> str:
        """Store a new run. Safe to repeat. Returns the run's id, or that of an earlier run with the same key."""
        key, chunks = RunKey.PLAN.of(record.id), pack_plan(plan)
        for number, chunk in enumerate(chunks[:-1]):
            self._broker.run("upload", record.id, key, number, chunk, _UPLOAD_TTL_S)
        encoded = msgspec.json.encode(record), msgspec.json.encode(RunSubmitted(record.id))
        upload, entry = (key, len(chunks), chunks[-1]), encode_entry(start_of(record))
        run_id: bytes | None = self._broker.run("submit", record.id, record.key, *encoded, *upload, claim, entry)
        if run_id is None:
            raise DateTaken
        if not run_id:
            raise BrokerAway(f"The broker at {self._broker.address} lost part of the upload. No run was started.")
        return run_id.decode()

    def find(self, run: str) -> RunRecord | None:
        return next(iter(self.records([run])), None)

    def find_even_if_purged(self, run: str) -> RunRecord | None:
        return self.find(run) or next(iter(self.records([run], Key.RUNS_PURGED)), None)

    def get(self, run: str) -> RunRecord:
        if record := self.find(run):
            return record
        raise self._no_such_run(run)

    def records(self, runs: Sequence[str], key: Key = Key.RUNS) -> list[RunRecord]:
        """Of those among these runs that are kept."""
        found = self._broker.call("HMGET", key, *(run.encode(errors="replace") for run in runs)) if runs else []
        return [_decode_run(run, record) for run, record in zip(runs, found, strict=True) if record]

    def newest_first(self, name: str | None = None, since: int = 0) -> Iterator[RunRecord]:
        """All runs or those of one name, back to the time of submission `since`. The first few cost little."""
        key = Key.RUNS_BY_AGE if name is None else NameKey.RUNS.of(name).encode(errors="replace")
        start, count, seen = 0, 20, set[str]()
        while page := as_dict(self._broker.call("ZREVRANGE", key, start, start + count - 1, "WITHSCORES")):
            ids = [run.decode() for run, at in page.items() if float(at) >= since]
            yield from self.records([run for run in ids if run not in seen])
            if len(ids) < count:
                return
            start, count = start + count, 500
            seen.update(ids)

    def ended_since(self, time: int) -> list[str]:
        """The ids of the runs that ended at this time or later, newest first."""
        return self._ids("ZREVRANGEBYSCORE", Key.RUNS_ENDED, "+inf", time)

    def open(self) -> list[RunRecord]:
        """The runs that a manager must hold in memory, oldest first."""
        records = self.records(self._ids("SMEMBERS", Key.RUNS_OPEN))
        return sorted(records, key=lambda record: (record.submitted_at, record.sequence))

    def ended_before(self, time: int) -> list[str]:
        """Their ids, oldest first."""
        return self._ids("ZRANGEBYSCORE", Key.RUNS_ENDED, "-inf", time)

    def kept_since(self, stopwatch: int, most: int) -> list[RunRecord]:
        """Ended and purged runs whose keep began at this reading of the stopwatch, or earlier."""
        ids = self._ids("ZRANGEBYSCORE", Key.RUNS_EXPIRING, "-inf", stopwatch, "LIMIT", 0, most)
        return [*self.records(ids), *self.records(ids, Key.RUNS_PURGED)]

    def just_ended(self, most: int) -> list[str]:
        """The runs whose keep has yet to begin."""
        return self._ids("ZRANGEBYSCORE", Key.RUNS_EXPIRING, "+inf", "+inf", "LIMIT", 0, most)

    def expired_through(self) -> int:
        """A run that was submitted at this time or earlier may have expired. 0 if none has."""
        return int(self._broker.call("GET", Key.EXPIRED_THROUGH) or 0)

    def plan(self, run: str) -> Plan:
        key = RunKey.PLAN.of(run)
        count, first, digest = self._broker.call_each(
            [("HLEN", key), ("HGET", key, 0), ("HGET", RunKey.PACKED.of(run), packed.PLAN_FIELD)]
        )
        if digest:
            chunks = [self._broker.call("HGET", Key.PLANS, digest)]
        else:
            chunks = [first, *(self._broker.call("HGET", key, number) for number in range(1, count))]
        if not all(chunks):
            raise self._no_such_run(run)
        return unpack_plan(chunks)

    def all_units(self, run: str) -> Iterator[dict[int, UnitRecord]]:
        """A run's records by index, some at a time. A unit that nothing has happened to has no record."""
        key, loose, cursor = RunKey.PACKED.of(run), set[int](), None
        while cursor != b"0":
            # The chunks are listed after every page, so that most runs take one round trip. The last list counts.
            scan = ("HSCAN", RunKey.UNITS.of(run), cursor or 0, "COUNT", 2000)
            page, fields = self._read_while_kept(run, [scan, ("HKEYS", key)])
            cursor, flat = page or self._broker.call(*scan)  # Asked alone, a key of the wrong type raises its error.
            records = {int(index): _UNIT.decode(record) for index, record in as_dict(flat).items()}
            loose.update(records)
            yield records
        for field in fields:
            if field.startswith(packed.UNITS_FIELD.encode()):
                chunk = packed.unpack_units(*self._read_while_kept(run, [("HGET", key, field)]))
                yield {index: _UNIT.decode(record) for index, record in chunk.items() if index not in loose}

    def units(self, run: str, indexes: Sequence[int]) -> list[UnitRecord]:
        """Only the chunks that hold these units are unpacked."""
        key, numbers = RunKey.UNITS.of(run), {index // packed.UNITS_A_CHUNK for index in indexes}
        loose: list[Command] = [("HMGET", key, *indexes[at : at + 2000]) for at in range(0, len(indexes), 2000)]
        chunks: list[Command] = [("HGET", RunKey.PACKED.of(run), f"{packed.UNITS_FIELD}{n}") for n in numbers]
        replies = self._read_while_kept(run, loose + chunks)
        under = {index: old for chunk in replies[len(loose) :] for index, old in packed.unpack_units(chunk).items()}
        over = (record for piece in replies[: len(loose)] for record in piece)
        found = (record or under.get(index) for index, record in zip(indexes, over, strict=True))
        return [_UNIT.decode(record) if record else UnitRecord() for record in found]

    def read_list(self, run: str, stored: StoredList) -> bytes:
        """A packed list, read a piece at a time."""
        reads = (("HGET", RunKey.LISTS.of(run), stored.field(n)) for n in range(stored.pieces))
        return b"".join(takewhile(bool, (self._read_while_kept(run, [read])[0] for read in reads)))

    def tree(self, run: str, plan: Plan) -> Node:
        """The root of a run, for a look at a few of its units."""
        return run_tree(plan, lambda group: self.units(run, [group.index])[0], partial(self.read_list, run))

    def whole(self, record: RunRecord) -> StoredRun:
        """The lists are read last, as a piece is stored before any record that names it."""
        units = {index: unit for piece in self.all_units(record.id) for index, unit in piece.items()}
        plan = self.plan(record.id)
        return StoredRun(record, plan, units, self.pieces(record.id, plan))

    def pieces(self, run: str, plan: Plan) -> dict[str, bytes]:
        """Of all the run's lists, also those that are still on their way."""
        pieces: dict[str, bytes] = {}
        cursor = None if any(step.lists for step in plan.root.walk()) else b"0"
        while cursor != b"0":
            cursor, flat = self._broker.call("HSCAN", RunKey.LISTS.of(run), cursor or 0, "COUNT", _PIECES_A_READ)
            pieces |= {field.decode(): data for field, data in as_dict(flat).items()}
        return pieces

    def history(self, run: str) -> Iterator[HistoryEntry]:
        """Oldest first. Each entry comes once, even if it is packed while this reads."""
        chunks = start = 0  # `start` counts the entries that were read beyond those chunks.
        while True:
            loose = ("LRANGE", RunKey.HISTORY.of(run), start, start + 1999)
            following = ("HGET", RunKey.PACKED.of(run), f"{packed.HISTORY_FIELD}{chunks}")
            entries, chunk = self._read_while_kept(run, [loose, following])
            if chunk:
                entries = packed.unpack_history(chunk)
                yield from map(_HISTORY.decode, entries[start:])
                chunks, start = chunks + 1, max(0, start - len(entries))
            elif entries:
                yield from map(_HISTORY.decode, entries)
                start += len(entries)
            else:
                return

    def past_attempts(self, run: str, path: str) -> Iterator[UnitRecord]:
        """One job's attempts in the history, oldest first."""
        return (entry.record for entry in self.history(run) if isinstance(entry, PastAttempt) and entry.path == path)

    def tail(self, run: str, attempt: str) -> bytes:
        return tails.read_tail(self._broker, attempt)

    def tail_was_dropped(self, run: str, attempt: str) -> bool:
        """Whether the attempt had a tail, which has made room. If not, an empty `tail` means that it wrote nothing."""
        return tails.was_dropped(self._broker, attempt)

    def await_end(self, run: str, block_ms: int) -> RunRecord:
        """Returns early if the run ends, or has just ended."""
        wait = ("XREAD", "BLOCK", block_ms, "STREAMS", RunKey.ENDED.of(run), 0)
        if found := self._broker.call_each([wait, ("HGET", Key.RUNS, run)])[1]:
            return _decode_run(run, found)
        raise self._no_such_run(run)

    def order(self, order: Order, marker: str = "", hosts: Sequence[str] = ()) -> None:
        """Record an order. Safe to repeat. A kill's marker stands on these hosts until a manager takes it down."""
        prefixes = map(host_prefix, hosts)
        self._broker.run("order", asked_key(order.id), ANSWER_TTL_S, msgspec.json.encode(order), marker, *prefixes)

    def manager(self) -> tuple[str | None, ManagerSettings | None]:
        """The name of the manager that leads now, and the settings of the one that led last."""
        now, (name, until), settings = self._broker.call_each(
            [("TIME",), ("HMGET", Key.LEADER, "name", "until"), ("GET", Key.SETTINGS)]
        )
        leads = until and int(until) > as_ms(now)
        return name.decode() if leads else None, settings and msgspec.json.decode(settings, type=ManagerSettings)

    def _ids(self, *command: Argument) -> list[str]:
        return [run.decode() for run in self._broker.call(*command)]

    def _read_while_kept(self, run: str, commands: Sequence[Command]) -> list[Any]:
        """The replies. Raises if the run is gone by then, as its units would otherwise seem pending."""
        *replies, is_kept = self._broker.call_each([*commands, ("HEXISTS", Key.RUNS, run)])
        if not is_kept:
            raise self._no_such_run(run)
        return replies

    def _no_such_run(self, run: str) -> NotFound:
        for purged in self.records([run], Key.RUNS_PURGED):
            how = f"had ended {purged.state}" if purged.state in ENDED else "had been set aside"
            return NotFound(f"Run {run} ({purged.name}) was purged. It {how}.")
        return NotFound(f"There is no run {quoted(run)}. It may have expired; `jobnet runs` lists those that are kept.")


def _decode_run(run: str, stored: bytes) -> RunRecord:
    """A damaged record reads as a run that is set aside, so that it can be purged and hides no other."""
    try:
        return _RUN.decode(stored)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        return RunRecord(run, "unknown", "1970-01-01", set_aside=f"{_UNREADABLE}: {error}")


def is_stand_in(record: RunRecord) -> bool:
    """Whether this stands for a damaged record, so that the run's name, date and hosts are unknown."""
    return (record.set_aside or "").startswith(_UNREADABLE)
