"""Removing runs: at the end of their keep, or earlier by a purge.

A purge deletes a run's bulk and leaves its record in `Key.RUNS_PURGED`. Until its keep ends, that stands for the run
wherever its absence would start something: for its `--key` and its tick.
"""

from collections.abc import Sequence

from msgspec.json import encode

from jobnet.broker.keys import HostKey, Key, NameKey, RunKey, refusals_key
from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.tails import forget_tails
from jobnet.broker.stores.packed import PLAN_FIELD
from jobnet.broker.transport.connection import Broker
from jobnet.model.records import RunRecord

_ROOM = 2000
"""For one commit, in hosts of runs. A run itself counts for ten."""


def commits_worth(records: Sequence[RunRecord]) -> Sequence[RunRecord]:
    """The first few, as many as one commit can remove."""
    room = _ROOM
    for count, record in enumerate(records, 1):
        room -= 10 + len(record.hosts)
        if room <= 0:
            return records[:count]
    return records


def keep_from(commit: Commit, runs: Sequence[str], stopwatch: int) -> None:
    """Count these runs' keep from this reading of the stopwatch."""
    commit.add_many("ZADD", Key.RUNS_EXPIRING, [part for run in runs for part in (stopwatch, run)])


def purge(broker: Broker, commit: Commit, records: Sequence[RunRecord]) -> None:
    _delete_bulk(broker, commit, records)
    for record in records:
        commit.add("HSET", Key.RUNS_PURGED, record.id, encode(record))
        commit.add("ZADD", Key.RUNS_EXPIRING, "NX", "+inf", record.id)  # A run that was set aside has never ended.


def expire(broker: Broker, commit: Commit, records: Sequence[RunRecord], kept_since: int) -> None:
    """Remove every trace of these runs, purged or not. What is dated after `kept_since` may belong to others."""
    _delete_bulk(broker, commit, records)
    for record in records:
        commit.add("HDEL", Key.RUNS_PURGED, record.id)
        commit.add("ZREM", Key.RUNS_EXPIRING, record.id)
        if record.key:
            commit.add("HDEL", Key.RUNS_BY_KEY, record.key)
        for host in record.hosts:
            before = max(0, min(record.ended_at or 0, kept_since))
            commit.add("XTRIM", HostKey.WITHDRAWN.of(host), "MINID", before + 1)
    _forget_refusals(broker, commit, list({host for record in records for host in record.hosts}))
    latest = min(max(record.submitted_at for record in records), kept_since)
    commit.add("SET", Key.EXPIRED_THROUGH, max(latest, int(broker.call("GET", Key.EXPIRED_THROUGH) or 0)))


def _forget_refusals(broker: Broker, commit: Commit, hosts: Sequence[str]) -> None:
    """The refusals of a mistyped or retired host last until a run that named it expires."""
    known = broker.call("SMISMEMBER", Key.HOSTS, *hosts) if hosts else []
    if gone := {host.encode() for host, is_known in zip(hosts, known, strict=True) if not is_known}:
        fields = broker.call("HKEYS", Key.REFUSALS)
        commit.add_many("HDEL", Key.REFUSALS, [field for field in fields if field.partition(b" ")[0] in gone])
        for host in gone:
            commit.add("UNLINK", refusals_key(host.decode()))


def _delete_bulk(broker: Broker, commit: Commit, records: Sequence[RunRecord]) -> None:
    """Once for a commit, as it reads counts that it then changes."""
    runs = [record.id for record in records]
    release_plans(commit, runs)
    for record, tail_bytes in zip(records, broker.call("HMGET", Key.TAIL_BYTES, *runs), strict=True):
        commit.add("UNLINK", *(key.of(record.id) for key in RunKey))
        commit.add("ZREM", NameKey.RUNS.of(record.name), record.id)
        if tail_bytes:
            forget_tails(commit, record.id, int(tail_bytes))
        for host in record.hosts:
            commit.add("SREM", HostKey.RUNS.of(host), record.id)
    for command, keys in (
        ("HDEL", (Key.RUNS, Key.RUNS_TO_PACK, Key.RUNS_TO_ARCHIVE)),
        ("ZREM", (Key.RUNS_BY_AGE, Key.RUNS_ENDED)),
        ("SREM", (Key.RUNS_OPEN, Key.RUNS_SET_ASIDE)),
    ):
        for key in keys:
            commit.add(command, key, *runs)


def release_plans(commit: Commit, runs: Sequence[str]) -> None:
    """These runs stop sharing plans. The last to leave one deletes it."""
    for run in runs:
        commit.add("release_plan", RunKey.PACKED.of(run), PLAN_FIELD)
