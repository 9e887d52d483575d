"""How a run ended: what went wrong, and the last lines that its jobs wrote."""

import shlex
from collections.abc import Iterator

from rich.text import Text

from jobnet.client import Client, JobStatus, RunStatus
from jobnet.model.conditions import how_it_ended
from jobnet.model.states import ENDED_WELL, NOT_RUN, WENT_WRONG, Reason
from jobnet.text import counted, listed
from jobnet_manager.ui.terminal.runs import headline
from jobnet_manager.ui.terminal.screen import counts_text, plain

_MOST_FAILURES = 10
_TAIL_LINES = 5


def ending_lines(client: Client, run: RunStatus, with_advice: bool = True) -> Iterator[Text]:
    yield Text.assemble(headline(run), "  ", counts_text(run.counts))
    failures = _failures(run)
    for jobs in failures[:_MOST_FAILURES]:
        first = jobs[0]
        where = f" on {first.host}" if first.started_at and first.host else ""
        ended = "reported late" if first.late else how_it_ended(first.state)
        ended = ended.replace("was ", "were ").replace("is ", "are ") if len(jobs) > 1 else ended
        paths = plain(listed([job.path for job in jobs]), "bold")
        yield Text.assemble(paths, plain(f" {ended}{where}: ", "red"), plain(first.message or ""))
        if len(jobs) == 1:
            yield from _tail_lines(client, run, first)[-_TAIL_LINES:]
    if more := sum(map(len, failures[_MOST_FAILURES:])):
        yield Text(f"And {counted(more, 'more job')}.", "red")
    if not failures and run.message:
        yield plain(run.message)
    if failures and with_advice:
        yield plain(f"Next: jobnet why {shlex.join([run.id, failures[0][0].path])}", "dim")


def output_lines(client: Client, run: RunStatus) -> Iterator[Text]:
    """What the jobs that ended well wrote last. `ending_lines` has the others'."""
    for job in run.jobs:
        if job.state in ENDED_WELL - NOT_RUN and (lines := _tail_lines(client, run, job)):
            yield Text.assemble(plain(job.path, "bold"), plain(f" on {job.host}:"))
            yield from lines


def _failures(run: RunStatus) -> list[list[JobStatus]]:
    """Each job that failed by itself, then groups with one cause, so that a flood of refusals hides nothing."""
    alone: list[list[JobStatus]] = []
    together: dict[object, list[JobStatus]] = {}
    for job in run.jobs:
        if job.late or (job.state in WENT_WRONG and job.started_at and job.reason in (None, Reason.TIMEOUT)):
            alone.append([job])
        elif job.state in WENT_WRONG:
            together.setdefault((job.state, job.started_at and job.host, job.message), []).append(job)
    return [*alone, *together.values()]


def _tail_lines(client: Client, run: RunStatus, job: JobStatus) -> list[Text]:
    tail = client.operations.output.tail(run.id, job.path, job.attempt)
    if not tail and client.operations.output.tail_was_dropped(run.id, job.path, job.attempt):
        return [Text("  The broker dropped its last lines to make room. `jobnet logs` gets them from its host.", "dim")]
    lines = (plain(line.expandtabs()[-300:]) for line in tail.decode(errors="replace").splitlines())
    return [Text.assemble(("  │ ", "dim"), line, overflow="ignore") for line in lines]
