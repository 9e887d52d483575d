"""The manager's writes to the cache of tails.

Each tail stands in one of two lines, by whether its attempt ended well. A line is a list in each run, so that it goes
when the run does, and a sorted set of those runs by the oldest tail in each.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from heapq import merge
from typing import NamedTuple

import msgspec

from jobnet.broker.keys import Key, RunKey
from jobnet.broker.manager.commit import Commit
from jobnet.broker.stores.memory import ALL_RUNS
from jobnet.broker.stores.tails import fingerprint
from jobnet.broker.transport.connection import Broker, as_dict
from jobnet.model.messages import OUTPUT_LOST, run_of

_MOST_RUNS, _MOST_DROPPED, _PAGE = 200, 5000, 200


class _Line(NamedTuple):
    runs: Key
    tails: RunKey


_GOOD, _OTHER = _Line(Key.GOOD_TAILS, RunKey.GOOD_TAILS), _Line(Key.OTHER_TAILS, RunKey.OTHER_TAILS)


class TailInLine(NamedTuple):
    at: int
    attempt: str
    size: int
    """About how many bytes of the broker it takes."""
    is_incomplete: bool


def store_tails(commit: Commit, tails: Iterable[tuple[str, bytes, bool, int]]) -> None:
    """Each is an attempt's id, its last output, whether it ended well, and the time."""
    by_run = defaultdict(list)
    for tail in tails:
        by_run[run_of(tail[0])].append(tail)
    for run, own in by_run.items():
        commit.add_many("HSET", RunKey.TAILS.of(run), [part for tail in own for part in tail[:2]])
        put_in_line(commit, run, own)


def put_in_line(commit: Commit, run: str, tails: Iterable[tuple[str, bytes, bool, int]]) -> None:
    """Make one run's stored tails ones that can be dropped."""
    lines = defaultdict(list)
    for attempt, data, ended_well, at in tails:
        tail = TailInLine(at, attempt, _size(attempt, data), OUTPUT_LOST in data)
        lines[_GOOD if ended_well else _OTHER].append(tail)
    for line, own in lines.items():
        commit.add_many("RPUSH", line.tails.of(run), [msgspec.msgpack.encode(tail) for tail in own])
        commit.add("ZADD", line.runs, "NX", own[0].at, run)
        _count(commit, run, sum(tail.size for tail in own))


def drop_oldest_tails(broker: Broker, commit: Commit, size: int) -> None:
    """Drop about this many bytes, or as many as fit in a commit. Those of attempts that ended well all go first."""
    for line in (_GOOD, _OTHER):
        if oldest := as_dict(broker.call("ZRANGE", line.runs, 0, _MOST_RUNS - 1, "WITHSCORES")):
            for run, tails in _choose(broker, line, oldest, size).items():
                _drop(broker, commit, line, run, tails)
            return


def forget_tails(commit: Commit, run: str, size: int) -> None:
    """For a run whose own keys are deleted. `size` is its field of `Key.TAIL_BYTES`."""
    commit.add("ZREM", _GOOD.runs, run)
    commit.add("ZREM", _OTHER.runs, run)
    commit.add("HINCRBY", Key.TAIL_BYTES, ALL_RUNS, -size)
    commit.add("HDEL", Key.TAIL_BYTES, run)


def _choose(broker: Broker, line: _Line, oldest: dict[bytes, bytes], size: int) -> dict[str, list[TailInLine]]:
    """The oldest tails of these runs. A run that was not looked at may have any that is later than the last run's."""
    latest = max(map(float, oldest.values())) if len(oldest) == _MOST_RUNS else float("inf")
    chosen = defaultdict(list)
    for count, tail in enumerate(merge(*(_in_line(broker, line, run.decode()) for run in oldest))):
        if size <= 0 or count == _MOST_DROPPED or tail.at > latest:
            break
        chosen[run_of(tail.attempt)].append(tail)
        size -= tail.size
    return chosen


def _in_line(broker: Broker, line: _Line, run: str, start: int = 0) -> Iterator[TailInLine]:
    count = 2  # Most runs are looked at only to find that others' tails are older.
    while page := broker.call("LRANGE", line.tails.of(run), start, start + count - 1):
        yield from (msgspec.msgpack.decode(entry, type=TailInLine) for entry in page)
        if len(page) < count:
            return
        start, count = start + count, _PAGE


def _drop(broker: Broker, commit: Commit, line: _Line, run: str, tails: list[TailInLine]) -> None:
    left = [fingerprint(tail.attempt) for tail in tails]
    left += [fingerprint(tail.attempt, is_incomplete=True) for tail in tails if tail.is_incomplete]
    commit.add("APPEND", RunKey.DROPPED_TAILS.of(run), b"".join(left))
    commit.add_many("HDEL", RunKey.TAILS.of(run), [tail.attempt for tail in tails])
    commit.add("LTRIM", line.tails.of(run), len(tails), -1)
    if following := next(_in_line(broker, line, run, len(tails)), None):
        commit.add("ZADD", line.runs, following.at, run)
    else:
        commit.add("ZREM", line.runs, run)
    _count(commit, run, -sum(tail.size for tail in tails))


def _count(commit: Commit, run: str, size: int) -> None:
    commit.add("HINCRBY", Key.TAIL_BYTES, run, size)
    commit.add("HINCRBY", Key.TAIL_BYTES, ALL_RUNS, size)


def _size(attempt: str, data: bytes) -> int:
    """Redis's allocator has four sizes for each doubling. The id is held twice, with some 70 bytes around it."""
    step = 1 << max(3, len(data).bit_length() - 3)
    return (len(data) // step + 1) * step + 2 * len(attempt) + 70
