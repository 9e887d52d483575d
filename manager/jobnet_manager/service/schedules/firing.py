"""Settling due ticks: each starts a run, is recorded as missed, or finds that its date has fired already."""

from msgspec.structs import replace

from jobnet.broker.manager import dates
from jobnet.broker.manager import schedules as writes
from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.watches import replace_watch
from jobnet.broker.stores.schedules import ScheduleStore, StoredSchedule
from jobnet.errors import BrokerError
from jobnet.log import log
from jobnet.model import catch_up
from jobnet.model.catch_up import Era, Owed
from jobnet.model.plan import Plan
from jobnet.model.runs import tick_run_id
from jobnet.model.schedule import Miss, Progress, Schedule
from jobnet.model.ticks import Tick, fires_once_a_day, require_known
from jobnet.model.watches import Watch, deployed
from jobnet.text import counted
from jobnet_manager.engine.faults import describe
from jobnet_manager.service.clock import JUMP_MS
from jobnet_manager.service.context import Context
from jobnet_manager.service.loading import Loader
from jobnet_manager.service.notices import wording
from jobnet_manager.service.schedules.arrivals import as_allowed
from jobnet_manager.service.schedules.new_runs import NewRuns, PackedPlan

_RETRY_MS = 60_000


class Firing:
    """The ticks that fit in one commit. Each takes one unit of its room, besides what its run takes."""

    def __init__(self, context: Context, commit: Commit, now: int) -> None:
        self._context, self._commit, self._now = context, commit, now
        self._kept_since = context.runs.expired_through()
        self._progress: dict[str, Progress] = {}
        self._next_looks: dict[str, int | None] = {}
        self.runs = NewRuns(context, commit)

    def settle(self, stored: StoredSchedule, jobnet: PackedPlan, watch: Watch | None) -> None:
        """A schedule that raises is tried again in a minute, from the tick that it had reached."""
        schedule, progress, problems = stored.schedule, stored.progress, self._context.problems
        misses: list[Miss] = []
        try:
            next_at = self._advance(stored, jobnet, watch, misses)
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
        self._progress[schedule.name], self._next_looks[schedule.name] = progress, next_at

    def put_off(self, name: str, problem: str) -> None:
        """For a schedule that cannot even be read. It too is tried again in a minute."""
        self._context.problems[f"schedule:{name}"] = problem
        self._next_looks[name] = self._now + _RETRY_MS

    def finish(self, loader: Loader) -> None:
        writes.store_progress(self._commit, self._progress)
        writes.store_next_looks(self._commit, self._next_looks)
        self.runs.open(loader, self._now)

    def _advance(
        self, found: StoredSchedule, jobnet: PackedPlan, watch: Watch | None, misses: list[Miss]
    ) -> int | None:
        """Start a run for each due tick, or add to `misses`. Returns the time of the first tick that is left."""
        broker, schedule, progress = self._context.broker, found.schedule, found.progress
        is_unsettled = progress.through <= schedule.rule_since != progress.settled_rule_since
        is_changed = is_unsettled or progress.rule != schedule.rule
        replaced = ScheduleStore(broker).replaced_rules(schedule) if is_changed else []
        if is_changed or watch:
            new = _after_deploys(watch, schedule, replaced)
            replace_watch(self._commit, watch, new and as_allowed(self._context, new, schedule, jobnet))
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
            progress.settled_rule_since = stored.rule_since
            if replaced:
                writes.forget_replaced_rules(self._commit, stored)
        return left.tick.at if left else None

    def _settle_ticks(
        self, schedule: Schedule, progress: Progress, jobnet: PackedPlan, misses: list[Miss], eras: list[Era]
    ) -> Owed | None:
        """Returns the first that is left."""
        for due, following in catch_up.owed(eras):
            if due.tick.at > self._now or self.runs.room <= 0:
                return due
            self.runs.room -= 1
            record = self.runs.date(schedule.name, due.tick.date)
            if not catch_up.is_settled(due, record) and not catch_up.gives_way(due, following, self._now):
                run_id = tick_run_id(schedule.name, due.tick.date if due.is_overtaken else due.tick.at)
                miss = catch_up.find_miss(schedule, due, following, self._now, self._context.pauses)
                if not (miss := miss or self._overlap(jobnet.plan, due.tick)):
                    progress.last_run = self.runs.add(schedule, jobnet, run_id, due.tick.date, due.tick.at).id
                elif not self._has_run(run_id):
                    misses += self._miss(schedule.name, due, following, miss)
            if not due.is_overtaken:
                progress.through, progress.rule = due.tick.at, due.rule
        return None

    def _has_run(self, run_id: str) -> bool:
        """A tick that seems missed may have one that hosts have brought back after a restore."""
        return bool(ScheduleStore(self._context.broker).stored_runs([run_id]))

    def _miss(self, name: str, due: Owed, following: Tick | None, miss: Miss) -> list[Miss]:
        """The miss, unless its date has one tick and is known to be missed. A skip now counts, if no tick follows."""
        record = self.runs.date(name, due.tick.date)
        is_news = not (record.was_missed and fires_once_a_day(due.rule))
        is_skipped = catch_up.skip_counts(due, following, record)
        if not record.tick or is_skipped != record.skipped:
            record.tick, record.skipped = record.tick or miss.reason, is_skipped
            dates.store_miss(self._commit, name, miss.date, record)
        return [miss] if is_news else []

    def _overlap(self, plan: Plan, tick: Tick) -> Miss | None:
        if plan.overlap != "skip":
            return None
        live_run = self._context.engine.live_run_named(plan.name) or self.runs.first_named.get(plan.name)
        return catch_up.overlapping(tick, live_run) if live_run else None

    def _tell(self, schedule: Schedule, jobnet: PackedPlan, misses: list[Miss]) -> None:
        if misses:
            log.warning("Schedule %s missed %s. %s", schedule.name, counted(len(misses), "run"), misses[-1].message)
            notifier = self._context.notifier
            channels = notifier.audience("missed", jobnet.plan.notify)
            notifier.post(wording.missed(schedule, misses), channels, self._commit, self._now)


def _after_deploys(watch: Watch | None, schedule: Schedule, replaced: list[Era]) -> Watch | None:
    """Each deploy counts, also one that the next replaced before any manager looked."""
    for since, rule in [*replaced, Era(schedule.rule_since, schedule.rule)]:
        watch = deployed(watch, schedule.name, schedule.created_at, rule.on_file if rule else None, since)
    return watch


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
