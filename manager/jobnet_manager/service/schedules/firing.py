"""Settling due ticks: each starts a run, is recorded as missed, or finds that its date has fired already."""

from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from jobnet.broker.keys import Key
from jobnet.broker.manager import dates
from jobnet.broker.manager import schedules as writes
from jobnet.broker.manager.commit import Commit
from jobnet.broker.stores.dates import DateStore
from jobnet.broker.stores.runs import unpack_plan
from jobnet.broker.stores.schedules import ScheduleStore, StoredSchedule
from jobnet.errors import BrokerError
from jobnet.log import log
from jobnet.model import catch_up
from jobnet.model.catch_up import Era, Owed
from jobnet.model.dates import DateRecord
from jobnet.model.plan import Plan
from jobnet.model.records import RunRecord
from jobnet.model.runs import new_run, tick_run_id
from jobnet.model.schedule import Miss, Progress, Schedule
from jobnet.model.ticks import Tick, fires_once_a_day, require_known
from jobnet.text import counted
from jobnet_manager.engine.faults import describe
from jobnet_manager.service.clock import JUMP_MS
from jobnet_manager.service.context import Context
from jobnet_manager.service.notices import wording

_RETRY_MS = 60_000
# What fits in one commit, in units of runs. A run counts for a few besides its own, and a miss for one.
_ROOM, _RUN_COST, _BYTES_A_UNIT = 5000, 20, 200


@dataclass
class PackedPlan:
    packed: bytes

    @cached_property
    def plan(self) -> Plan:
        """Unpacked only if a tick is due."""
        return unpack_plan([self.packed])


