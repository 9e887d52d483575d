"""Packing an ended run, a short step at a time. `stores/packed.py` describes the result.

A step reads and then writes. That is safe because only the leader changes what it reads, and commits each step at once.
"""

from hashlib import sha256

from jobnet.broker.keys import Key, RunKey
from jobnet.broker.manager.commit import Commit
from jobnet.broker.stores import packed
from jobnet.broker.stores.packed import UNITS_A_CHUNK
from jobnet.broker.transport.connection import Broker, as_dict

# A larger record is mostly outputs. It stays loose, so that reading its neighbours stays cheap.
_LARGEST_PACKED_RECORD = 4096
_HISTORY_ENTRIES, _HISTORY_BYTES = 500, 1024 * 1024
_GLANCE = 20
"""How many records of unknown size one call fetches."""


def runs_to_pack(broker: Broker, most: int) -> dict[str, bytes]:
    """Some of the runs that have loose data, each with the cursor for `pack_step`."""
    found = as_dict(broker.call("HRANDFIELD", Key.RUNS_TO_PACK, most, "WITHVALUES") or [])
    return {run.decode(): cursor for run, cursor in found.items()}


def pack_step(broker: Broker, commit: Commit, run: str, cursor: bytes) -> int:
    """Pack one chunk, or else finish the run. Returns about how many bytes that took reading."""
    scan = ("HSCAN", RunKey.UNITS.of(run), cursor, "COUNT", _GLANCE)
    (next_cursor, flat), has_history = broker.call_each([scan, ("EXISTS", RunKey.HISTORY.of(run))])
    glanced = {int(index): record for index, record in as_dict(flat).items()}
    if small := {index: record for index, record in glanced.items() if len(record) <= _LARGEST_PACKED_RECORD}:
        number, saw_all = min(small) // UNITS_A_CHUNK, cursor == next_cursor == b"0"
        return _pack_units(broker, commit, run, number, small if saw_all else _small_records(broker, run, number))
    if next_cursor != b"0":
        commit.add("HSET", Key.RUNS_TO_PACK, run, next_cursor)
        return sum(map(len, flat))
    if has_history:
        return _pack_history(broker, commit, run)
    stop_packing(commit, run)
    return _share_plan(broker, commit, run)


def stop_packing(commit: Commit, run: str) -> None:
    commit.add("HDEL", Key.RUNS_TO_PACK, run)


def _small_records(broker: Broker, run: str, number: int) -> dict[int, bytes]:
    key, indexes = RunKey.UNITS.of(run), range(number * UNITS_A_CHUNK, (number + 1) * UNITS_A_CHUNK)
    sizes = broker.call_each([("HSTRLEN", key, index) for index in indexes])
    small = [index for index, size in zip(indexes, sizes, strict=True) if 0 < size <= _LARGEST_PACKED_RECORD]
    return dict(zip(small, broker.call("HMGET", key, *small), strict=True))


def _pack_units(broker: Broker, commit: Commit, run: str, number: int, loose: dict[int, bytes]) -> int:
    key, field = RunKey.PACKED.of(run), f"{packed.UNITS_FIELD}{number}"
    own = {index: record for index, record in loose.items() if index // UNITS_A_CHUNK == number}
    chunk = packed.unpack_units(broker.call("HGET", key, field)) | own
    commit.add("HSET", key, field, packed.pack(dict(sorted(chunk.items()))))
    commit.add("HDEL", RunKey.UNITS.of(run), *own)
    return sum(map(len, chunk.values()))


def _pack_history(broker: Broker, commit: Commit, run: str) -> int:
    """Others only append to a history, so its head stays as it was read."""
    loose, key = RunKey.HISTORY.of(run), RunKey.PACKED.of(run)
    entries: list[bytes] = []
    while len(entries) < _HISTORY_ENTRIES and sum(map(len, entries)) < _HISTORY_BYTES:
        if not (more := broker.call("LRANGE", loose, len(entries), len(entries) + _GLANCE - 1)):
            break
        entries += more
    number = int(broker.call("HGET", key, packed.HISTORY_CHUNKS_FIELD) or 0)
    commit.add("HSET", key, f"{packed.HISTORY_FIELD}{number}", packed.pack(entries))
    commit.add("HSET", key, packed.HISTORY_CHUNKS_FIELD, number + 1)
    commit.add("LTRIM", loose, len(entries), -1)
    return sum(map(len, entries))


def _share_plan(broker: Broker, commit: Commit, run: str) -> int:
    """Runs of one definition keep one copy of it. A plan that was uploaded in several chunks stays with its run."""
    own = RunKey.PLAN.of(run)
    chunks, plan = broker.call_each([("HLEN", own), ("HGET", own, 0)])
    if chunks != 1:
        return 0
    digest = sha256(plan).hexdigest()[:32]
    commit.add("HSETNX", Key.PLANS, digest, plan)
    commit.add("HINCRBY", Key.PLAN_USERS, digest, 1)
    commit.add("HSET", RunKey.PACKED.of(run), packed.PLAN_FIELD, digest)
    commit.add("UNLINK", own)
    return len(plan)
