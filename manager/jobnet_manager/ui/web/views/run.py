"""A run, or a jobnet or `for_each` in it. Only the timeline reads every job, and it is fetched after the page."""

from collections.abc import Iterator
from itertools import islice

from jobnet.client import Client, RunSummary, Snapshot
from jobnet.client.causes import holds_that_stop
from jobnet.client.job_search import jobs_in
from jobnet.model.nodes import Node
from jobnet.model.records import RunRecord, UnitRecord
from jobnet.model.stamps import unit_stamp
from jobnet.model.states import WENT_WRONG
from jobnet_manager.ui.web.graph import Shape, lay_out
from jobnet_manager.ui.web.views import Shown, paged, states_named
from jobnet_manager.ui.web.views.unit import about_unit

_MOST_UNITS = 200
_MOST_EDGES = 500
_MOST_WRONG = 4


def group(client: Client, snapshot: Snapshot, node: Node, state: str, page: int | None, boxes: int) -> Shown:
    """Asking for a state or a page of the jobs puts their list first, where nothing that loads later can move it."""
    is_list_of_jobs = node.kind == "for_each" and not node.step.steps
    some_units = paged(() if is_list_of_jobs else node.expand(), boxes, _MOST_UNITS)
    units, run_id = some_units.rows, snapshot.run.id
    jobs = paged(jobs_in(snapshot, node, states_named(state)) if state else all_jobs(node), page or 1)
    snapshot.read([node, *units, *jobs.rows])
    has_graph = len(units) == node.child_count() and 0 < sum(len(unit.after) for unit in units) <= _MOST_EDGES
    return "group.html", {
        **about_unit(client, snapshot, node),
        "some_units": some_units,
        "first_unit": (boxes - 1) * _MOST_UNITS + 1,
        "units": units,
        "graph": lay_out(tuple(map(Shape.of, units))) if has_graph else None,
        "wrong": list(islice(jobs_in(snapshot, node, WENT_WRONG), _MOST_WRONG)),
        "jobs": jobs,
        "state": state,
        "is_list_first": bool(state or page),
        "holds": holds_that_stop(snapshot, node),
        "offline": client.operations.runs.on_offline_hosts([run_id], node.path).get(run_id, {}),
    }


def set_aside(run: RunRecord) -> Shown:
    return "set_aside.html", {"run": RunSummary.of(run), "seen": unit_stamp(run, UnitRecord())}


def all_jobs(group: Node) -> Iterator[Node]:
    return (node for node in group.walk() if node.kind == "job")
