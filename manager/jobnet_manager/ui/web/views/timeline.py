"""A run's attempts against time, and the actions taken on it."""

from collections.abc import Iterable
from itertools import chain

from jobnet.client import Client
from jobnet.model.conditions import tells_of_an_attempt
from jobnet.model.records import Action, PastAttempt, UnitRecord
from jobnet.model.states import ENDED, State
from jobnet.model.unit_times import deadline_at
from jobnet_manager.ui.timeline import Span, render_attempts
from jobnet_manager.ui.web.rendering import url
from jobnet_manager.ui.web.views import Shown
from jobnet_manager.ui.web.views.run import all_jobs

_TRIP_MS = 250


def timeline(client: Client, run: str, path: str) -> Shown:
    snapshot = client.snapshot(run)
    node, history = snapshot.root.locate(path), list(client.operations.records.history(snapshot.run.id))
    deadline = deadline_at(node, snapshot.record(node), snapshot.plan, snapshot.run.date)
    is_overdue = snapshot.record(node).overdue if path else snapshot.run.late
    jobs, prefix = list(all_jobs(node)), node.attempt_prefix("").removeprefix("/")
    past = ((e.path, e.record) for e in history if isinstance(e, PastAttempt) and e.path.startswith(prefix))
    present = zip((job.path for job in jobs), snapshot.read(jobs), strict=True)
    until = None if snapshot.record(node).state in ENDED else client.operations.cluster.time()
    chart = render_attempts(
        _spans(chain(past, present)),
        origin=None if path else snapshot.run.started_at,
        now=until,
        milestones={"deadline": deadline} if deadline and is_overdue else {},
        link=lambda span: url("runs", snapshot.run.id, path=span.path, attempt=span.attempt),
    )
    actions = [] if path else [entry for entry in history if isinstance(entry, Action)]
    return "timeline.html", {"chart": chart, "until": until, "actions": actions}


def _spans(records: Iterable[tuple[str, UnitRecord]]) -> list[Span]:
    """Each attempt that was sent, and each job that is in line."""
    sent, spans = {}, []
    for path, record in records:
        if record.sent_at is not None and tells_of_an_attempt(record):
            sent[path, record.attempt] = record
        elif record.state is State.PENDING and (ready_at := record.ready_at):
            spans.append(Span(path, "(in line)", "", ready_at, None, None, State.WAITING))
    return spans + [_span(path, record) for (path, _), record in sent.items()]


def _span(path: str, record: UnitRecord) -> Span:
    """The trip to the host is no wait. Counted as one, it would show more jobs waiting than the limit allows."""
    ready_at, decided = record.ready_at or 0, record.started_at or record.ended_at
    if decided and decided - ready_at <= _TRIP_MS:
        ready_at = decided
    host, class_name = record.host or "(manager)", record.class_name or ""
    return Span(
        path, host, class_name, ready_at, record.started_at, record.ended_at, record.state, attempt=record.attempt
    )
