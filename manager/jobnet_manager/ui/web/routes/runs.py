"""The addresses of the list of runs, and of the pages of a run and its units."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from jobnet.client import Client
from jobnet_manager.ui.web.live import PageNumber, live
from jobnet_manager.ui.web.views import Shown, job, run, run_list

router = APIRouter(include_in_schema=False)


@router.get("/runs")
async def runs(
    request: Request,
    name: str = "",
    jobnet: str = "",
    state: str = "",
    date: str = "",
    project: str = "",
    page: PageNumber = 1,
) -> Response:
    """`name` is a part of a name, or an id. `jobnet` is a whole name."""
    filters = run_list.Filters(name, jobnet, state, date, project)
    return await live(request, partial(run_list.runs, filters=filters, page=page))


@router.get("/runs/{id}")
async def unit(
    request: Request,
    id: str,
    path: str = "",
    state: str = "",
    page: PageNumber | None = None,
    boxes: PageNumber = 1,
    past: PageNumber = 1,
    attempt: Annotated[int | None, Query(ge=1)] = None,
) -> Response:
    """`page` is of a group's jobs or a job's attempts, `boxes` of a group's units, and `past` of a job's other runs."""

    def view(client: Client) -> Shown:
        if planned := client.planned(id):
            return "planned.html", {"run": planned}
        if (record := client.operations.records.run(id)).set_aside:
            return run.set_aside(record)
        snapshot = client.snapshot(record.id)
        node = snapshot.locate_even_if_former(path)
        if node.kind == "job":
            return job.job(client, snapshot, node, attempt, page or 1, past)
        return run.group(client, snapshot, node, state, page, boxes)

    return await live(request, view, id)


@router.get("/runs/{id}/past")
async def job_across_runs(request: Request, id: str, path: str, past: PageNumber = 1) -> Response:
    return await live(request, partial(job.across_runs, run=id, path=path, page=past))
