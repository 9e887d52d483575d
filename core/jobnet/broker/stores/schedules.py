"""Stored schedules. Operators write what a schedule is, and the manager how far it has come, so they never race."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import Literal, NamedTuple

import msgspec
from msgspec.json import encode

from jobnet.broker.keys import Key, misses_key, schedule_key
from jobnet.broker.stores.runs import pack_plan
from jobnet.broker.transport.connection import Argument, Broker, Entry
from jobnet.model.plan import Plan
from jobnet.model.schedule import Miss, Progress, Rule, Schedule

MISSES_KEPT = 100
_PLAN_BYTES_AT_ONCE = 1024 * 1024
_FIELDS = ("rule", "added_by", "created_at", "rule_since", "paused_by", "resumed_at", "manual_run")
_RULE = msgspec.json.Decoder(Rule)
_PROGRESS = msgspec.json.Decoder(Progress)
_MISS = msgspec.json.Decoder(Miss)


class StoredSchedule(NamedTuple):
    schedule: Schedule
    progress: Progress
    manual_run: str | None


class ScheduleStore:
    def __init__(self, broker: Broker) -> None:
        self._broker = broker

    def add(self, rule: Rule, plan: Plan, by: str) -> bool:
        """Store a schedule. Returns whether that replaced one."""
        return self.change(plan.name, "add", encode(rule), b"".join(pack_plan(plan)), by)

    def change(self, name: str, change: Literal["add", "remove", "pause", "resume", "ran"], *more: Argument) -> bool:
        """Safe to repeat. False if there was no such schedule."""
        return bool(self._broker.run("schedule", schedule_key(name), name, change, *more))

    def names(self) -> list[str]:
        return sorted(name.decode() for name in self._broker.call("SMEMBERS", Key.SCHEDULES))

    def read(self, names: Sequence[str]) -> dict[str, StoredSchedule]:
        """Those of these schedules that exist."""
        if not names:
            return {}
        progress, *found = self._broker.call_each(
            [("HMGET", Key.SCHEDULES_PROGRESS, *names), *(("HMGET", schedule_key(name), *_FIELDS) for name in names)]
        )
        rows = zip(names, found, progress, strict=True)
        return {name: _stored(name, fields, progress) for name, fields, progress in rows if fields[0]}

    def packed_plans(self, names: Sequence[str]) -> dict[str, bytes | None]:
        """The plans of as many of these schedules as fit in one commit, and at least one. None if it is gone."""
        sizes = self._broker.call_each([("HSTRLEN", schedule_key(name), "plan") for name in names])
        names = names[: max(1, bisect_right(list(accumulate(sizes)), _PLAN_BYTES_AT_ONCE))]
        plans = self._broker.call_each([("HGET", schedule_key(name), "plan") for name in names])
        return dict(zip(names, plans, strict=True))

    def stored_runs(self, runs: Sequence[str]) -> set[str]:
        """Those of these ids that a run has, or had until it was purged."""
        found = self._broker.call_each([("HMGET", key, *runs) for key in (Key.RUNS, Key.RUNS_PURGED) if runs])
        return {run for run, *records in zip(runs, *found, strict=True) if any(records)}

    def misses(self, name: str, most: int) -> list[Miss]:
        """Newest first."""
        return [_MISS.decode(miss) for miss in self._broker.call("LRANGE", misses_key(name), 0, most - 1)]

    def settled_beyond(self, time: int) -> list[str]:
        """The schedules whose ticks count as settled up to a time later than this."""
        pieces = self._broker.scan_hash(Key.SCHEDULES_PROGRESS)
        return [
            name.decode() for piece in pieces for name, own in piece.items() if _PROGRESS.decode(own).through > time
        ]

    def changes(self, most: int) -> list[Entry]:
        return self._broker.read([Key.SCHEDULES_CHANGED], most).get(Key.SCHEDULES_CHANGED, [])

    def soonest(self, most: int) -> list[tuple[str, int]]:
        """Names, each with the time of its next tick."""
        flat = self._broker.call("ZRANGE", Key.SCHEDULES_DUE, 0, most - 1, "WITHSCORES")
        return [(name.decode(), int(float(at))) for name, at in zip(flat[::2], flat[1::2], strict=True)]


def _stored(name: str, fields: Sequence[bytes], stored_progress: bytes | None) -> StoredSchedule:
    rule, added_by, created_at, rule_since, paused_by, resumed_at, manual_run = fields
    schedule = Schedule(name, _RULE.decode(rule), added_by.decode(), int(created_at), int(rule_since))
    schedule.paused_by, schedule.resumed_at = paused_by.decode() if paused_by else None, int(resumed_at or 0)
    progress = _PROGRESS.decode(stored_progress) if stored_progress else None
    if not progress or progress.created_at != schedule.created_at:
        progress = Progress(schedule.created_at, schedule.rule, schedule.rule_since)
    return StoredSchedule(schedule, progress, manual_run.decode() if manual_run else None)