class Firing:
    """The ticks that fit in one commit."""

    def __init__(self, context: Context, commit: Commit, now: int) -> None:
        self._context, self._commit, self._now = context, commit, now
        self._kept_since = context.runs.expired_through()
        self._dates: dict[tuple[str, str], DateRecord] = {}
        self.room = _ROOM
        self.starts: list[tuple[RunRecord, PackedPlan]] = []

    def settle(self, stored: StoredSchedule, jobnet: PackedPlan) -> None:
        """A schedule that raises is tried again in a minute, from the tick that it had reached."""
        schedule, progress, problems = stored.schedule, stored.progress, self._context.problems
        misses: list[Miss] = []
        try:
            next_at = self._advance(schedule, progress, jobnet, misses)
            self._tell(schedule, jobnet, [miss for miss in misses if miss.reason != "paused"])
            problems.pop(f"schedule:{schedule.name}", None)
        except BrokerError:
            raise
        except Exception as error:
            problem = f"Schedule {schedule.name} cannot fire: {describe(error)}. Add it again, or upgrade the manager."
            log.error("%s", problems.setdefault(f"schedule:{schedule.name}", problem))
            next_at = self._now + _RETRY_MS
        if misses:
            progress.missed += len(misses)
            writes.store_misses(self._commit, schedule.name, misses, progress.missed)
        writes.store_progress(self._commit, schedule.name, progress, next_at)

    def put_off(self, name: str, problem: str) -> None:
        """For a schedule that cannot even be read. It too is tried again in a minute."""
        self._context.problems[f"schedule:{name}"] = problem
        self._commit.add("ZADD", Key.SCHEDULES_DUE, self._now + _RETRY_MS, name)

    def _advance(self, schedule: Schedule, progress: Progress, jobnet: PackedPlan, misses: list[Miss]) -> int | None:
        """Start a run for each due tick, or add to `misses`. Returns the time of the first tick that is left."""
        broker = self._context.broker
        is_changed = progress.through <= schedule.rule_since or progress.rule != schedule.rule
        replaced = ScheduleStore(broker).replaced_rules(schedule) if is_changed else []
        if progress == Progress(schedule.created_at, schedule.rule, schedule.rule_since):  # This is the first look.
            progress.through, progress.rule = replaced[0] if replaced else (progress.through, progress.rule)
            progress.rule = writes.find_last_rule(broker, schedule.name, schedule.created_at) or progress.rule
        if schedule.rule:
            require_known(schedule.rule)
        stored = replace(schedule)
        _undo_the_future(schedule, progress, self._now, self._kept_since)
        eras = catch_up.eras(schedule, progress, replaced)
        left = self._settle_ticks(schedule, progress, jobnet, misses, eras)
        if not left or left.tick.at > eras[-1].since:
            progress.through, progress.rule = max(progress.through, eras[-1].since), schedule.rule
            if replaced:
                writes.forget_replaced_rules(self._commit, stored)
        return left.tick.at if left else None

    def _settle_ticks(
        self, schedule: Schedule, progress: Progress, jobnet: PackedPlan, misses: list[Miss], eras: list[Era]
    ) -> Owed | None:
        """Returns the first that is left."""
        for due, following in catch_up.owed(eras):
            if due.tick.at > self._now or self.room <= 0:
                return due
            self.room -= 1
            record = self._record(schedule.name, due.tick)
            if not catch_up.is_settled(due, record) and not catch_up.gives_way(due, following, self._now):
                miss = catch_up.find_miss(schedule, due, following, self._now, self._context.pauses)
                if miss := miss or self._overlap(jobnet.plan, due.tick):
                    misses += self._miss(schedule.name, due, following, miss)
                else:
                    progress.last_run = self._start(schedule, jobnet, due)
            if not due.is_overtaken:
                progress.through, progress.rule = due.tick.at, due.rule
        return None

    def _record(self, name: str, tick: Tick) -> DateRecord:
        """The tick's date as this commit will leave it. The commit fails if an operator changes that date first."""
        key = name, tick.date.isoformat()
        if key not in self._dates:
            self._dates[key] = DateStore(self._context.broker).get(*key)
            dates.expect(self._commit, *key, self._dates[key])
        return self._dates[key]

    def _miss(self, name: str, due: Owed, following: Tick | None, miss: Miss) -> list[Miss]:
        """The miss, unless its date has one tick and is known to be missed. A skip now counts, if no tick follows."""
        record = self._record(name, due.tick)
        is_news = not (record.was_missed and fires_once_a_day(due.rule))
        is_skipped = catch_up.skip_counts(due, following, record)
        if not record.tick or is_skipped != record.skipped:
            record.tick, record.skipped = record.tick or miss.reason, is_skipped
            dates.store_miss(self._commit, name, miss.date, record)
        return [miss] if is_news else []

    def _overlap(self, plan: Plan, tick: Tick) -> Miss | None:
        if plan.overlap != "skip":
            return None
        starting = (record.id for record, _ in self.starts if record.name == plan.name)
        live_run = self._context.engine.live_run_named(plan.name) or next(starting, None)
        return catch_up.overlapping(tick, live_run) if live_run else None

    def _start(self, schedule: Schedule, jobnet: PackedPlan, due: Owed) -> str:
        tick, date = due.tick, self._record(schedule.name, due.tick)
        run_id = tick_run_id(schedule.name, tick.date if due.is_overtaken else tick.at)
        record = new_run(jobnet.plan, tick.date, "schedule", run_id=run_id)
        record.project, record.version, record.orders_ahead = schedule.project, schedule.version, date.orders_ahead
        date.tick, date.skipped, date.orders_ahead = "used", False, []
        self.starts.append((record, jobnet))
        self.room -= _RUN_COST + jobnet.plan.root.size + len(jobnet.packed) // _BYTES_A_UNIT
        return record.id

    def _tell(self, schedule: Schedule, jobnet: PackedPlan, misses: list[Miss]) -> None:
        if misses:
            log.warning("Schedule %s missed %s. %s", schedule.name, counted(len(misses), "run"), misses[-1].message)
            notifier = self._context.notifier
            channels = notifier.audience("missed", jobnet.plan.notify)
            notifier.post(wording.missed(schedule, misses), channels, self._commit, self._now)


def _undo_the_future(schedule: Schedule, progress: Progress, now: int, kept_since: int) -> None:
    """Correct the times that were stored while the broker's clock was ahead, which would stop the schedule.

    Its ticks then come round again, and each that already has a run starts nothing. So it goes back no further than
    `kept_since`, before which runs may have expired.
    """
    if progress.through > now + JUMP_MS:
        progress.through = min(progress.through, max(now, kept_since))
    if schedule.rule_since > now + JUMP_MS:
        schedule.rule_since = progress.through
    if schedule.resumed_at > now + JUMP_MS:
        schedule.resumed_at = 0
