"""Runs, their jobs, and what went wrong in them."""

import shlex
from collections.abc import Iterator, Sequence

from rich.text import Text

from jobnet.broker.runs import Runs
from jobnet.client import ActionEntry, AttemptEntry, Client, JobStatus, RunStatus, RunSummary
from jobnet.model.conditions import how_it_ended
from jobnet.model.messages import attempt_id
from jobnet.model.placement import Placement
from jobnet.model.states import UNDER_WAY, WENT_WRONG, State
from jobnet_manager.terminal.screen import Cell, columns, counts_text, local_time, plain, state_text, took

_MOST_JOBS = 100
_MOST_FAILURES = 10
_TAIL_LINES = 5


def headline(run: RunSummary) -> Text:
    parts = [
        plain(run.name, "bold"),
        plain(run.id, "dim"),
        state_text(run.state),
        plain(took(run.started_at, run.ended_at)),
    ]
    return Text("  ").join(part for part in [*parts, Text("late" if run.late else "", "red")] if part)


def run_lines(runs: Sequence[RunSummary]) -> list[Text]:
    rows = (
        [
            run.id,
            run.name,
            state_text(run.state),
            run.date,
            local_time(run.submitted_at),
            took(run.started_at, run.ended_at),
            counts_text(run.counts),
        ]
        for run in runs
    )
    return columns(["RUN", "NAME", "STATE", "DATE", "SUBMITTED", "TOOK", "JOBS"], rows)  # type: ignore[arg-type]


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
        jobs = [*wrong, *running][:_MOST_JOBS]
    if jobs:
        yield Text()
        yield from columns(["JOB", "STATE", "WHERE", "TRY", "TOOK", ""], map(_job_row, jobs))
    if len(jobs) < len(run.jobs):
        yield Text(f"{len(run.jobs) - len(jobs):,} jobs are not listed. --all lists them.", "dim")


def ending_lines(client: Client, run: RunStatus, with_advice: bool = True) -> Iterator[Text]:
    """What went wrong, with the last lines of each such job's output. Jobs with the same message share it."""
    yield Text.assemble(headline(run), "  ", counts_text(run.counts))
    wrong = [job for job in run.jobs if job.state in WENT_WRONG or job.late]
    for job in wrong[:_MOST_FAILURES]:
        where = f" on {job.host}" if job.started_at and job.host else ""
        ended = "reported late" if job.late else how_it_ended(job.state)
        yield Text.assemble(plain(job.path, "bold"), plain(f" {ended}{where}: ", "red"), plain(job.message or ""))
        tail = Runs(client.broker).tail(run.id, attempt_id(run.id, job.path, job.attempt))
        for line in tail.decode(errors="replace").splitlines()[-_TAIL_LINES:]:
            yield Text.assemble(("  │ ", "dim"), plain(line.expandtabs()[-300:]))
    if len(wrong) > _MOST_FAILURES:
        yield Text(f"And {len(wrong) - _MOST_FAILURES:,} more.", "red")
    if not wrong and run.message:
        yield plain(run.message)
    if wrong and with_advice:
        yield plain(f"Next: jobnet why {shlex.join([run.id, wrong[0].path])}", "dim")


def history_lines(entries: Sequence[AttemptEntry | ActionEntry]) -> list[Text]:
    return columns(["TIME", "WHAT", "TRY", "OUTCOME", "WHERE", "PID", "TOOK", ""], map(_history_row, entries))


def _where(job: JobStatus | AttemptEntry) -> str:
    return str(Placement(job.host or "", job.class_name or ""))


def _job_row(job: JobStatus) -> list[Cell]:
    attempt = str(job.attempt or "")
    return [
        job.path,
        state_text(job.state),
        _where(job),
        attempt,
        took(job.started_at, job.ended_at),
        job.message or "",
    ]


def _history_row(entry: AttemptEntry | ActionEntry) -> list[Cell]:
    if isinstance(entry, ActionEntry):
        what = plain(" ".join([entry.action, *entry.paths]), "bold")
        return [
            local_time(entry.at),
            what,
            "",
            "",
            "",
            "",
            "",
            f"by {entry.by}{f': {entry.note}' if entry.note else ''}",
        ]
    return [
        local_time(entry.at),
        entry.path,
        str(entry.attempt or ""),
        state_text(entry.state),
        _where(entry),
        str(entry.pid or ""),
        took(entry.started_at, entry.ended_at),
        entry.message or "",
    ]
