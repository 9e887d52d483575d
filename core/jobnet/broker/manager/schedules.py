"""The manager's writes about schedules: how far each has come, and the ticks that it missed."""

from collections.abc import Sequence

from msgspec.json import encode

from jobnet.broker.keys import Key, misses_key
from jobnet.broker.manager.commit import Commit
from jobnet.broker.stores.schedules import MISSES_KEPT
from jobnet.model.schedule import Miss, Progress


def store_misses(commit: Commit, name: str, misses: Sequence[Miss], total: int) -> None:
    """`total` counts these too. Trimming to it drops what an earlier schedule of this name left."""
    commit.add("LPUSH", misses_key(name), *map(encode, misses[-MISSES_KEPT:]))
    commit.add("LTRIM", misses_key(name), 0, min(total, MISSES_KEPT) - 1)


def store_progress(commit: Commit, name: str, progress: Progress, next_at: int | None) -> None:
    commit.add("HSET", Key.SCHEDULES_PROGRESS, name, encode(progress))
    if next_at is None:
        commit.add("ZREM", Key.SCHEDULES_DUE, name)
    else:
        commit.add("ZADD", Key.SCHEDULES_DUE, next_at, name)


def forget(commit: Commit, name: str) -> None:
    commit.add("HDEL", Key.SCHEDULES_PROGRESS, name)
    commit.add("ZREM", Key.SCHEDULES_DUE, name)
    commit.add("DEL", misses_key(name))
