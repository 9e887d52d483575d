"""One job: why it is in its state, its attempts, and its times in other runs."""

from statistics import median

from jobnet.client import Client, RunJob, Snapshot
from jobnet.client.status import JobFilter
from jobnet.model.conditions import tells_of_an_attempt
from jobnet.model.nodes import Node
from jobnet.model.states import State
from jobnet_manager.ui.web.views import Shown, paged
from jobnet_manager.ui.web.views.unit import about_unit

_RUNS_A_PAGE = 10
_RAN = frozenset({State.SUCCEEDED, State.WARNING, State.FAILED, State.KILLED, State.LOST})


def job(client: Client, snapshot: Snapshot, node: Node, attempt: int | None, page: int, past_page: int) -> Shown:
    run, record = snapshot.run, snapshot.record(node)
    past = client.operations.records.past_attempts(run.id, node.path) if record.attempt else ()
    attempts = {own.attempt: own for own in [*past, record] if tells_of_an_attempt(own)}
    return "job.html", {
        **about_unit(client, snapshot, node),
        "why": client.why(run.id, node.path),
        "attempts": paged((attempts[number] for number in sorted(attempts, reverse=True)), page),
        "attempt": attempt or record.attempt,
        "shown": attempts.get(attempt or record.attempt),
        "past_page": past_page,
    }


def across_runs(client: Client, run: str, path: str, page: int) -> Shown:
    """The same job in the runs of the same name, newest first."""
    record = client.operations.records.run(run)
    found = client.operations.jobs.find(JobFilter(states=_RAN, name=record.name, path=path), page * _RUNS_A_PAGE + 1)
    jobs = paged(found, page, _RUNS_A_PAGE)
    good = [ms for job in jobs.rows if job.state is State.SUCCEEDED and (ms := _took_ms(job)) is not None]
    return "past.html", {
        "run": record.id,
        "path": path,
        "jobs": jobs,
        "took_ms": _took_ms,
        "longest_ms": max((_took_ms(job) or 0 for job in jobs.rows), default=0) or 1,
        "median_ms": median(good) if len(good) > 1 else None,
    }


def _took_ms(job: RunJob) -> float | None:
    return (job.ended_at - job.started_at).total_seconds() * 1000 if job.started_at and job.ended_at else None
