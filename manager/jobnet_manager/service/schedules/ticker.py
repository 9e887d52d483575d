"""Fires schedules. A tick's run, or its miss, is in the same commit as the schedule's advance past it.

Nothing is held in memory but the time to look again, so idle schedules cost nothing.
"""

from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from jobnet.broker.keys import Key
from jobnet.broker.manager import dates
from jobnet.broker.manager import schedules as writes
from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.runs import store_new_run
from jobnet.broker.stores.dates import DateStore
from jobnet.broker.stores.runs import unpack_plan
from jobnet.broker.stores.schedules import ScheduleStore, StoredSchedule
from jobnet.errors import BrokerError
from jobnet.log import log
from jobnet.model.dates import DateRecord
from jobnet.model.plan import Plan
from jobnet.model.records import RunRecord
from jobnet.model.runs import new_run, tick_run_id
from jobnet.model.schedule import Miss, Progress, Rule, Schedule
from jobnet.model.ticks import Tick, fires_once_a_day, require_known
from jobnet.text import counted
from jobnet_manager.service.clock import JUMP_MS
from jobnet_manager.service.context import Context
from jobnet_manager.service.loading import Loader
from jobnet_manager.service.notices import wording
from jobnet_manager.service.schedules import catch_up
from jobnet_manager.service.schedules.catch_up import Owed
from jobnet_manager.service.set_aside import describe

_LOOK_MS = 1000
_RETRY_MS = 60_000
_MOST_SCHEDULES = 200
_FULLEST_BROKER = 1.25
"""Tonight's batch still starts in a broker that history has filled, but cannot grow it without end."""
# What fits in one commit, in units of runs. A run counts for a few besides its own, and a miss for one.
_ROOM, _RUN_COST, _BYTES_A_UNIT = 5000, 20, 200


class Ticker:
    def __init__(self, context: Context, loader: Loader) -> None:
        self._context, self._loader, self._schedules = context, loader, ScheduleStore(context.broker)
        self.wake_at = 1
        """When `fire` next has something to do."""

    def begin(self, commit: Commit, now: int) -> None:
        """Start from what is stored. A schedule that is ahead of the clock, which has been put back, is due now."""
        self.wake_at = 1
        for name in self._schedules.settled_beyond(now + JUMP_MS):
            commit.add("ZADD", Key.SCHEDULES_DUE, now, name)

    def fire(self, commit: Commit, now: int) -> None:
        """Runs open in the engine, whose next decisions must go into the same commit."""
        if now < self.wake_at <= now + _LOOK_MS:
            return
        if self._context.pauses.since is not None or self._context.memory.share > _FULLEST_BROKER:
            self.wake_at = now + _LOOK_MS
            return
        changes, soonest = self._schedules.changes(_MOST_SCHEDULES), self._schedules.soonest(_MOST_SCHEDULES)
        due = [name for name, at in soonest if at <= now]
        names = list(dict.fromkeys([*due, *(name.decode() for _, name in changes)]))
        settled = self._settle(names, commit, now) if names else set()
        commit.handled(Key.SCHEDULES_CHANGED, [entry for entry, name in changes if name.decode() in settled])
        self.wake_at = now if names else min([now + _LOOK_MS, *(at for _, at in soonest[:1])])

    def _settle(self, names: list[str], commit: Commit, now: int) -> set[str]:
        """Fire or miss these schedules' due ticks. Returns the names for which this commit had room."""
        settled, this_pass = set[str](), _Pass(self._context, commit, now)
        for name, found in self._schedules.read_with_plans(names).items():
            if this_pass.room <= 0:
                break
            if found:
                this_pass.settle(found[0], _Jobnet(found[1]))
            else:
                writes.forget(self._context.broker, commit, name)
                self._context.problems.pop(f"schedule:{name}", None)
            settled.add(name)
        self._open(this_pass.starts, commit, now)
        return settled

    def _open(self, starts: list[tuple[RunRecord, "_Jobnet"]], commit: Commit, now: int) -> None:
        # A tick has a run already only if the broker's clock went back.
        taken = self._schedules.stored_runs([record.id for record, _ in starts])
        for record, jobnet in starts:
            if record.id not in taken:
                store_new_run(commit, replace(record, orders_ahead=[]), jobnet.packed, now)
                log.info("%s (%s) was started by its schedule, for %s.", record.id, record.name, record.date)
                self._loader.load(replace(record, submitted_at=now), commit, jobnet.plan)


