"""Runs, their jobs and their histories."""

from collections.abc import Container, Iterator, Sequence
from itertools import groupby

from rich.text import Text

from jobnet.client import ActionEntry, AttemptEntry, JobStatus, RunJob, RunStatus, RunSummary
from jobnet.model.placement import Placement
from jobnet.model.states import UNDER_WAY, WENT_WRONG, State
from jobnet.model.times import format_duration
from jobnet.text import counted, format_bytes, listed
from jobnet_manager.ui.terminal.screen import Cell, columns, counts_text, local_time, plain, state_text, took

_MOST_JOBS = 100
_JOB_TITLES = ["JOB", "STATE", "WHERE", "TRY", "WAITED", "TOOK", ""]


def headline(run: RunSummary) -> Text:
    parts = [
        plain(run.name, "bold"),
        plain(run.id, "dim"),
        _run_state(run),
        plain(_seconds(run.worked_so_far())),
    ]
    return Text("  ").join(part for part in [*parts, Text("late" if run.late else "", "red")] if part)


def _run_state(run: RunSummary, is_held: bool = False) -> Text:
    state = state_text(run.state).append(", held" if is_held else "", "not dim yellow")
    return state.append(", set aside" if run.set_aside else "", "red")


def _job_state(job: JobStatus) -> Text:
    to_skip = ", to be skipped" if job.skipped and job.state is not State.BYPASSED else ""
    return state_text(job.state).append(to_skip).append(", overdue" if job.overdue else "", "red")


def run_lines(runs: Sequence[RunSummary], held: Container[str]) -> list[Text]:
    has_files = any(run.file for run in runs)
    rows: Iterator[list[Cell]] = (
        [
            run.id,
            run.name,
            _run_state(run, run.id in held).append(", late" if run.late else "", "red"),
            run.date,
            local_time(run.submitted_at, "%Y-%m-%d %H:%M"),
            _seconds(run.worked_so_far()),
            _origin(run),
            counts_text(run.counts),
            *[run.file or ""] * has_files,
        ]
        for run in runs
    )
    return columns(
        ["RUN", "NAME", "STATE", "DATE", "SUBMITTED", "TOOK", "PROJECT", "JOBS", *["FILE"] * has_files], rows
    )


def _origin(run: RunSummary) -> str:
    return f"{run.project or ''} v{run.version}".lstrip() if run.version else run.project or ""


def job_lines(jobs: Sequence[RunJob]) -> list[Text]:
    rows = ([job.run, job.name, job.date, local_time(job.started_at, "%m-%d %H:%M"), *_job_row(job)] for job in jobs)
    return columns(["RUN", "NAME", "DATE", "STARTED", *_JOB_TITLES], rows)


def status_lines(run: RunStatus, every_job: bool) -> Iterator[Text]:
    """Of a large run, the jobs that went wrong and then those under way."""
    yield headline(run)
    yield plain(f"For {run.date}, submitted {local_time(run.submitted_at)} by {run.submitted_by}.", "dim")
    if run.file:
        yield plain(f"File {run.file}")
    if run.project:
        yield plain(f"Project {run.project}{f', version {run.version}' if run.version else ''}.", "dim")
    yield counts_text(run.counts)
    if run.message:
        yield plain(run.message)
    if run.held:
        yield plain(f"Held. To let it go: jobnet release {run.id}")
    if overdue := [jobnet.path for jobnet in run.jobnets if jobnet.overdue]:
        yield plain(f"Overdue: {listed(overdue)}.", "red")
    if skipped := [run.name] if run.skipped else [jobnet.path for jobnet in run.jobnets if jobnet.skipped]:
        yield plain(f"Skipped by an operator: {listed(skipped)}.")
    jobs = run.jobs
    if not every_job and len(jobs) > _MOST_JOBS:
        wrong = [job for job in jobs if job.state in WENT_WRONG | {State.WARNING} or job.late or job.overdue]
        running = sorted(
            (job for job in jobs if job.state in UNDER_WAY and not job.overdue),
            key=lambda job: job.state != State.RUNNING,
        )
        jobs = [*wrong[: max(_MOST_JOBS // 2, _MOST_JOBS - len(running))], *running][:_MOST_JOBS]
    if jobs:
        yield Text()
        yield from columns(_JOB_TITLES, map(_job_row, jobs))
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
    return str(Placement.of(job.host or job.group, job.class_name))


def _job_row(job: JobStatus) -> list[Cell]:
    attempt, time = str(job.attempt or ""), took(job.started_at, job.ended_at)
    return [job.path, _job_state(job), _where(job), attempt, _seconds(job.waited_seconds), time, job.message or ""]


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
