"""What each notice says: what happened, where, why, and the command to type next.

A job's output is left out, as it may hold secrets that a chat room should not.
"""

import shlex
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import accumulate
from zoneinfo import ZoneInfo

from jobnet.model.conditions import how_it_ended
from jobnet.model.health import Problem
from jobnet.model.notices import Digest, Notice, Topic
from jobnet.model.placement import Placement
from jobnet.model.schedule import Miss, Schedule
from jobnet.model.states import ENDED_WELL, State
from jobnet.model.times import format_duration
from jobnet.model.trees import sample_of
from jobnet.model.unit_times import describe_deadline
from jobnet.model.watches import path_text
from jobnet.text import counted, listed, printable
from jobnet_manager.engine import NoticeCause

_LONGEST_LINE = 1000
_LONGEST_LIST = 1400
"""In characters. Discord refuses a message of over 2,000."""


def of_cause(cause: NoticeCause) -> Notice:
    return {"failed": _failed, "late": _late, "ended": _ended, "blocked": _blocked}[cause.kind](cause)


def in_brief(cause: NoticeCause) -> str:
    """A failure's line in a digest."""
    job = cause.unit
    where = f" on {job.host}" if job.host else ""
    return f"{cause.path[:300]} {how_it_ended(job.state)}{where}: {(job.message or '')[:100]}"


def as_many_as_fit(lines: Sequence[str]) -> list[str]:
    return [line for line, size in zip(lines, accumulate(map(len, lines)), strict=True) if size <= _LONGEST_LIST]


def of_digest(digest: Digest, first: Notice) -> Notice:
    if digest.count == 1:
        return first
    title = f"{digest.name}: {digest.count:,} jobs failed"
    notice = _notice("failed", title, {"Run": first.run}, ["why", first.run], digest.lines, digest.count)
    notice.run = first.run
    return notice


def _failed(cause: NoticeCause) -> Notice:
    job, path = cause.unit, cause.path
    facts = {
        "Job": path,
        "Host": str(Placement.of(job.host, job.class_name)) if job.host else None,
        "Reason": " ".join(filter(None, [job.message, job.reason and f"({job.reason})"])),
    }
    headline = f"{path} {how_it_ended(job.state)}".lstrip()  # A run that came back after a restore fails as a whole.
    return _of_run(cause, headline, facts, ["why", cause.run.id, *filter(None, [path])])


def _late(cause: NoticeCause) -> Notice:
    node = sample_of(cause.plan, cause.path)
    missed = "ended within" if node.step.deadline_minute is None else "ended by"
    if cause.unit.state is State.PENDING and not cause.unit.retries:
        missed = "even started by"
    reason = f"It has not {missed} its deadline of {describe_deadline(node, cause.plan, cause.run.date)}."
    if not cause.path:
        return _of_run(cause, "is late", {"Reason": reason}, ["why", cause.run.id])
    return _of_run(cause, f"{cause.path} is overdue", {"Reason": reason}, ["why", cause.run.id, cause.path])


def _ended(cause: NoticeCause) -> Notice:
    run = cause.run
    jobs = ", ".join(f"{count:,} {state}" for state, count in run.counts.items())
    notice = _of_run(cause, f"ended {run.state}", {"Jobs": jobs, "Reason": run.message}, ["status", run.id])
    notice.is_bad_news = run.state not in ENDED_WELL
    return notice


def _blocked(cause: NoticeCause) -> Notice:
    if cause.unit.hold_reason:
        return _of_run(cause, "is held", {"Reason": cause.unit.hold_reason}, ["why", cause.run.id])
    return _of_run(cause, "must queue", {"Reason": cause.run.message}, ["why", cause.run.id])


def missed(schedule: Schedule, misses: Sequence[Miss]) -> Notice:
    zone = ZoneInfo(schedule.rule.timezone if schedule.rule else "UTC")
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


def blocked_jobs(hosts: Sequence[str], lines: Sequence[str], jobs: int) -> Notice:
    """`lines` has one for each run and host."""
    reason = "A host that is drained or in trouble starts nothing. Undrain or mend it, or kill the jobs."
    title = f"{counted(jobs, 'job')} blocked on {listed(hosts)}"
    return _notice("blocked", title, {"Reason": reason}, ["hosts"], lines, len(lines))


def problems(gained: Sequence[Problem]) -> Notice:
    lines = [problem.message[:_LONGEST_LINE] for problem in gained]
    return _notice("health", counted(len(lines), "new problem"), {}, ["health"], lines, len(lines))


def _of_run(cause: NoticeCause, what: str, facts: dict[str, str | None], command: list[str]) -> Notice:
    run = cause.run
    title = f"{run.name}{':' if cause.path else ''} {what}"
    facts = {"Run": f"{run.id} ({run.name} for {run.date})", "File": path_text(run.file), **facts}
    notice = _notice(cause.kind, title, facts, command)
    notice.run = run.id
    return notice


def _notice(
    topic: Topic,
    title: str,
    facts: Mapping[str, str | None],
    command: list[str],
    items: Sequence[str] = (),
    item_count: int = 0,
) -> Notice:
    """`items` are the first of `item_count` things to list."""
    lines = [f"{label}: {fact[:_LONGEST_LINE]}" for label, fact in facts.items() if fact]
    shown = as_many_as_fit(items)
    lines += [f"- {item}" for item in shown]
    if item_count > len(shown):
        lines.append(f"- and {item_count - len(shown):,} more")
    lines.append(f"Next: jobnet {shlex.join(command)}")
    return Notice(topic, printable(f"jobnet: {title}"), "\n".join(map(printable, lines)))
