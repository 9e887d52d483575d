"""A run, or a jobnet or `for_each` in it. Only the timeline reads every job, and it is fetched after the page."""

from collections.abc import Iterator
from itertools import islice

from jobnet.client import RunSummary, Snapshot
from jobnet.client.job_search import jobs_in
from jobnet.model.nodes import Node
from jobnet.model.states import WENT_WRONG
from jobnet_manager.ui.web.graph import lay_out
from jobnet_manager.ui.web.views import Shown, paged, states_named

_MOST_UNITS = 200
_MOST_EDGES = 500
_MOST_WRONG = 4


def group(snapshot: Snapshot, node: Node, state: str, page: int) -> Shown:
    is_list_of_jobs = node.kind == "for_each" and not node.step.steps
    units = [] if is_list_of_jobs else list(islice(node.expand(), _MOST_UNITS))
    jobs = paged(jobs_in(snapshot, node, states_named(state)) if state else all_jobs(node), page)
    snapshot.read([node, *units, *jobs.rows])
    has_graph = len(units) == node.child_count() and 0 < sum(len(unit.after) for unit in units) <= _MOST_EDGES
    return "group.html", {
        "snapshot": snapshot,
        "run": RunSummary.of(snapshot.run),
        "node": node,
        "units": units,
        "graph": lay_out([unit.after for unit in units]) if has_graph else None,
        "wrong": list(islice(jobs_in(snapshot, node, WENT_WRONG), _MOST_WRONG)),
        "jobs": jobs,
        "state": state,
    }


def all_jobs(group: Node) -> Iterator[Node]:
    return (node for node in group.walk() if node.kind == "job")
