"""Starting a run for each file that a host offers.

A file that cannot start one now is simply left. It is safe on its host's disk, and is offered again.
"""

import datetime
from zoneinfo import ZoneInfo

from jobnet.broker.manager import schedules as writes
from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.watches import make_known
from jobnet.broker.stores.schedules import ScheduleStore, StoredSchedule
from jobnet.broker.stores.watches import WatchStore
from jobnet.errors import BrokerError
from jobnet.log import log
from jobnet.model.patterns import fits
from jobnet.model.projects import DEFAULT_PROJECT
from jobnet.model.runs import file_run_id
from jobnet.model.schedule import Schedule
from jobnet.model.watches import MOST_LIVE_RUNS, Arrival, Arrived, Watch
from jobnet_manager.engine.faults import describe
from jobnet_manager.service.context import Context
from jobnet_manager.service.loading import Loader
from jobnet_manager.service.schedules.new_runs import ROOM, NewRuns, PackedPlan


def take_arrivals(context: Context, loader: Loader, host: str, offer: Arrived, at: int, commit: Commit) -> float:
    """`at` is when the offer was made. Returns the share of the commit that its runs take."""
    if context.pauses.since is not None or context.memory.share >= 1 or _has_enough(context, offer.schedule):
        return 0
    name, runs = offer.schedule, NewRuns(context, commit)
    watch = WatchStore(context.broker).of_schedules([name]).get(name)
    found = ScheduleStore(context.broker).read_with_plans([name], damage={})[name] if watch else None
    if not watch or watch.host != host or not found or not _is_in_force(watch, found[0].schedule):
        return 0
    try:
        jobnet = PackedPlan(found[1])
        if watch.refusal or watch != as_allowed(context, watch, found[0].schedule, jobnet):
            return 0
        back, new = _back_and_new(context, name, _unknown(context, watch, offer.files))
        taken = back + _add_runs(runs, found[0], jobnet, new, at)
    except BrokerError:
        raise
    except Exception as error:
        problem = f"Schedule {name} cannot start runs: {describe(error)}. Add it again, or upgrade the manager."
        if context.problems.get(f"schedule:{name}") != problem:
            log.error("%s", problem)
        context.problems[f"schedule:{name}"] = problem
        return 0
    if taken:
        context.problems.pop(f"schedule:{name}", None)
        runs.open(loader, context.clock.now())
        make_known(commit, watch, taken)
        writes.store_progress(commit, {name: found[0].progress})
    return 1 - runs.room / ROOM


def as_allowed(context: Context, watch: Watch, schedule: Schedule, jobnet: PackedPlan) -> Watch:
    """The watch as this manager's file lets the schedule's project have it."""
    project = schedule.project or DEFAULT_PROJECT
    confinement = context.confinements.get(project)
    return watch.under(project, confinement, jobnet.plan.root.user if confinement else "")


def _has_enough(context: Context, name: str) -> bool:
    """A folder may hold more files than the manager has memory for runs. A schedule with none live always gets some."""
    return len(context.engine.runs) >= MOST_LIVE_RUNS and context.engine.live_run_named(name) is not None


def _is_in_force(watch: Watch, schedule: Schedule) -> bool:
    """Not while it is paused, nor between a deploy and the manager's look at that."""
    rule = schedule.rule and schedule.rule.on_file
    is_same = rule and (rule.host, rule.glob, schedule.created_at) == (watch.host, watch.glob, watch.created_at)
    return bool(is_same) and schedule.paused_by is None


def _unknown(context: Context, watch: Watch, files: list[Arrival]) -> list[Arrival]:
    """A host is not trusted to offer only what fits the pattern, or each file once."""
    pattern = watch.glob.encode()
    by_path = {file.path: file for file in files if b"\0" not in file.path and fits(pattern, file.path)}
    known = WatchStore(context.broker).known(watch.host, watch.schedule, list(by_path))
    return [file for path, file in by_path.items() if path not in known or known[path].stamp != file.stamp]


def _back_and_new(context: Context, name: str, files: list[Arrival]) -> tuple[list[Arrival], list[Arrival]]:
    """A file that left and came back has had its run, so it must not use up a hold or skip of the next one's."""
    by_run = {file_run_id(name, file.path, file.stamp): file for file in files}
    stored = ScheduleStore(context.broker).stored_runs(list(by_run))
    return [by_run[run] for run in stored], [file for run, file in by_run.items() if run not in stored]


def _add_runs(
    runs: NewRuns, stored: StoredSchedule, jobnet: PackedPlan, files: list[Arrival], at: int
) -> list[Arrival]:
    """Returns the files for which there was room."""
    schedule, taken = stored.schedule, []
    assert schedule.rule
    zone = ZoneInfo(schedule.rule.timezone)
    for file in files:
        if runs.room <= 0:
            break
        seen_at = max(at - file.ago_ms, min(at, schedule.created_at))
        date = datetime.datetime.fromtimestamp(seen_at / 1000, zone).date()
        # An earlier agent may have seen it first, and a run that a restore lost may be as old as the schedule.
        due_at = min(seen_at, max(schedule.created_at, int(file.stamp.split()[1]) // 1_000_000))
        record = runs.add(schedule, jobnet, file_run_id(schedule.name, file.path, file.stamp), date, due_at)
        record.file, stored.progress.last_run = file.path, record.id
        taken.append(file)
    return taken
