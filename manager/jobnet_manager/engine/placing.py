"""A ready job whose `exec_agent` names a host group: it gets a member, waits in line for one, or times out."""

from jobnet.model.host_groups import why_none_can_be_had
from jobnet.model.messages import Ended
from jobnet.model.placement import NO_CLASS, Placement
from jobnet.model.times import format_duration
from jobnet_manager.engine import results
from jobnet_manager.engine.host_groups import Need
from jobnet_manager.engine.state import Unit


def choose_member(job: Unit, wanted: Placement) -> str | None:
    """The member to send the job to now. With None the job has been dealt with, and is visited again if need be."""
    record, engine, groups = job.record, job.run.engine, job.run.engine.host_groups
    need = Need(wanted.host, wanted.class_name if job.step.command else NO_CLASS, bool(job.step.command))
    if need.since(record) is None:
        record.host_group, record.class_name = need.group, need.class_name or None
        record.awaits_member_since = engine.now
        record.paused_ms = 0 if need.needs_slot else engine.pauses.total_ms
        job.touch()
    if claim := engine.doubts.next_claim(job.run.record, job.path, record.attempt):
        record.attempt = claim.number - 1
        return claim.host
    if engine.doubts.may_have_started(job.run.record, need.group):
        engine.jobs_in_doubt[job] = None
    elif groups.offer and groups.offer.job is job and groups.offer.need == need:
        return groups.offer.host
    else:
        groups.join_line(job, need, engine.now)
        if groups.has_timed_out(job, need, engine.now):
            _time_out(job, need)
    return None


def _time_out(job: Unit, need: Need) -> None:
    """It ends as an attempt on a silent host does, so that its `retry` applies."""
    record, engine, groups = job.record, job.run.engine, job.run.engine.host_groups
    reason, cause = why_none_can_be_had(need.group, groups.readings[need.group], need.class_name)
    patience_ms = groups.lines[need].patience_ms
    waited = f"It waited {format_duration(patience_ms)} for a member. " if patience_ms else ""
    record.attempt += 1
    record.sent_at, record.awaits_member_since, record.host = record.awaits_member_since, None, need.group
    results.end_attempt(job, need.group, Ended(job.attempt, "failed_to_start", reason, waited + cause), engine.now)
