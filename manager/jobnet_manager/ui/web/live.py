"""Serving a page that keeps itself up to date. A browser loads it whole, then asks the same address for its inside."""

from collections.abc import Callable
from typing import Annotated

from fastapi import Query, Request
from starlette.concurrency import run_in_threadpool
from starlette.responses import HTMLResponse, Response

from jobnet.client import Client
from jobnet_manager.ui.web.rendering import Part, framed, render_part
from jobnet_manager.ui.web.views import Shown

PageNumber = Annotated[int, Query(ge=1, le=1_000_000)]
View = Callable[[Client], Shown]
"""Reads what a page needs, and gives its template and that template's variables."""


def client_about(request: Request, run: str) -> Client:
    """A client for reading one run. It remembers the plan, for all visitors who have this one's sight."""
    client: Client = request.app.state.client_for(run, request.state.visitor.sight)
    return client


async def live(request: Request, view: View, about_run: str = "") -> Response:
    """Answer with what a view shows. The pages about one run name it, and so share the reading of its plan.

    Visitors with the same sight share the result, so a view must not show who is looking.
    """
    visitor, state = request.state.visitor, request.app.state
    client = client_about(request, about_run) if about_run else state.client.acting_as(visitor.caller)

    def render() -> Part:
        template, context = view(client)
        return render_part(template, context | {"read_health": client.health}, visitor.caller)

    if not (refresh := request.headers.get("Jobnet-Refresh")):
        return framed(request, await run_in_threadpool(render))
    if refresh == "after-change":
        state.shared.forget()
    key = request.scope["path"], request.scope["query_string"], visitor.sight
    html, wait_s = await state.shared.get(key, lambda: render().html)
    return HTMLResponse(html, headers={"Jobnet-Wait-Ms": str(round(wait_s * 1000))})
