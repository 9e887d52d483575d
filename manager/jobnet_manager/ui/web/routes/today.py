"""The first page."""

from functools import partial

from fastapi import APIRouter, Request, Response

from jobnet_manager.ui.web.live import PageNumber, live
from jobnet_manager.ui.web.views import today

router = APIRouter(include_in_schema=False)


@router.get("/")
async def plan(request: Request, date: str = "", show: str = "", name: str = "", page: PageNumber = 1) -> Response:
    slow = request.app.state.shared.slow
    if request.headers.get("Jobnet-Refresh") == "after-change":
        slow.outdate()
    return await live(request, partial(today.today, slow=slow, date=date, show=show, name=name, page=page))
