"""The pages' addresses. A browser first loads a whole page, and then asks the same address for its inside."""

from functools import partial

from fastapi import APIRouter, Request
from starlette.responses import Response

from jobnet_manager.ui.web.live import PageNumber, live
from jobnet_manager.ui.web.views import lists

router = APIRouter(include_in_schema=False)


@router.get("/schedules")
async def schedules(request: Request, page: PageNumber = 1) -> Response:
    return await live(request, partial(lists.schedules, page=page))
