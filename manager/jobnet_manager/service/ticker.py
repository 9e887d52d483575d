"""Fires schedules. A tick's run, or its miss, is in the same commit as the schedule's advance past it.

Nothing is held in memory but the time to look again, so idle schedules cost nothing and a new leader has
nothing to load.
"""

import logging
from functools import cached_property

from jobnet.broker import schedules as writes
from jobnet.broker.commit import Commit
from jobnet.broker.connection import Broker
from jobnet.broker.keys import Key
from jobnet.broker.runs import Runs, unpack_plan
from jobnet.broker.schedules import StoredSchedules
from jobnet.model.plan import Plan
from jobnet.model.records import RunRecord
from jobnet.model.schedule import Miss, Progress, Schedule
from jobnet.model.states import ENDED
from jobnet.model.ticks import Tick, require_known
from jobnet.text import counted
from jobnet_manager.engine import Engine
from jobnet_manager.notices import wording
from jobnet_manager.notices.notifier import Notifier
from jobnet_manager.service import catch_up

log = logging.getLogger("jobnet")
_LOOK_MS = 1000
_RETRY_MS = 60_000
_MOST_SCHEDULES = 200
# What fits in one commit, in units of runs. A run counts for a few besides its own, and a miss for one.
_ROOM, _RUN_COST, _BYTES_A_UNIT = 5000, 20, 200


class Ticker:
    def __init__(self, broker: Broker, engine: Engine, notifier: Notifier, local_host: str) -> None:
        self.schedules, self.runs = StoredSchedules(broker), Runs(broker)
        self.engine, self.notifier, self.local_host = engine, notifier, local_host
        self.wake_at = 1
        """When `fire` next has something to do."""

    def fire(self, commit: Commit, now: int) -> None:
        """Runs open in the engine, whose next decisions must go into the same commit."""
        if now < self.wake_at <= now + _LOOK_MS:
            return
        changes, soonest = self.schedules.changes(_MOST_SCHEDULES), self.schedules.soonest(_MOST_SCHEDULES)
        due = [name for name, at in soonest if at <= now]
        names = list(dict.fromkeys([*due, *(name.decode() for _, name in changes)]))
        settled = _Pass(self, commit, now).settle_all(names)
        commit.handled(Key.SCHEDULES_CHANGED, [entry for entry, name in changes if name.decode() in settled])
        self.wake_at = now if names else min([now + _LOOK_MS, *(at for _, at in soonest[:1])])


class _Pass:
    def __init__(self, ticker: Ticker, commit: Commit, now: int) -> None:
        self._ticker, self._commit, self._now = ticker, commit, now
        self._room = _ROOM

    def settle_all(self, names: list[str]) -> set[str]:
        """Those for which there was room."""
        found, settled = self._ticker.schedules.read(names), set[str]()
        for name in names:
            if self._room <= 0:
                break
            if stored := found.get(name):
                self._settle_or_postpone(stored.schedule, stored.progress)
            else:
                writes.forget(self._commit, name)
            settled.add(name)
        return settled

    def _settle_or_postpone(self, schedule: Schedule, progress: Progress) -> None:
        try:
            for rule in {progress.rule, schedule.rule}:
                require_known(rule)
        except ValueError as error:
            log.error("Schedule %s cannot fire: %s Upgrade this manager's tzdata and holidays.", schedule.name, error)
            writes.store_progress(self._commit, schedule.name, progress, self._now + _RETRY_MS)
        else:
            self._settle(schedule, progress)

    def _settle(self, schedule: Schedule, progress: Progress) -> None:
        jobnet, misses, next_at = _Jobnet(self._ticker.schedules, schedule.name), list[Miss](), None
        for tick, following in catch_up.owed(schedule, progress):
            if tick.at > self._now or self._room <= 0 or not jobnet.packed:
                next_at = tick.at
                break
            if miss := catch_up.judge(schedule, tick, following, self._now) or self._overlap(jobnet.plan, tick):
                misses.append(miss)
                self._room -= 1
            else:
                progress.last_run = self._start(jobnet, tick)
            progress.through = tick.at
        if next_at is None or next_at > schedule.rule_since:
            progress.rule, progress.through = schedule.rule, max(progress.through, schedule.rule_since)
        if misses:
            progress.missed += len(misses)
            writes.store_misses(self._commit, schedule.name, misses, progress.missed)
            self._tell(schedule, jobnet.plan, [miss for miss in misses if miss.reason != "paused"])
        writes.store_progress(self._commit, schedule.name, progress, next_at)

    def _overlap(self, plan: Plan, tick: Tick) -> Miss | None:
        live_run = plan.overlap == "skip" and self._live_runs.get(plan.name)
        return catch_up.overlapping(tick, live_run) if live_run else None

    @cached_property
    def _live_runs(self) -> dict[str, str]:
        runs = self._ticker.engine.runs.values()
        return {run.record.name: run.record.id for run in runs if run.root.record.state not in ENDED}

    def _start(self, jobnet: "_Jobnet", tick: Tick) -> str:
        ticker, plan = self._ticker, jobnet.plan
        run = catch_up.run_id(plan.name, tick)
        # It exists only if the broker's clock went back and the schedule was added anew.
        if not ticker.runs.find(run):
            record = RunRecord(run, plan.name, tick.date.isoformat(), self._now, by="schedule", schedule=plan.name)
            record.job_count, record.local_host = plan.root.job_count(), ticker.local_host
            writes.store_run(self._commit, record, jobnet.packed)
            ticker.engine.open(record, plan)
            self._live_runs[plan.name] = run
            log.info("%s (%s) was started by its schedule, for %s.", run, plan.name, record.date)
        self._room -= _RUN_COST + plan.root.size + len(jobnet.packed) // _BYTES_A_UNIT
        return run

    def _tell(self, schedule: Schedule, plan: Plan, misses: list[Miss]) -> None:
        if misses:
            log.warning("Schedule %s missed %s. %s", schedule.name, counted(len(misses), "run"), misses[-1].message)
            channels = self._ticker.notifier.audience("missed", plan.notify)
            self._ticker.notifier.post(wording.missed(schedule, misses), channels, self._commit, self._now)


class _Jobnet:
    """A schedule's jobnet, read only if a tick is due."""

    def __init__(self, schedules: StoredSchedules, name: str) -> None:
        self._schedules, self._name = schedules, name

    @cached_property
    def packed(self) -> bytes:
        """Empty if the schedule has just been removed."""
        return self._schedules.packed_plan(self._name) or b""

    @cached_property
    def plan(self) -> Plan:
        return unpack_plan([self.packed])
