"""The chain of jobs that ends last, each with the time that it ran and what it waited for."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from jobnet.model.messages import attempt_id
from jobnet.model.records import UnitRecord
from jobnet.model.states import ENDED_WELL
from jobnet.model.times import format_clock_time
from jobnet_manager.engine import Unit
from jobnet_manager.tools.simulation.playback import Playback


class Link(NamedTuple):
    job: Unit
    running: int
    waits: Counter[str]
    """Milliseconds, by what was waited for."""


def critical_path(playback: Playback) -> list[Link]:
    """The chain, first job first. Its times add up to the makespan, less the time before its run is submitted."""
    if playback.makespan is None:
        return []
    links = []
    job: Unit | None = _last_job(run.root for run in playback.runs)
    while job:
        if awaited := _awaited(job, playback):
            job = _last_job([awaited])
            continue
        ready = _ready_together(job)
        earlier = _last_job(ready[0].predecessors() or _queued_behind(ready[0], playback))
        link = _link(ready, _end(earlier) if earlier else job.run.record.submitted_at, playback)
        if job.record.attempt or link.waits:
            links.append(link)
        job = earlier
    return links[::-1]


def _end(unit: Unit) -> int:
    return unit.record.ended_at or 0


def _last_job(units: Iterable[Unit]) -> Unit | None:
    """The job in these units that ends last. A tie goes to one that started, and then to the last in the file."""
    last = max(units, key=lambda unit: (_end(unit), unit.record.started_at is not None, unit.index), default=None)
    return _last_job(last.children) if last and last.kind != "job" else last


def _ready_together(job: Unit) -> list[Unit]:
    """The units that became ready together with the job, from the outermost down to itself."""
    units = [job]
    while not units[-1].after and (parent := units[-1].parent):
        units.append(parent)
    return units[::-1]


def _awaited(job: Unit, playback: Playback) -> Unit | None:
    """The run's root, or the unit in it, whose end released this `wait_for`, if one did."""
    if not job.step.wait_jobnet or job.record.sent_at is None or job.record.sent_at == _end(job):
        return None
    for run in (run for run in playback.runs if run.record.name == job.wait.name):
        if (unit := run.root.find_or_its_maker(job.wait.unit)) and _end(unit) == _end(job):
            return unit if unit.record.state in ENDED_WELL else None
    return None


def _queued_behind(root: Unit, playback: Playback) -> list[Unit]:
    """The roots of the runs that `overlap: queue` made this run wait for."""
    own, started = root.run, root.record.started_at
    if started is None or started == own.record.submitted_at:
        return []
    others = (run for run in playback.runs if run.record.name == own.record.name)
    return [run.root for run in others if _end(run.root) == started and (run.root.record.started_at or 0) < started]


def _link(ready: list[Unit], since: int, playback: Playback) -> Link:
    job = ready[-1]
    running, waits = 0, Counter[str]()
    for unit in ready:
        due, minute = playback.not_before(unit), unit.step.not_before_minute
        if due is not None and minute is not None and since < due <= _end(job):
            waits[f"not_before {format_clock_time(minute)}"] += due - since
            since = due
        if unit is not job and unit.record.started_at is not None:
            waits[_pending_for(unit)] += unit.record.started_at - since
            since = unit.record.started_at
    for number, attempt in enumerate(playback.attempts(job)):
        end = attempt.ended_at or 0
        sent = end if attempt.sent_at is None else attempt.sent_at
        start = end if attempt.started_at is None or not job.step.command else attempt.started_at
        delay = job.step.retry.delay_ms if number and job.step.retry else 0
        waits["a retry"] += delay
        waits[_pending_for(job)] += sent - since - delay
        if start > sent:
            waits[_admission(job, attempt, playback)] += start - sent
        running, since = running + end - start, end
    return Link(job, running, +waits)


def _pending_for(unit: Unit) -> str:
    """What can keep a unit pending once it is ready: its resource, or its parent's `max_parallel`."""
    causes = [f"resource {unit.step.uses}"] if unit.step.uses and unit.kind == "job" else []
    if unit.parent and unit.parent.max_parallel:
        causes.append(f"max_parallel of {unit.parent.label}")
    return " or ".join(causes)


def _admission(job: Unit, attempt: UnitRecord, playback: Playback) -> str:
    if not job.step.command:
        return f"{'jobnet' if job.step.wait_jobnet else 'file'} {attempt.awaited}"
    if attempt.host_group:
        return f"a slot in the group {attempt.host_group}"
    queued_for = playback.agents[attempt.host or ""].queued_for
    return f"a slot on {queued_for[attempt_id(job.run.record.id, job.path, attempt.attempt)]}"
