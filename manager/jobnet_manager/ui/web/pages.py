"""The pages' addresses. A browser first loads a whole page, and then asks the same address for its inside."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request
from starlette.concurrency import run_in_threadpool
from starlette.responses import HTMLResponse, RedirectResponse, Response

from jobnet.client import Client
from jobnet_manager.ui.web.rendering import Part, framed, render_part
from jobnet_manager.ui.web.views import Shown, health, job, lists, run, timeline

router = APIRouter(include_in_schema=False)
PageNumber = Annotated[int, Query(ge=1, le=1_000_000)]
View = Callable[[Client], Shown]
"""Reads what a page needs, and gives its template and that template's variables."""


@router.get("/")
async def home() -> Response:
    return RedirectResponse("/runs", 303)


@router.get("/hosts")
async def hosts(request: Request, name: str = "", page: PageNumber = 1) -> Response:
    return await _live(request, partial(lists.hosts, name=name, page=page))


@router.get("/runs")
async def runs(
    request: Request, name: str = "", state: str = "", date: str = "", project: str = "", page: PageNumber = 1
) -> Response:
    return await _live(request, partial(lists.runs, name=name, state=state, date=date, project=project, page=page))


@router.get("/schedules")
async def schedules(request: Request, page: PageNumber = 1) -> Response:
    return await _live(request, partial(lists.schedules, page=page))


@router.get("/health")
async def cluster_health(request: Request) -> Response:
    return await _live(request, health.health)


@router.get("/runs/{id}")
async def unit(
    request: Request, id: str, path: str = "", state: str = "", page: PageNumber = 1, attempt: int | None = None
) -> Response:
    def view(client: Client) -> Shown:
        if planned := client.planned(id):
            return "planned.html", {"run": planned}
        if (summary := client.summary(id)).set_aside:
            return "set_aside.html", {"run": summary}
        snapshot = client.snapshot(summary.id)
        node = snapshot.locate_even_if_former(path)
        if node.kind == "job":
            return job.job(client, snapshot, node, attempt)
        return run.group(snapshot, node, state, page)

    return await _live(request, view, id)


@router.get("/runs/{id}/timeline")
async def run_timeline(request: Request, id: str, path: str = "") -> Response:
    return await _live(request, partial(timeline.timeline, run=id, path=path), id)


@router.get("/runs/{id}/output")
async def output(request: Request, id: str, path: str, attempt: int | None = None) -> Response:
    return await _live(request, partial(job.output, run=id, path=path, attempt=attempt), id)


async def _live(request: Request, view: View, about_run: str = "") -> Response:
    client, can_change = request.app.state.client_for(about_run), request.state.visitor.can_change

    def render() -> Part:
        template, context = view(client)
        return render_part(template, context | {"can_change": can_change, "read_health": client.health})

    if not (refresh := request.headers.get("Jobnet-Refresh")):
        return framed(request, await run_in_threadpool(render))
    if refresh == "after-change":
        request.app.state.shared.forget()
    key = request.scope["path"], request.scope["query_string"], can_change
    html, wait_s = await request.app.state.shared.get(key, lambda: render().html)
    return HTMLResponse(html, headers={"Jobnet-Wait-Ms": str(round(wait_s * 1000))})
