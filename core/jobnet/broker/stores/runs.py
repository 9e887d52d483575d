"""Stored runs: submitting them, reading them, and passing orders for them to the manager."""

import zlib
from collections.abc import Iterator, Sequence

import msgspec

from jobnet.broker.keys import Key, RunKey, asked_key, ended_well_key, host_prefix
from jobnet.broker.stores.answers import ANSWER_TTL_S
from jobnet.broker.transport.connection import Broker, Command, as_ms
from jobnet.errors import BrokerAway, NotFound
from jobnet.model.messages import Order, RunSubmitted
from jobnet.model.plan import Plan
from jobnet.model.records import HistoryEntry, ManagerSettings, PastAttempt, RunRecord, UnitRecord
from jobnet.text import quoted

_CHUNK_BYTES = 512 * 1024
_UPLOAD_TTL_S = 3600
_RUN = msgspec.json.Decoder(RunRecord)
_UNIT = msgspec.json.Decoder(UnitRecord)
_PLAN = msgspec.json.Decoder(Plan)
_HISTORY: msgspec.json.Decoder[HistoryEntry] = msgspec.json.Decoder(HistoryEntry)


def pack_plan(plan: Plan) -> list[bytes]:
    """Compressed and in chunks, so that no one write holds the broker up."""
    packed = zlib.compress(msgspec.json.encode(plan), 1)
    return [packed[start : start + _CHUNK_BYTES] for start in range(0, len(packed), _CHUNK_BYTES)]


def unpack_plan(chunks: Sequence[bytes]) -> Plan:
    return _PLAN.decode(zlib.decompress(b"".join(chunks)))


class RunStore:
    def __init__(self, broker: Broker) -> None:
        self._broker = broker

    def submit(self, record: RunRecord, plan: Plan) -> str:
        """Store a new run. Safe to repeat. Returns the run's id, or that of an earlier run with the same key."""
        key, chunks = RunKey.PLAN.of(record.id), pack_plan(plan)
        for number, chunk in enumerate(chunks[:-1]):
            self._broker.run("upload", record.id, key, number, chunk, _UPLOAD_TTL_S)
        encoded = msgspec.json.encode(record), msgspec.json.encode(RunSubmitted(record.id))
        run_id: bytes = self._broker.run("submit", record.id, record.key, *encoded, key, len(chunks), chunks[-1])
        if not run_id:
            raise BrokerAway(f"The broker at {self._broker.address} lost part of the upload. No run was started.")
        return run_id.decode()

    def find(self, run: str) -> RunRecord | None:
        found = self._broker.call("HGET", Key.RUNS, run.encode(errors="replace"))
        return _RUN.decode(found) if found else None

    def get(self, run: str) -> RunRecord:
        if record := self.find(run):
            return record
        raise _no_such_run(run)

    def newest_first(self) -> Iterator[RunRecord]:
        start, seen = 0, set[bytes]()
        while ids := self._broker.call("ZREVRANGE", Key.RUNS_BY_AGE, start, start + 499):
            yield from self._records([run for run in ids if run not in seen])
            start += len(ids)
            seen.update(ids)

    def open(self) -> list[RunRecord]:
        """The runs that a manager must hold in memory, oldest first."""
        records = self._records(self._broker.call("SMEMBERS", Key.RUNS_OPEN))
        return sorted(records, key=lambda record: (record.submitted_at, record.sequence))

    def ended_before(self, time: int, most: int) -> list[RunRecord]:
        return self._records(self._broker.call("ZRANGEBYSCORE", Key.RUNS_ENDED, "-inf", time, "LIMIT", 0, most))

    def any_ended_well(self, name: str, date: str) -> bool:
        return bool(self._broker.call("EXISTS", ended_well_key(name, date)))

    def plan(self, run: str) -> Plan:
        key = RunKey.PLAN.of(run)
        count, first = self._broker.call_each([("HLEN", key), ("HGET", key, 0)])
        chunks = [first, *(self._broker.call("HGET", key, number) for number in range(1, count))]
        if not all(chunks):
            raise _no_such_run(run)
        return unpack_plan(chunks)

    def all_units(self, run: str) -> Iterator[dict[int, UnitRecord]]:
        """A run's records by index, some at a time. A unit that nothing has happened to has no record."""
        for piece in self._broker.scan_hash(RunKey.UNITS.of(run)):
            yield {int(index): _UNIT.decode(record) for index, record in piece.items()}

    def units(self, run: str, indexes: Sequence[int]) -> list[UnitRecord]:
        key = RunKey.UNITS.of(run)
        pieces: list[Command] = [("HMGET", key, *indexes[at : at + 2000]) for at in range(0, len(indexes), 2000)]
        found = (record for piece in self._broker.call_each(pieces) for record in piece)
        return [_UNIT.decode(record) if record else UnitRecord() for record in found]

    def history(self, run: str) -> Iterator[HistoryEntry]:
        start = 0
        while entries := self._broker.call("LRANGE", RunKey.HISTORY.of(run), start, start + 1999):
            yield from map(_HISTORY.decode, entries)
            start += len(entries)

    def past_attempts(self, run: str, path: str) -> Iterator[UnitRecord]:
        """One job's attempts in the history, oldest first."""
        return (entry.record for entry in self.history(run) if isinstance(entry, PastAttempt) and entry.path == path)

    def tail(self, run: str, attempt: str) -> bytes:
        tail: bytes | None = self._broker.call("HGET", RunKey.TAILS.of(run), attempt)
        return tail or b""

    def await_end(self, run: str, block_ms: int) -> RunRecord:
        """Returns early if the run ends, or has just ended."""
        wait = ("XREAD", "BLOCK", block_ms, "STREAMS", RunKey.ENDED.of(run), 0)
        if found := self._broker.call_each([wait, ("HGET", Key.RUNS, run)])[1]:
            return _RUN.decode(found)
        raise _no_such_run(run)

    def order(self, order: Order, marker: str = "", hosts: Sequence[str] = ()) -> None:
        """Record an order. Safe to repeat. A kill's marker stands on these hosts until a manager takes it down."""
        prefixes = map(host_prefix, hosts)
        self._broker.run("order", asked_key(order.id), ANSWER_TTL_S, msgspec.json.encode(order), marker, *prefixes)

    def require_room(self) -> None:
        """Raises BrokerFull if the broker is. The key never exists, so nothing is written."""
        self._broker.call("SET", asked_key(""), "", "XX")

    def manager(self) -> tuple[str | None, ManagerSettings | None]:
        """The name of the manager that leads now, and the settings of the one that led last."""
        now, (name, until), settings = self._broker.call_each(
            [("TIME",), ("HMGET", Key.LEADER, "name", "until"), ("GET", Key.SETTINGS)]
        )
        leads = until and int(until) > as_ms(now)
        return name.decode() if leads else None, settings and msgspec.json.decode(settings, type=ManagerSettings)

    def _records(self, ids: Sequence[bytes]) -> list[RunRecord]:
        found = self._broker.call("HMGET", Key.RUNS, *ids) if ids else []
        return [_RUN.decode(record) for record in found if record]


def _no_such_run(run: str) -> NotFound:
    return NotFound(f"There is no run {quoted(run)}. It may have expired; `jobnet runs` lists those that are kept.")
