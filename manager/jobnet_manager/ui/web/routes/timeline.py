"""The timeline of a run or a group, which its page fetches after the rest."""

from functools import partial

from fastapi import APIRouter, Request, Response

from jobnet_manager.ui.web.live import live
from jobnet_manager.ui.web.views.timeline import timeline

router = APIRouter(include_in_schema=False)


@router.get("/runs/{id}/timeline")
async def run_timeline(request: Request, id: str, path: str = "") -> Response:
    return await live(request, partial(timeline, run=id, path=path), id)
