"""A ready job whose `exec_agent` names a host group: it gets a member, waits in line for one, or times out."""

from typing import Literal

from jobnet.model.host_groups import why_none_can_be_had
from jobnet.model.messages import Ended
from jobnet.model.placement import NO_CLASS
from jobnet.model.resolution import ResolvedJob
from jobnet.model.states import Reason
from jobnet.model.times import format_duration
from jobnet.model.variables import without_host_values
from jobnet_manager.engine import results
from jobnet_manager.engine.host_groups import Need
from jobnet_manager.engine.state import Unit


def choose_member(job: Unit, resolved: ResolvedJob) -> str | None:
    """The member to send the job to now. With None the job has been dealt with, and is visited again if need be."""
    record, engine, groups = job.record, job.run.engine, job.run.engine.host_groups
    group, class_name = resolved.placement
    need = Need(group, class_name if job.step.command else NO_CLASS, bool(job.step.command))
    if need.since(record) is None:
        record.host_group, record.class_name = need.group, need.class_name or None
        record.awaits_member_since = engine.now
        record.paused_ms = 0 if need.needs_slot else engine.pauses.total_ms
        job.touch()
    if not need.needs_slot and _wait_has_timed_out(job, resolved.awaited):
        return None
    if engine.doubts.may_have_started(job.run.record, need.group):
        engine.jobs_in_doubt[job] = None
    elif groups.offer and groups.offer.job is job and groups.offer.need == need:
        return groups.offer.host
    else:
        groups.join_line(job, need, engine.now)
        if groups.has_timed_out(job, need, engine.now):
            _time_out(job, need)
    return None


def wait_ends_at(job: Unit, ready_at: int, timeout_ms: int) -> int:
    """When a `wait_for` times out, which the cluster's pauses since it became ready put off."""
    return ready_at + timeout_ms + max(0, job.run.engine.pauses.total_ms - job.record.paused_ms)


def _wait_has_timed_out(job: Unit, awaited: str) -> bool:
    """A wait's own `timeout` runs while it is in line, as it does while a named host is away."""
    if not job.step.timeout_ms:
        return False
    if (due := wait_ends_at(job, job.record.awaits_member_since or 0, job.step.timeout_ms)) > job.run.engine.now:
        job.wake_at(due)
        return False
    job.record.awaited = without_host_values(awaited)
    _end_in_line(job, "killed", Reason.TIMEOUT)
    return True


def _time_out(job: Unit, need: Need) -> None:
    groups = job.run.engine.host_groups
    reason, cause = why_none_can_be_had(need.group, groups.readings[need.group], need.class_name)
    patience_ms = groups.lines[need].patience_ms
    waited = f"It waited {format_duration(patience_ms)} for a member. " if patience_ms else ""
    _end_in_line(job, "failed_to_start", reason, waited + cause)


def _end_in_line(job: Unit, state: Literal["failed_to_start", "killed"], reason: Reason, detail: str = "") -> None:
    """It ends as an attempt on a silent host does, with the group for its host, so that its `retry` applies."""
    record = job.record
    record.attempt += 1
    record.sent_at, record.awaits_member_since, record.host = record.awaits_member_since, None, record.host_group
    results.end_attempt(job, record.host or "", Ended(job.attempt, state, reason, detail), job.run.engine.now)
