"""Fires schedules. A tick's run, or its miss, is in the same commit as the schedule's advance past it.

Nothing is held in memory but the time to look again, so idle schedules cost nothing.
"""

from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from jobnet.broker.keys import Key
from jobnet.broker.manager import schedules as writes
from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.watches import replace_watch
from jobnet.broker.stores.schedules import Damage, ScheduleStore
from jobnet.broker.stores.watches import WatchStore
from jobnet.model.schedule import Schedule
from jobnet_manager.service.clock import JUMP_MS
from jobnet_manager.service.context import Context
from jobnet_manager.service.loading import Loader
from jobnet_manager.service.schedules.firing import Firing
from jobnet_manager.service.schedules.new_runs import PackedPlan

_LOOK_MS = 1000
_MOST_SCHEDULES = 200
_FULLEST_BROKER = 1.25
"""Tonight's batch still starts in a broker that history has filled, but cannot grow it without end."""


class Ticker:
    def __init__(self, context: Context, loader: Loader) -> None:
        self._context, self._loader, self._schedules = context, loader, ScheduleStore(context.broker)
        self.wake_at = 1
        """When `fire` next has something to do."""

    def begin(self, commit: Commit, now: int) -> None:
        """Start from what is stored. A schedule that is ahead of the clock, which has been put back, is due now.

        So is one with a watch whose project may have been confined or freed since the last manager's file was read.
        """
        self.wake_at = 1
        watches, confines = WatchStore(self._context.broker).all(), self._context.confinements
        watched = [watch.schedule for watch in watches if confines or watch.accounts is not None]
        for name in [*self._schedules.settled_beyond(now + JUMP_MS), *watched]:
            commit.add("ZADD", Key.SCHEDULES_DUE, now, name)

    def fire(self, commit: Commit, now: int) -> None:
        """Runs open in the engine, whose next decisions must go into the same commit."""
        if now < self.wake_at <= now + _LOOK_MS:
            return
        if self._context.pauses.since is not None or self._context.memory.share > _FULLEST_BROKER:
            self.wake_at = now + _LOOK_MS
            return
        changes, soonest = self._schedules.changes(_MOST_SCHEDULES), self._schedules.soonest(_MOST_SCHEDULES)
        due = {name: at for name, at in soonest if at <= now}
        names = list(dict.fromkeys([*due, *(name.decode() for _, name in changes)]))
        settled = self._settle(names, due, commit, now) if names else set()
        commit.handled(Key.SCHEDULES_CHANGED, [entry for entry, name in changes if name.decode() in settled])
        self.wake_at = now if names else min([now + _LOOK_MS, *(at for _, at in soonest[:1])])

    def _settle(self, names: list[str], due: Mapping[str, int], commit: Commit, now: int) -> set[str]:
        """Fire or miss these schedules' due ticks. Returns the names for which this commit had room."""
        broker = self._context.broker
        settled, damage, firing = set[str](), Damage(), Firing(self._context, commit, now)
        stored, watches = self._schedules.read_with_plans(names, damage), WatchStore(broker).of_schedules(names)
        days = (_day_of(found[0].schedule, due[name]) for name, found in stored.items() if found and name in due)
        firing.runs.read_ahead(filter(None, days))
        for name, found in stored.items():
            if firing.runs.room <= 0:
                break
            if found:
                firing.settle(found[0], PackedPlan(found[1]), watches.get(name))
            elif name in damage:
                firing.put_off(name, damage[name])
            else:
                writes.forget(broker, commit, name)
                replace_watch(commit, watches.get(name), None)
                self._context.problems.pop(f"schedule:{name}", None)
            settled.add(name)
        firing.finish(self._loader)
        return settled


def _day_of(schedule: Schedule, due_at: int) -> tuple[str, date] | None:
    """The business date of a due tick, unless a closed day has moved it."""
    with suppress(ZoneInfoNotFoundError, ValueError):
        if rule := schedule.rule:
            day = datetime.fromtimestamp(due_at / 1000 - rule.at_minute // 1440 * 86_400, ZoneInfo(rule.timezone))
            return schedule.name, day.date()
    return None