@dataclass
class _Jobnet:
    packed: bytes

    @cached_property
    def plan(self) -> Plan:
        """Unpacked only if a tick is due."""
        return unpack_plan([self.packed])


class _Pass:
    """The ticks that fit in one commit."""

    def __init__(self, context: Context, commit: Commit, now: int) -> None:
        self._context, self._commit, self._now = context, commit, now
        self._kept_since = context.runs.expired_through()
        self._dates: dict[tuple[str, str], DateRecord] = {}
        self.room = _ROOM
        self.starts: list[tuple[RunRecord, _Jobnet]] = []

    def settle(self, stored: StoredSchedule, jobnet: _Jobnet) -> None:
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

    def _advance(self, schedule: Schedule, progress: Progress, jobnet: _Jobnet, misses: list[Miss]) -> int | None:
        """Start a run for each due tick, or add to `misses`. Returns the time of the first tick that is left."""
        if progress == Progress(schedule.created_at, schedule.rule, schedule.rule_since):
            last_rule = writes.find_last_rule(self._context.broker, schedule.name, schedule.created_at)
            progress.rule = last_rule if last_rule and _is_known(last_rule) else progress.rule
        for rule in filter(None, {progress.rule, schedule.rule}):
            require_known(rule)
        catch_up.undo_the_future(schedule, progress, self._now, self._kept_since)
        next_at, switch = None, catch_up.switch_time(schedule, progress)
        for due, following in catch_up.owed(schedule, progress):
            if due.tick.at > self._now or self.room <= 0:
                next_at = due.tick.at
                break
            self.room -= 1
            if not self._is_settled(schedule.name, due) and not catch_up.gives_way(due, following, self._now):
                miss = catch_up.find_miss(schedule, due, following, self._now, self._context.pauses)
                if miss := miss or self._overlap(jobnet.plan, due.tick):
                    misses += self._miss(schedule.name, due, following, miss)
                else:
                    progress.last_run = self._start(schedule, jobnet, due)
            if not due.is_overtaken:
                progress.through = due.tick.at
        if next_at is None or next_at > switch:
            progress.rule, progress.through = schedule.rule, max(progress.through, switch)
        return next_at

    def _record(self, name: str, tick: Tick) -> DateRecord:
        """The tick's date as this commit will leave it. The commit fails if an operator changes that date first."""
        key = name, tick.date.isoformat()
        if key not in self._dates:
            self._dates[key] = DateStore(self._context.broker).get(*key)
            dates.expect(self._commit, *key, self._dates[key])
        return self._dates[key]

    def _is_settled(self, name: str, due: Owed) -> bool:
        """The once-only rule. A date that was missed may still fire at a later time, but is not caught up again."""
        record = self._record(name, due.tick)
        return fires_once_a_day(due.rule) and (record.has_fired or (record.was_missed and due.is_overtaken))

    def _miss(self, name: str, due: Owed, following: Tick | None, miss: Miss) -> list[Miss]:
        """The miss, unless its date has one tick and is known to be missed. A skip now counts, if no tick follows."""
        record = self._record(name, due.tick)
        is_news = not (record.was_missed and fires_once_a_day(due.rule))
        is_skipped = record.asks_to("skip") and not (following and following.date == due.tick.date)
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

    def _start(self, schedule: Schedule, jobnet: _Jobnet, due: Owed) -> str:
        tick, date = due.tick, self._record(schedule.name, due.tick)
        run_id = tick_run_id(schedule.name, tick.date if due.is_overtaken else tick.at)
        record = new_run(jobnet.plan, tick.date, "schedule", run_id=run_id)
        record.project, record.version, record.orders_ahead = schedule.project, schedule.version, date.orders_ahead
        date.tick, date.skipped, date.orders_ahead = "used", False, []
        self.starts.append((record, jobnet))
        self.room -= _RUN_COST + jobnet.plan.root.size + len(jobnet.packed) // _BYTES_A_UNIT
        return record.id

    def _tell(self, schedule: Schedule, jobnet: _Jobnet, misses: list[Miss]) -> None:
        if misses:
            log.warning("Schedule %s missed %s. %s", schedule.name, counted(len(misses), "run"), misses[-1].message)
            notifier = self._context.notifier
            channels = notifier.audience("missed", jobnet.plan.notify)
            notifier.post(wording.missed(schedule, misses), channels, self._commit, self._now)


def _is_known(rule: Rule) -> bool:
    """A schedule may have been removed for the very reason that this manager cannot read its rule."""
    try:
        require_known(rule)
    except ValueError:
        return False
    return True
