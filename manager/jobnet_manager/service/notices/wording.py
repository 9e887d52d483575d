"""What each notice says: what happened, where, why, and the command to type next.

A job's output is left out, as it may hold secrets that a chat room should not.
"""

import shlex
from collections.abc import Mapping, Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

from jobnet.model.conditions import how_it_ended
from jobnet.model.notices import Notice, Topic
from jobnet.model.placement import Placement
from jobnet.model.schedule import Miss, Schedule
from jobnet.model.states import ENDED_WELL
from jobnet.model.times import format_duration
from jobnet.text import counted, printable
from jobnet_manager.engine import NoticeCause

_LONGEST_LINE = 1000


def failed(cause: NoticeCause) -> Notice:
    job, path = cause.unit, cause.path
    facts = {
        "Job": path,
        "Host": str(Placement.of(job.host, job.class_name)) if job.host else None,
        "Reason": " ".join(filter(None, [job.message, job.reason and f"({job.reason})"])),
    }
    return _of_run(cause, f"{path} {how_it_ended(job.state)}", facts, ["why", cause.run.id, path])


def late(cause: NoticeCause) -> Notice:
    reason = f"It has not ended within its deadline of {format_duration(cause.plan.deadline_ms or 0)}."
    return _of_run(cause, "is late", {"Reason": reason}, ["why", cause.run.id])


def ended(cause: NoticeCause) -> Notice:
    run = cause.run
    jobs = ", ".join(f"{count:,} {state}" for state, count in run.counts.items())
    notice = _of_run(cause, f"ended {run.state}", {"Jobs": jobs, "Reason": run.message}, ["status", run.id])
    notice.is_bad_news = run.state not in ENDED_WELL
    return notice


def missed(schedule: Schedule, misses: Sequence[Miss]) -> Notice:
    zone = ZoneInfo(schedule.rule.timezone)
    first, last = (f"{datetime.fromtimestamp(misses[at].at // 1000, zone):%Y-%m-%d %H:%M:%S %Z}" for at in (0, -1))
    facts = {
        "Schedule": schedule.name,
        "Due": first if len(misses) == 1 else f"{first} to {last}",
        "Reason": " ".join({miss.reason: miss.message for miss in misses}.values()),
    }
    title = f"{schedule.name} missed {counted(len(misses), 'run')}"
    return _notice("missed", title, facts, ["schedule", "list", schedule.name])


def host_offline(host: str, silent_ms: int, host_timeout_ms: int) -> Notice:
    reason = (
        f"Its agent has been silent for {format_duration(silent_ms)}. "
        f"Its jobs are given up on after {format_duration(host_timeout_ms)}."
    )
    return _notice("host_offline", f"{host} is offline", {"Host": host, "Reason": reason}, ["hosts"])


def _of_run(cause: NoticeCause, what: str, facts: dict[str, str | None], command: list[str]) -> Notice:
    run = cause.run
    title = f"{run.name}{':' if cause.path else ''} {what}"
    notice = _notice(cause.kind, title, {"Run": f"{run.id} ({run.name} for {run.date})", **facts}, command)
    notice.run = run.id
    return notice


def _notice(topic: Topic, title: str, facts: Mapping[str, str | None], command: list[str]) -> Notice:
    lines = [f"{label}: {fact[:_LONGEST_LINE]}" for label, fact in facts.items() if fact]
    lines.append(f"Next: jobnet {shlex.join(command)}")
    return Notice(topic, printable(f"jobnet: {title}"), "\n".join(map(printable, lines)))
