"""Stored schedules. Operators write what a schedule is, and the manager how far it has come, so they never race."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Literal, NamedTuple

import msgspec

from jobnet.broker.keys import Key, NameKey, misses_key, schedule_key
from jobnet.broker.stores.packed import DAMAGE
from jobnet.broker.stores.runs import unpack_plan
from jobnet.broker.transport.connection import Argument, Broker, Entry
from jobnet.errors import JobnetError
from jobnet.model.catch_up import Era
from jobnet.model.plan import Plan
from jobnet.model.schedule import Miss, Progress, Rule, Schedule
from jobnet.text import printable

MISSES_KEPT = 100
_PLAN_BYTES_AT_ONCE = 1024 * 1024
_READ_AT_ONCE = 500
_FIELDS = (
    "created_at",
    "rule",
    "added_by",
    "rule_since",
    "paused_by",
    "resumed_at",
    "manual_run",
    "project",
    "version",
)
_RULE: msgspec.json.Decoder[Rule | None] = msgspec.json.Decoder(Rule | None)
_PROGRESS = msgspec.json.Decoder(Progress)
_MISS = msgspec.json.Decoder(Miss)
_ERA = msgspec.json.Decoder(Era)


Damage = dict[str, str]
"""A message for each schedule that cannot be read. Given one, a read leaves those out. With none, it raises."""


class StoredSchedule(NamedTuple):
    schedule: Schedule
    progress: Progress
    manual_run: str | None


class Current(NamedTuple):
    """A schedule's newest version. One that format 1 stored has no project, and its version is 0."""

    plan: Plan
    rule: Rule | None
    project: str
    version: int
    created_at: int
    """When its first version was stored."""


