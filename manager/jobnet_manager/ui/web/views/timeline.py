"""A run's attempts against time, and the actions taken on it."""

from itertools import chain

from jobnet.client import Client
from jobnet.model.records import Action, PastAttempt, UnitRecord
from jobnet.model.states import ENDED
from jobnet.model.unit_times import deadline_at
from jobnet_manager.ui.timeline import Span, render_timeline
from jobnet_manager.ui.web.rendering import url
from jobnet_manager.ui.web.views import Shown
from jobnet_manager.ui.web.views.run import all_jobs

_MOST_ACTIONS = 20
_TRIP_MS = 250


def timeline(client: Client, run: str, path: str) -> Shown:
    snapshot = client.snapshot(run)
    node, history = snapshot.root.locate(path), list(client.operations.records.history(snapshot.run.id))
    deadline = deadline_at(node, snapshot.record(node), snapshot.plan, snapshot.run.date)
    is_overdue = snapshot.record(node).overdue if path else snapshot.run.late
    jobs, prefix = list(all_jobs(node)), node.attempt_prefix("").removeprefix("/")
    past = ((e.path, e.record) for e in history if isinstance(e, PastAttempt) and e.path.startswith(prefix))
    present = zip((job.path for job in jobs), snapshot.read(jobs), strict=True)
    attempts = {(job, own.attempt): own for job, own in chain(past, present) if own.sent_at is not None}
    until = None if snapshot.record(node).state in ENDED else client.operations.cluster.time()
    chart = render_timeline(
        (_span(job, own) for (job, _), own in attempts.items()),
        origin=None if path else snapshot.run.started_at,
        now=until,
        milestones={"deadline": deadline} if deadline and is_overdue else None,
        link=lambda span: url("runs", snapshot.run.id, path=span.path),
    )
    actions = [] if path else [entry for entry in history if isinstance(entry, Action)]
    return "timeline.html", {"chart": chart, "until": until, "actions": actions[-_MOST_ACTIONS:]}


def _span(path: str, record: UnitRecord) -> Span:
    """The trip to the host is no wait. Counted as one, it would show more jobs waiting than the limit allows."""
    sent, decided = record.sent_at or 0, record.started_at or record.ended_at
    if decided and decided - sent <= _TRIP_MS:
        sent = decided
    host, class_name = record.host or "(manager)", record.class_name or ""
    return Span(path, host, class_name, sent, record.started_at, record.ended_at, record.state)
