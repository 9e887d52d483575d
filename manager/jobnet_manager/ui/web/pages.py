"""The pages' addresses. A browser first loads a whole page, and then asks the same address for its inside."""

from functools import partial

from fastapi import APIRouter, Request
from starlette.responses import RedirectResponse, Response

from jobnet_manager.ui.web.live import PageNumber, live
from jobnet_manager.ui.web.views import health, job, lists, timeline

router = APIRouter(include_in_schema=False)


@router.get("/")
async def home() -> Response:
    return RedirectResponse("/runs", 303)


@router.get("/hosts")
async def hosts(request: Request, name: str = "", page: PageNumber = 1) -> Response:
    return await live(request, partial(lists.hosts, name=name, page=page))


@router.get("/schedules")
async def schedules(request: Request, page: PageNumber = 1) -> Response:
    return await live(request, partial(lists.schedules, page=page))


@router.get("/health")
async def cluster_health(request: Request) -> Response:
    return await live(request, health.health)


@router.get("/runs/{id}/timeline")
async def run_timeline(request: Request, id: str, path: str = "") -> Response:
    return await live(request, partial(timeline.timeline, run=id, path=path), id)


@router.get("/runs/{id}/output")
async def output(request: Request, id: str, path: str, attempt: int | None = None) -> Response:
    return await live(request, partial(job.output, run=id, path=path, attempt=attempt), id)