class ScheduleStore:
    def __init__(self, broker: Broker) -> None:
        self._broker = broker

    def change(self, name: str, change: Literal["pause", "resume", "ran"], *more: Argument) -> bool:
        """Safe to repeat. False if there was no such schedule. `deploys` stores and removes schedules."""
        return bool(self._broker.run("schedule", schedule_key(name), change, *more))

    def names(self) -> list[str]:
        return sorted(name.decode() for name in self._broker.call("SMEMBERS", Key.SCHEDULES))

    def read(self, names: Sequence[str], damage: Damage | None = None) -> dict[str, StoredSchedule]:
        """Those of these schedules that exist."""
        return {name: stored for name, stored, _ in self._rows(names, damage)}

    def read_with_plans(
        self, names: Sequence[str], damage: Damage | None = None
    ) -> dict[str, tuple[StoredSchedule, bytes] | None]:
        """As many of these schedules as fit in one commit, and at least one. None for one that is gone or damaged.

        Each comes with its packed plan from the same read, so the two are of one version.
        """
        names = names[:_READ_AT_ONCE]
        sizes = self._broker.call_each([("HSTRLEN", schedule_key(name), "plan") for name in names])
        names = names[: max(1, bisect_right(list(accumulate(sizes)), _PLAN_BYTES_AT_ONCE))]
        return dict.fromkeys(names) | {
            name: (stored, plan) for name, stored, [plan] in self._rows(names, damage, "plan")
        }

    def current(self, name: str) -> Current | None:
        return next(self.each_current([name.encode(errors="replace").decode()]), None)

    def each_current(self, names: Sequence[str], damage: Damage | None = None) -> Iterator[Current]:
        """Of those among these schedules that exist."""
        while names:
            found = self.read_with_plans(names, damage)
            for (own, _, _), packed in filter(None, found.values()):
                yield Current(unpack_plan([packed]), own.rule, own.project, own.version, own.created_at)
            names = [name for name in names if name not in found]

    def stored_runs(self, runs: Sequence[str]) -> set[str]:
        """Those of these ids that a run has, or had until it was purged."""
        found = self._broker.call_each([("HMGET", key, *runs) for key in (Key.RUNS, Key.RUNS_PURGED) if runs])
        return {run for run, *records in zip(runs, *found, strict=True) if any(records)}

    def misses(self, name: str, most: int) -> list[Miss]:
        """Newest first."""
        return [_MISS.decode(miss) for miss in self._broker.call("LRANGE", misses_key(name), 0, most - 1)]

    def misses_of_each(self, most: Mapping[str, int]) -> dict[str, list[Miss]]:
        found = self._broker.call_each([("LRANGE", misses_key(name), 0, count - 1) for name, count in most.items()])
        return {name: list(map(_MISS.decode, stored or ())) for name, stored in zip(most, found, strict=True)}

    def replaced_rules(self, schedule: Schedule) -> list[Era]:
        """Those that the manager has yet to settle. A deploy since `schedule` was read is left for the next look."""
        return _eras(schedule, self._broker.call("LRANGE", NameKey.REPLACED_RULES.of(schedule.name), 0, -1))

    def replaced_rules_of_each(self, schedules: Sequence[Schedule]) -> dict[str, list[Era]]:
        found = self._broker.call_each([("LRANGE", NameKey.REPLACED_RULES.of(own.name), 0, -1) for own in schedules])
        return {own.name: _eras(own, stored or ()) for own, stored in zip(schedules, found, strict=True)}

    def settled_beyond(self, time: int) -> list[str]:
        """The schedules whose ticks count as settled up to a time later than this, or whose progress is damaged."""
        stored = (entry for piece in self._broker.scan_hash(Key.SCHEDULES_PROGRESS) for entry in piece.items())
        return [name.decode() for name, own in stored if not (sound := sound_progress(own)) or sound.through > time]

    def changes(self, most: int) -> list[Entry]:
        return self._broker.read([Key.SCHEDULES_CHANGED], most).get(Key.SCHEDULES_CHANGED, [])

    def soonest(self, most: int) -> list[tuple[str, int]]:
        """Names, each with the time of its next tick."""
        flat = self._broker.call("ZRANGE", Key.SCHEDULES_DUE, 0, most - 1, "WITHSCORES")
        return [(name.decode(), int(float(at))) for name, at in zip(flat[::2], flat[1::2], strict=True)]

    def _rows(
        self, names: Sequence[str], damage: Damage | None, *more: str
    ) -> Iterator[tuple[str, StoredSchedule, list[bytes]]]:
        """Each schedule that exists, with `more` fields of its hash."""
        for start in range(0, len(names), _READ_AT_ONCE):
            some = names[start : start + _READ_AT_ONCE]
            reads = [("HMGET", schedule_key(name), *_FIELDS, *more) for name in some]
            progress, *found = self._broker.call_each([("HMGET", Key.SCHEDULES_PROGRESS, *some), *reads])
            for name, fields, own in zip(some, found, progress, strict=True):
                if not fields[0]:
                    continue
                try:
                    stored = _stored(name, fields[: len(_FIELDS)], own)
                except (*DAMAGE, AttributeError) as error:
                    message = (
                        f"Schedule {name} cannot fire, as its stored data cannot be read: {printable(str(error))}. "
                        "Remove it, and add it again once `jobnet health` no longer names it."
                    )
                    if damage is None:
                        raise JobnetError(message) from None
                    damage[name] = message
                else:
                    yield name, stored, fields[len(_FIELDS) :]


def sound_progress(stored: bytes | None) -> Progress | None:
    """None if there is none, or it is damaged."""
    try:
        return _PROGRESS.decode(stored or b"")
    except DAMAGE:
        return None


def _eras(schedule: Schedule, stored: Sequence[bytes]) -> list[Era]:
    return [era for era in map(_ERA.decode, stored) if era.since <= schedule.rule_since]


def _stored(name: str, fields: Sequence[bytes], stored_progress: bytes | None) -> StoredSchedule:
    created_at, rule, added_by, rule_since, paused_by, resumed_at, manual_run, project, version = fields
    schedule = Schedule(name, _RULE.decode(rule), added_by.decode(), int(created_at), int(rule_since))
    schedule.project, schedule.version = (project or b"").decode(), int(version or 0)
    schedule.paused_by, schedule.resumed_at = paused_by.decode() if paused_by else None, int(resumed_at or 0)
    progress = _PROGRESS.decode(stored_progress) if stored_progress else None
    if not progress or progress.created_at != schedule.created_at:
        progress = Progress(schedule.created_at, schedule.rule, schedule.rule_since)
    return StoredSchedule(schedule, progress, manual_run.decode() if manual_run else None)
