"""The manager's writes about schedules: how far each has come, and the ticks that it missed."""

from collections.abc import Mapping, Sequence

from msgspec.json import decode, encode

from jobnet.broker.keys import Key, NameKey, misses_key
from jobnet.broker.manager.commit import Commit
from jobnet.broker.stores.schedules import MISSES_KEPT, sound_progress
from jobnet.broker.transport.connection import Broker
from jobnet.model.schedule import Miss, Progress, Rule, Schedule

_LAST_RULE_S = 86_400


def forget_replaced_rules(commit: Commit, schedule: Schedule) -> None:
    commit.add("forget_eras", NameKey.REPLACED_RULES.of(schedule.name), schedule.rule_since)


def store_misses(commit: Commit, name: str, misses: Sequence[Miss], total: int) -> None:
    """`total` counts these too. Trimming to it drops what an earlier schedule of this name left."""
    commit.add("LPUSH", misses_key(name), *map(encode, misses[-MISSES_KEPT:]))
    commit.add("LTRIM", misses_key(name), 0, min(total, MISSES_KEPT) - 1)


def store_progress(commit: Commit, progress: Mapping[str, Progress]) -> None:
    commit.add_many(
        "HSET", Key.SCHEDULES_PROGRESS, [part for name in progress for part in (name, encode(progress[name]))]
    )


def store_next_looks(commit: Commit, times: Mapping[str, int | None]) -> None:
    """None for a schedule with no tick to come."""
    commit.add_many("ZREM", Key.SCHEDULES_DUE, [name for name, at in times.items() if at is None])
    commit.add_many(
        "ZADD", Key.SCHEDULES_DUE, [part for name, at in times.items() if at is not None for part in (at, name)]
    )


def find_last_rule(broker: Broker, name: str, created_at: int) -> Rule | None:
    """The rule of a namesake that was removed just before this schedule was added, until this one has progress."""
    stored, rule = broker.call_each([("HGET", Key.SCHEDULES_PROGRESS, name), ("GET", NameKey.LAST_RULE.of(name))])
    if stored:
        progress = decode(stored, type=Progress)
        return progress.rule if progress.created_at != created_at else None
    return decode(rule, type=Rule) if rule else None


def forget(broker: Broker, commit: Commit, name: str) -> None:
    """Its rule stays for a day, so that removing a schedule and adding it again can move a tick but not lose it."""
    if (progress := sound_progress(broker.call("HGET", Key.SCHEDULES_PROGRESS, name))) and (rule := progress.rule):
        commit.add("SET", NameKey.LAST_RULE.of(name), encode(rule), "EX", _LAST_RULE_S)
    commit.add("HDEL", Key.SCHEDULES_PROGRESS, name)
    commit.add("ZREM", Key.SCHEDULES_DUE, name)
    commit.add("DEL", misses_key(name))
