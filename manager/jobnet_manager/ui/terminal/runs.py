"""Runs, their jobs and their histories."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.text import Text

from jobnet.client import ActionEntry, AttemptEntry, JobStatus, RunStatus, RunSummary
from jobnet.model.placement import Placement
from jobnet.model.states import UNDER_WAY, WENT_WRONG, State
from jobnet.model.times import format_duration
from jobnet.text import counted, format_bytes
from jobnet_manager.ui.terminal.screen import Cell, columns, counts_text, local_time, plain, state_text, took

_MOST_JOBS = 100


def headline(run: RunSummary) -> Text:
    parts = [
        plain(run.name, "bold"),
        plain(run.id, "dim"),
        _run_state(run),
        plain(_seconds(run.worked_so_far())),
    ]
    return Text("  ").join(part for part in [*parts, Text("late" if run.late else "", "red")] if part)


def _run_state(run: RunSummary) -> Text:
    return state_text(run.state).append(", set aside" if run.set_aside else "", "red")


def run_lines(runs: Sequence[RunSummary]) -> list[Text]:
    rows: Iterator[list[Cell]] = (
        [
            run.id,
            run.name,
            _run_state(run),
            run.date,
            local_time(run.submitted_at, "%Y-%m-%d %H:%M"),
            _seconds(run.worked_so_far()),
            counts_text(run.counts),
        ]
        for run in runs
    )
    return columns(["RUN", "NAME", "STATE", "DATE", "SUBMITTED", "TOOK", "JOBS"], rows)


def status_lines(run: RunStatus, every_job: bool) -> Iterator[Text]:
    """Of a large run, the jobs that went wrong and then those under way."""
    yield headline(run)
    yield plain(f"For {run.date}, submitted {local_time(run.submitted_at)} by {run.submitted_by}.", "dim")
    yield counts_text(run.counts)
    if run.message:
        yield plain(run.message)
    jobs = run.jobs
    if not every_job and len(jobs) > _MOST_JOBS:
        wrong = [job for job in jobs if job.state in WENT_WRONG or job.state is State.WARNING or job.late]
        running = sorted((job for job in jobs if job.state in UNDER_WAY), key=lambda job: job.state != State.RUNNING)
        jobs = [*wrong[: max(_MOST_JOBS // 2, _MOST_JOBS - len(running))], *running][:_MOST_JOBS]
    if jobs:
        yield Text()
        yield from columns(["JOB", "STATE", "WHERE", "TRY", "TOOK", ""], map(_job_row, jobs))
    if len(jobs) < len(run.jobs):
        yield Text(f"Not listed: {counted(len(run.jobs) - len(jobs), 'job')}. --all lists every one.", "dim")


def history_lines(entries: Sequence[AttemptEntry | ActionEntry]) -> Iterator[Text]:
    """Each day is named once, above its entries, which leaves a row room for what it tells."""
    titles = ["TIME", "WHAT", "TRY", "OUTCOME", "WHERE", "PID", "TOOK", "CPU", "MEMORY", ""]
    header, *rows = columns(titles, map(_history_row, entries))
    yield header
    for day, pairs in groupby(zip(entries, rows, strict=True), lambda pair: local_time(pair[0].at, "%a %Y-%m-%d")):
        yield Text(day, "dim")
        yield from (row for _, row in pairs)


def _seconds(seconds: float | None) -> str:
    return "" if seconds is None else format_duration(seconds * 1000)


def _where(job: JobStatus) -> str:
    return str(Placement.of(job.host, job.class_name))


def _job_row(job: JobStatus) -> list[Cell]:
    attempt, time = str(job.attempt or ""), took(job.started_at, job.ended_at)
    return [job.path, state_text(job.state), _where(job), attempt, time, job.message or ""]


def _history_row(entry: AttemptEntry | ActionEntry) -> list[Cell]:
    if isinstance(entry, ActionEntry):
        what = plain(" ".join([entry.action, *entry.paths]), "bold")
        note = f": {entry.note}" if entry.note else ""
        return [local_time(entry.at, "%H:%M:%S"), what, *[""] * 7, f"by {entry.by}{note}"]
    return [
        local_time(entry.at, "%H:%M:%S"),
        entry.path,
        str(entry.attempt or ""),
        state_text(entry.state),
        _where(entry),
        str(entry.pid or ""),
        took(entry.started_at, entry.ended_at),
        _seconds(entry.cpu_seconds),
        "" if entry.max_rss_bytes is None else format_bytes(entry.max_rss_bytes),
        entry.message or "",
    ]
