"""Why a run is still live when a projection has nothing left to play, and what a person can do about it."""

import shlex

from jobnet.model.awaiting import Missing, judge
from jobnet.model.host_groups import is_worth_waiting_for, why_none_can_be_had
from jobnet.model.placement import NO_CLASS
from jobnet.model.records import RunRecord
from jobnet.model.states import ENDED, UNDER_WAY, State
from jobnet.model.ticks import tick_on
from jobnet.text import counted
from jobnet_manager.engine import Run, Unit
from jobnet_manager.tools.planning.projection import Projection
from jobnet_manager.tools.simulation.durations import UNKNOWN_OUTPUT

CLUSTER_PAUSED = "The cluster is paused until `jobnet resume`."


def label(run: RunRecord) -> str:
    return f"{run.name}@{run.date}"


def find_obstacle(run: Run, projection: Projection) -> str:
    live = [unit for unit in run.root.walk() if unit.record.state not in ENDED]
    reached = (unit for unit in live if not unit.parent or unit.parent.record.state is State.RUNNING)
    if held := next(filter(_is_held, reached), None):
        release = shlex.join(filter(None, ["jobnet", "release", label(run.record), held.path]))
        return f"{held.path or 'It'} is held until `{release}`. {held.record.hold_reason or ''}".rstrip()
    if projection.present.pauses.since is not None:
        return CLUSTER_PAUSED
    if other := _first_in_the_way(run):
        how = "has a lost job that may still run" if other.id in run.lineup.with_lost_jobs else "does not end"
        return f"It queues behind {label(other)}, which {how}."
    for job in (unit for unit in live if unit.kind == "job"):
        if job.record.state in UNDER_WAY:
            return _about_wait(job, projection) if job.step.wait_jobnet else _about_host(job, projection)
        if job.record.awaits_member_since is not None:
            return _about_host_group(job, projection)
        if job.record.queued_at is not None:
            return f"{job.path} waits for the resource {job.step.uses}, which never has room."
    return "Nothing in it can start."


def _first_in_the_way(run: Run) -> RunRecord | None:
    """The run at the front of the line, as those between only wait too."""
    lineup = run.lineup
    if run.root.record.state is not State.PENDING:
        return lineup.passing(run)
    if not (ahead := lineup.in_the_way_of(run)) or run.record.backfill:
        return ahead
    return lineup.in_the_way_of(lineup.queue[0]) or lineup.queue[0].record


def _is_held(unit: Unit) -> bool:
    return unit.record.state is State.PENDING and not unit.open_upstream and unit.is_held(unit.record)


def _about_host(job: Unit, projection: Projection) -> str:
    name = job.record.host or ""
    if UNKNOWN_OUTPUT in name:
        return f"Where {job.path} runs depends on an output that no recent run has."
    if not (host := projection.present.hosts.get(name)):
        return f"{job.path} needs {name}, which no agent has ever served."
    if host.trouble:
        return f"{job.path} needs {name}, which cannot start jobs. {host.trouble}"
    if host.drained and job.record.state is not State.RUNNING:
        return f"{job.path} needs {name}, which is drained until `jobnet undrain {name}`."
    if not host.online:
        return f"{job.path} needs {name}, which is offline. Start jobnet-agent there."
    full = projection.agents[name].full_limit(job.record.class_name or NO_CLASS)
    return f"{job.path} needs {full}, which has a max_running of 0."


def _about_host_group(job: Unit, projection: Projection) -> str:
    group, class_name = job.record.host_group or "", job.record.class_name or NO_CLASS
    reading, needs = projection.engine.host_groups.readings[group], f"{job.path} needs the group {group}"
    if reading.is_also_a_host or not is_worth_waiting_for(reading.members.values(), class_name):
        return f"{needs}. {why_none_can_be_had(group, reading, class_name)[1]}"
    if any(member.serves(class_name) for member in reading.members.values()):
        return f"{needs}, whose members have a max_running of 0 for it."
    return f"{needs}, whose members for it are drained or in trouble. See `jobnet hosts`."


def _about_wait(job: Unit, projection: Projection) -> str:
    missing = judge(job.wait, projection.facts).missing
    what = f"{job.wait.unit} of {job.wait.name}" if job.wait.unit else job.wait.name
    if not missing:
        return f"{job.path} waits for {what}."
    more = f" It also lacks {counted(len(missing) - 1, 'later date')}." if missing[1:] else ""
    return f"{job.path} waits for {what}@{missing[0].date}, {_what_lacks(job, missing[0], projection)}.{more}"


def _what_lacks(job: Unit, missing: Missing, projection: Projection) -> str:
    record, rule = missing.record, projection.facts.jobnet(job.wait.name).rule
    if missing.unit_state == "no such unit":
        return "which has no such unit"
    if record.run:
        return f"whose run ends {record.state}" if record.state in ENDED else "which does not end"
    if record.was_missed:
        return "whose tick is missed"
    return (
        "which no tick starts"
        if not rule or not tick_on(rule, missing.date)
        else "which has no run and no tick to come"
    )
