"""A run, or a jobnet or `for_each` in it. Only the timeline reads every job, and it is fetched after the page."""

from collections import deque
from collections.abc import Collection, Iterator
from itertools import chain, islice

from jobnet.broker.runs import Runs
from jobnet.client import Client, RunSummary, Snapshot
from jobnet.model.plan import Node
from jobnet.model.records import Action, PastAttempt
from jobnet.model.states import ENDED, WENT_WRONG, State
from jobnet_manager.timeline import Span, render_timeline
from jobnet_manager.web.graph import lay_out
from jobnet_manager.web.rendering import url
from jobnet_manager.web.views import Shown, paged, states_named

_MOST_UNITS = 80
_MOST_WRONG = 4
_MOST_ACTIONS = 20
_READ_AT_ONCE = 500


def group(snapshot: Snapshot, node: Node, state: str, page: int) -> Shown:
    is_list_of_jobs = node.kind == "for_each" and not node.step.steps
    units = [] if is_list_of_jobs else list(islice(node.expand(), _MOST_UNITS))
    jobs = paged(_jobs_in(snapshot, node, states_named(state)) if state else _all_jobs(node), page)
    snapshot.read([node, *units, *jobs.rows])
    has_graph = len(units) == node.child_count() and any(unit.after for unit in units)
    return "group.html", {
        "snapshot": snapshot,
        "run": RunSummary.of(snapshot.run),
        "node": node,
        "units": units,
        "graph": lay_out([unit.after for unit in units]) if has_graph else None,
        "wrong": list(islice(_jobs_in(snapshot, node, WENT_WRONG), _MOST_WRONG)),
        "jobs": jobs,
        "state": state,
    }


def timeline(client: Client, run: str, path: str) -> Shown:
    snapshot = client.snapshot(run)
    node, record, history = snapshot.root.locate(path), snapshot.run, list(Runs(client.broker).history(run))
    jobs, prefix = list(_all_jobs(node)), node.attempt_prefix("").removeprefix("/")
    past = (entry for entry in history if isinstance(entry, PastAttempt) and entry.path.startswith(prefix))
    present = zip((job.path for job in jobs), snapshot.read(jobs), strict=True)
    spans = {
        (at, own.attempt): Span(
            at, own.host or "(manager)", own.class_name or "", own.sent_at, own.started_at, own.ended_at, own.state
        )
        for at, own in chain(((entry.path, entry.record) for entry in past), present)
        if own.sent_at is not None
    }
    start, deadline = record.started_at, snapshot.plan.deadline_ms
    chart = render_timeline(
        spans.values(),
        origin=None if path else start,
        now=None if snapshot.record(node).state in ENDED else client.broker.time(),
        milestones={"deadline": start + deadline} if start and deadline and record.late and not path else None,
        link=lambda span: url("runs", run, path=span.path),
    )
    actions = deque((entry for entry in history if isinstance(entry, Action) and not path), _MOST_ACTIONS)
    return "timeline.html", {"chart": chart, "actions": actions}


def _all_jobs(group: Node) -> Iterator[Node]:
    return (node for node in group.walk() if node.kind == "job")


def _jobs_in(snapshot: Snapshot, group: Node, states: Collection[State]) -> Iterator[Node]:
    """In file order. A group's counts say whether to look inside it, and when to stop."""
    counts = snapshot.counts(group)
    return islice(_search(snapshot, group, states), sum(counts.get(state, 0) for state in states))


def _search(snapshot: Snapshot, group: Node, states: Collection[State]) -> Iterator[Node]:
    children = group.expand()
    while some := list(islice(children, _READ_AT_ONCE)):
        for child, record in zip(some, snapshot.read(some), strict=True):
            if child.kind != "job":
                yield from _jobs_in(snapshot, child, states)
            elif record.state in states:
                yield child
